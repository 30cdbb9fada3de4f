"""From a fresh device to a running lock, and looking after it from a shell."""

import json
import shutil
import subprocess
import sys
import tomllib
import urllib.request

import numpy as np
import pytest

from edge_spkr.lock import installing
from edge_spkr.lock.config import PromptConfig
from edge_spkr.lock.voice import MutePrompt, Voice, alsa_name
from edge_spkr.store import audit
from support.doors import give_profile
from support.needs import need_module, need_program
from support.running import Running
from support.sound_server import wait_until

OUTPUTS = ["bcm2835 Headphones: - (hw:0,0)", "USB Audio Device: - (hw:3,0)", "vc4-hdmi: PCM (hw:1,0)", "default"]


def recording_config(tmp_path, settings=""):
    record, config = tmp_path / "moves", tmp_path / "lock.toml"
    commands = {move: json.dumps(["sh", "-c", f'echo {move} >> "$0"', str(record)]) for move in ("unlock", "lock")}
    config.write_text(
        "open_seconds = 0.1\n{}\n[command]\nunlock = {unlock}\nlock = {lock}\n".format(settings, **commands)
    )
    return config, lambda: record.read_text().split()


def test_the_example_is_written_once_and_its_sentences_can_be_pasted_in(command, tmp_path):
    config = tmp_path / "lock.toml"
    assert command("lock", config, "--example").status == 0 and config.stat().st_mode & 0o77 == 0
    example = config.read_text()
    config.write_text(changed := example + command("lock", config, "--sentences").out.replace("Welcome", "Hi"))
    assert tomllib.loads(command("lock", config, "--sentences").out)["prompt"]["sentences"]["welcome"] == "Hi, {name}."
    assert command("lock", config, "--example").status == 2 and config.read_text() == changed
    config.write_text(example.replace("\n# ", "\n"))  # every part that it offers
    assert command("lock", config, "--sentences").status == 0


def test_installing_writes_the_unit_for_whoever_ran_sudo(command, tmp_path, monkeypatch):
    (folder := tmp_path / "my 100% door").mkdir()
    command("lock", folder / "lock.toml", "--example")
    (tmp_path / "systemctl").write_text(f'#!/bin/sh\necho "$1" >> {tmp_path}/calls\n')
    (tmp_path / "systemctl").chmod(0o755)
    analyse = shutil.which("systemd-analyze")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("SUDO_USER", "ann")
    monkeypatch.setattr(installing, "UNIT_FOLDER", tmp_path)
    assert command("lock", folder / "lock.toml", "--install").status == 0
    unit = (tmp_path / "edge-spkr-lock.service").read_text()
    assert "\nUser=ann\n" in unit and "USER" not in unit
    assert f'"{sys.executable}" -m edge_spkr lock "{tmp_path}/my 100%% door/lock.toml" --shut\n' in unit
    assert (tmp_path / "calls").read_text().split() == ["daemon-reload", "enable", "restart"]
    if analyse:
        subprocess.run([analyse, "verify", tmp_path / "edge-spkr-lock.service"], check=True)


def test_the_local_command_opens_with_no_lock_running(command, tmp_path):
    config, moves = recording_config(tmp_path)
    assert command("lock", config, "--open").status == 0 and moves()[0] == "unlock" and moves()[-1] == "lock"


def test_the_local_command_opens_through_a_lock_whose_voice_entry_has_failed(command, tmp_path):
    config, moves = recording_config(tmp_path, 'store = "unmounted"\nkeypad.device = "unplugged"')
    with Running("lock", config) as lock:
        lock.expect("there is no store")
        assert command("lock", config, "--open").status == 0
        lock.expect("unlocked")
        wait_until(lambda: moves() == ["lock", "unlock", "lock"])
        assert "already running" in command("lock", config).err
    assert not (tmp_path / "unmounted").exists()


def test_the_lock_serves_the_admin_page(room, verifier, tmp_path):
    need_module("waitress")
    give_profile(verifier, "owner", "challenge")
    settings = f'store = "{verifier.store.folder}"\nprompt.speak = false\nadmin.port = 0'
    with Running("lock", recording_config(tmp_path, settings)[0]) as lock:
        address = lock.expect("admin page").split()[-1]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
            assert b"<html" in page.read()
        lock.process.terminate()
        assert lock.process.wait(20) == 0


def test_doctor_tries_the_speaker_the_door_and_the_keypad(room, command, verifier, tmp_path):
    need_program("espeak-ng")
    give_profile(verifier, "owner", "challenge")
    config, moves = recording_config(tmp_path, f'store = "{verifier.store.folder}"\nkeypad.device = "unplugged"')
    ran = command("doctor", "--config", config, "--seconds", 0.5, "--json")
    assert ran.status == 2 and "keypad.device" in ran.json["fault"] and ran.json["prompt"].startswith("spoke")
    assert moves()[0] == "unlock" and moves()[-1] == "lock" and ran.json["outputs"]
    assert audit.latest(verifier.store, 1)[0].reason == "local_command"


@pytest.mark.parametrize(
    ("wanted", "name"), [("usb", "plughw:3,0"), ("default", "default"), ("hw:3,0", "hw:3,0"), ("a_sink", "a_sink")]
)
def test_part_of_an_outputs_name_will_do(wanted, name):
    assert alsa_name(wanted, OUTPUTS) == name


def test_a_name_that_fits_two_outputs_is_refused():
    with pytest.raises(MutePrompt, match="could be any of"):
        alsa_name("cm", OUTPUTS)


def test_a_request_ends_with_a_beep_and_its_text_stays_text(monkeypatch):
    need_program("espeak-ng")
    voice, sounds = Voice(PromptConfig()), []
    monkeypatch.setattr(voice, "_speak", lambda text, *options: sounds.append(voice._run(text, *options, "--stdout")))
    voice.ask("Speak now.", aloud=False)
    voice.ask("<b hidden")
    beep, both = (np.frombuffer(sound[44:], np.int16) for sound in sounds)
    assert len(beep) < 11025 and len(both) > len(beep) + 11025
    for sound in (beep, both):
        assert np.abs(np.fft.rfft(sound[-4410:], 22050)).argmax() == pytest.approx(880, abs=5)
