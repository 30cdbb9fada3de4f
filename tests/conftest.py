import fcntl
import json
import os
import subprocess
import sys
from dataclasses import dataclass

import pytest

import edge_spkr
from edge_spkr import cli
from edge_spkr_tools import cli as tools_cli
from support import speech
from support.broker import Broker
from support.needs import need_module, need_program
from support.sound_server import SoundServer


@pytest.fixture(autouse=True)
def private_data_folder(tmp_path, monkeypatch):
    """No test may touch the user's own store."""
    monkeypatch.setattr("edge_spkr.store.database.default_folder", lambda: tmp_path / "default-store")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(scope="session", params=["synthetic", "real"])
def cast(request):
    return speech.synthetic_cast() if request.param == "synthetic" else speech.real_cast()


@pytest.fixture
def verifier(tmp_path):
    with edge_spkr.Verifier(tmp_path / "store") as opened:
        yield opened


@pytest.fixture(scope="module")
def enrolled(cast, tmp_path_factory):
    """Shared by a module's tests, which leave it as it is."""
    with edge_spkr.Verifier(tmp_path_factory.mktemp("store")) as opened:
        opened.enroll("owner", cast.takes, sample_rate=speech.RATE)
        yield opened


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def _runner(main, capsys):
    def run(*arguments):
        capsys.readouterr()
        ran = Ran(main([str(argument) for argument in arguments]), *capsys.readouterr())
        assert "unexpected" not in ran.err, ran.err
        return ran

    return run


@pytest.fixture
def command(capsys):
    return _runner(cli.main, capsys)


@pytest.fixture
def tool(capsys):
    return _runner(tools_cli.main, capsys)


@pytest.fixture
def room(monkeypatch):
    server = SoundServer(monkeypatch)
    yield server
    server.close()


@pytest.fixture
def broker(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
    need_program("mosquitto", "mosquitto_passwd", "openssl")
    need_module("paho.mqtt")
    started = Broker(tmp_path)
    yield started
    started.stop()


@pytest.fixture(scope="session")
def dev(tmp_path_factory):
    speech.index("dev", "librispeech")
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "speech"  # the workers share it
    with open(folder.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            subprocess.run([sys.executable, speech.CORPUS / "unpack.py", base / "unpacked", "dev"], check=True)
            (base / "unpacked").rename(folder)
    return folder / "dev"
