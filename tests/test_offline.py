"""No command opens a connection that the user did not configure."""

import json
import os
import subprocess
import sys

import pytest

from edge_spkr.access.admin.pin import Admin
from edge_spkr.audio.demo_clips import OWNER_ATTEMPT, OWNER_TAKES
from edge_spkr.cli import build_parser
from support.made_up_onnx import small_onnx
from support.needs import need_module, need_program
from support.running import Running
from support.satellite import Relay, speech_to_text
from support.speech import ROOT, enrol_synthetic, synthetic, write_wav

SERVICES = {"listen", "doctor", "lock", "kiosk", "wyoming"}
RUN_EACH = """
import json, sys
from edge_spkr.cli import main
statuses = [main(arguments) for arguments in json.loads(sys.argv[1])]
print(json.dumps(statuses))
"""


@pytest.fixture
def connections(tmp_path, monkeypatch):
    """Watches the programs that the test starts. Gives a function that returns what they have asked for."""
    need_program("cc")
    source, watcher, log = ROOT / "tests" / "support" / "watch_connections.c", tmp_path / "watch.so", tmp_path / "asked"
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", source, "-o", watcher, "-ldl"], check=True)
    log.touch()
    monkeypatch.setenv("LD_PRELOAD", str(watcher))
    monkeypatch.setenv("CONNECTIONS_LOG", str(log))

    def asked_for():
        entries = set(log.read_text().split())
        ports = [each.removeprefix("listens:") for each in entries if each.startswith("listens:")]
        return entries - {f"{host}:{port}" for host in ("listens", "127.0.0.1") for port in ports}  # paho calls itself

    return asked_for


def test_the_commands_that_work_on_files_connect_to_nothing(connections, tmp_path, monkeypatch):
    for module in ("onnxruntime", "sherpa_onnx", "cryptography"):
        need_module(module)
    monkeypatch.setenv("EDGE_SPKR_PASSPHRASE", "correct horse")
    trials, nemo = tmp_path / "trials", small_onnx(tmp_path / "nemo.onnx", {"framework": "nemo"})
    write_wav(trials / "audio" / "a.mp3", synthetic("owner-attempt"))
    (trials / "enroll.tsv").write_text("profile\tfile\n" + "".join(f"ann\t{take}\n" for take in OWNER_TAKES))
    (trials / "trials.tsv").write_text("profile\tfile\tkind\nann\taudio/a.mp3\towner\nann\taudio/a.mp3\tstranger\n")
    commands = [
        (["demo"], 0),
        (["enroll", "ann", *OWNER_TAKES], 0),
        (["verify", "ann", trials / "audio" / "a.mp3"], 0),
        (["identify", OWNER_ATTEMPT], 0),
        (["evaluate", trials], 0),
        (["calibrate", trials], 2),  # too few speakers
        (["enroll", "bo", *OWNER_TAKES, "--embedder", nemo], 2),  # sherpa-onnx starts, and does not know it
        (["enroll", "bo", *OWNER_TAKES, "--embedder", small_onnx(tmp_path / "a.onnx", {})], 0),
        (["unpin"], 0),
        (["export-profile", "ann", tmp_path / "profile"], 0),
        (["import-profile", "cy", tmp_path / "profile"], 0),
        (["code", "cy", "--number", "7"], 0),
        (["that-was", "cy"], 2),
        (["unlearn", "cy"], 0),
        (["disable", "cy"], 0),
        (["enable", "cy"], 0),
        (["remove", "cy"], 0),
        (["list"], 0),
        (["log"], 0),
        (["backup", tmp_path / "backup"], 0),
        (["restore", tmp_path / "backup", "--overwrite"], 0),
    ]
    listed = json.dumps([arguments for arguments, _ in commands], default=str)
    printed = subprocess.check_output([sys.executable, "-c", RUN_EACH, listed], text=True)
    assert json.loads(printed.splitlines()[-1]) == [status for _, status in commands]
    assert connections() == set()
    (every_command,) = (action.choices for action in build_parser()._actions if action.choices)
    assert {arguments[0] for arguments, _ in commands} | SERVICES == set(every_command), "add the new one"


def test_the_services_connect_only_to_what_they_are_given(room, broker, connections, verifier, tmp_path):
    need_module("wyoming")
    enrol_synthetic(verifier, "ann", "phrase")
    Admin(verifier.store).set_pin("204817")
    store, config = ["--store", verifier.store.folder], tmp_path / "lock.toml"
    mqtt = f'host = "127.0.0.1"\nport = {broker.port}\ntls = true\nca_file = "server.pem"\n'
    config.write_text(
        f'store = "store"\nmode = "phrase"\nprompt.speak = false\ncommand.unlock = ["true"]\n[mqtt]\n{mqtt}'
        'username = "door"\npassword = "secret"\n'
    )
    with (
        Running("listen", *store) as listening,
        Running("doctor") as doctor,
        Running("kiosk", "--port", 0, *store) as kiosk,
        Running("lock", config) as lock,
        speech_to_text() as upstream,
        Relay(verifier.store.folder, upstream) as relay,
    ):
        kiosk.expect("The kiosk is at")
        lock.expect("locked")
        listening.expect("Listening")
        assert relay.say(synthetic("owner-attempt")).endswith("bytes")
        doctor.process.wait(60)
    assert connections() == {f"127.0.0.1:{broker.port}", upstream.removeprefix("tcp://")}


@pytest.mark.parametrize(
    "entry", ["edge_spkr.embedders.onnx_file", "edge_spkr.embedders.outside_files", "edge_spkr_tools"]
)
def test_telemetry_is_off_before_its_libraries_are_imported(entry):
    switches = {"ORT_DISABLE_TELEMETRY": "onnxruntime", "HF_HUB_DISABLE_TELEMETRY": "huggingface_hub"}
    script = f"import os, sys, {entry}; print([(os.environ.get(s), m in sys.modules) for s, m in {switches}.items()])"
    as_a_user = {name: value for name, value in os.environ.items() if name not in switches}
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=as_a_user, text=True) == f"{[('1', False)] * 2}\n"
    )
