"""The lock's configuration, relay, commands and process."""

import json
import signal
import socket
import sys
import time
from unittest.mock import MagicMock

import pytest

from edge_spkr.lock.actuators import Command, Relay
from edge_spkr.lock.config import CommandConfig, LockConfig, PromptConfig, RelayConfig
from edge_spkr.lock.door import Door
from edge_spkr.lock.voice import MutePrompt, Voice
from edge_spkr.settings import read_settings
from edge_spkr.store import audit
from support.needs import need_module, need_program
from support.running import Running
from support.sound_server import wait_until
from support.speech import ROOT, enrol_synthetic, synthetic, synthetic_digits


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("open_secnds = 3", "unknown key open_secnds; did you mean open_seconds"),
        ('mode = "pin"', "mode must be one of"),
        ("open_seconds = nan", "open_seconds must be from"),
        ("[relay]\npin = 17", "relay.active_high is missing"),
        ('[relay]\npin = 17\nactive_high = "false"', "relay.active_high must be true or false"),
        ('[command]\nunlock = "open --now"', "command.unlock must be a list"),
        ('[mqtt]\nhost = "localhost"\ndevice_id = "a/#"', "mqtt.device_id"),
        ('[mqtt]\nhost = "localhost"\nport = 8883', "set mqtt.tls = true"),
        ("lockout.guesses_a_day = 0", "lockout.guesses_a_day must be from"),
        ('store = "absent"', "there is no store"),
        ("mode = challenge", "line 1"),
        ("button.pin = 4\nbuttons.ann = 4", "button.pin and buttons.ann are the same pin"),
        ('buttons.ann = "4"', "buttons.ann must be a whole number"),
        ('prompt.sentences.say_digits = "Say it."', "needs {digits}"),
        ('prompt.sentences.welcome = "Hello, {nmae}."', "cannot have {nmae}"),
    ],
)
def test_a_wrong_key_is_named(command, tmp_path, text, named):
    (tmp_path / "lock.toml").write_text(text + "\n")
    ran = command("lock", tmp_path / "lock.toml", "--dry-run")
    assert ran.status == 2 and named in ran.err


def test_the_example_as_notepad_saves_it(tmp_path):
    text = (ROOT / "examples" / "lock.toml").read_text()
    (tmp_path / "lock.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    config = read_settings(tmp_path / "lock.toml", LockConfig)
    assert config.mode == "challenge" and config.relay and config.button


@pytest.mark.parametrize("active_high", [True, False])
def test_the_relay_pulses_with_no_glitch(monkeypatch, active_high):
    gpiozero, mock = need_module("gpiozero"), need_module("gpiozero.pins.mock")
    monkeypatch.setattr(gpiozero.Device, "pin_factory", mock.MockFactory())
    pin = gpiozero.Device.pin_factory.pin(17)
    pin.input_with_pull("down" if active_high else "up")  # the resistor that the wiring has
    pin.clear_states()
    door = Door(Relay(RelayConfig(17, active_high)), 0.1, lambda is_open: None)
    assert [change.state for change in pin.states] == [not active_high]
    door.pulse("owner")
    wait_until(lambda: not door.is_open)
    assert [change.state for change in pin.states] == [not active_high, active_high, not active_high]


def appending(path, expression):
    return [sys.executable, "-c", f"import os, sys; print({expression}, file=open(sys.argv[1], 'a'))", str(path)]


def test_a_command_gets_the_name_as_text(tmp_path):
    name, record = f"$(touch {tmp_path}/owned); `x`", tmp_path / "record"
    Command(CommandConfig(appending(record, "os.environ['EDGE_SPKR_NAME']"))).unlock(name)
    assert wait_until(lambda: record.exists() and record.read_text()) == name + "\n"
    assert not (tmp_path / "owned").exists()


def wired(tmp_path, verifier, settings):
    """Returns the configuration, and a function that gives the door's last move."""
    record = tmp_path / "moves"
    commands = "".join(f"{move} = {json.dumps(appending(record, repr(move)))}\n" for move in ("unlock", "lock"))
    (tmp_path / "lock.toml").write_text(f'store = "{verifier.store.folder}"\n{settings}\n[command]\n{commands}')
    return tmp_path / "lock.toml", lambda: record.read_text().split()[-1]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_stopping_leaves_the_door_locked(room, verifier, command, tmp_path, monkeypatch, ending):
    enrol_synthetic(verifier, "owner", "phrase")
    config, last_move = wired(tmp_path, verifier, 'mode = "phrase"\nopen_seconds = 30\nprompt.speak = false')
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(room.folder / "notify"))
        systemd.settimeout(20)
        monkeypatch.setenv("NOTIFY_SOCKET", str(room.folder / "notify"))
        with Running("lock", config) as lock:
            assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
            room.play(synthetic("owner-phrase-4"))
            wait_until(lambda: last_move() == "unlock")
            lock.process.send_signal(ending)
            lock.process.wait(20)
    if ending == signal.SIGKILL:
        config.write_text("a typo" + config.read_text())
        assert command("lock", config, "--shut").status == 0  # the unit's stop step
    assert last_move() == "lock"


def test_a_frozen_sound_server_does_not_hold_the_door_open(room, verifier, tmp_path):
    enrol_synthetic(verifier, "owner", "phrase")
    config, last_move = wired(tmp_path, verifier, 'mode = "phrase"\nopen_seconds = 1\nprompt.speak = false')
    with Running("lock", config) as lock:
        lock.expect("waiting for speech")
        room.play(synthetic("owner-phrase-4"), after=2)
        wait_until(lambda: last_move() == "unlock")
        room.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: last_move() == "lock")
        lock.expect("fault")
        room.process.send_signal(signal.SIGCONT)
        lock.expect("working again")
    assert "fault" in [entry.verdict for entry in audit.latest(verifier.store, 9)]


def test_a_dry_run_speaks_its_prompt_and_moves_nothing(room, verifier, tmp_path):
    need_program("espeak-ng")
    enrol_synthetic(verifier, "owner", "challenge")
    config, _ = wired(tmp_path, verifier, "button.pin = 27")
    with Running("lock", config, "--dry-run") as lock:
        lock.expect("waiting for the button")
        print(file=lock.process.stdin, flush=True)
        digits = [*filter(str.isdigit, lock.expect("Say "))]
        wait_until(lambda: room.streams() == 2)  # the prompt sounds in the room
        wait_until(lambda: room.streams() == 1)
        room.play(synthetic_digits(digits), after=0.8)
        lock.expect("unlocked (dry run)")
        assert not any("score" in line for line in lock.lines)
    assert not (tmp_path / "moves").exists()


SLOW_UNLOCK = '(sleep 1.5; echo unlock >> "$0") & echo began >> "$0"; sleep 1.5; echo unlock >> "$0"'


def test_a_slow_unlock_is_a_fault_and_nothing_of_it_moves_the_door_later(tmp_path):
    record, faults = tmp_path / "moves", []
    unlock, lock = (["sh", "-c", script, str(record)] for script in (SLOW_UNLOCK, 'echo lock >> "$0"'))
    door = Door(Command(CommandConfig(unlock, lock), open_seconds=1), 1)
    door.on_fault = faults.append
    assert not door.pulse("ann") and faults == ["the door did not unlock: command.unlock did not finish in 1 s"]
    time.sleep(1)
    assert record.read_text().split() == ["began", "lock"] and not door.is_open


def test_an_unlock_dies_with_a_lock_that_is_killed(command, tmp_path):
    record, config = tmp_path / "moves", tmp_path / "lock.toml"
    unlock, lock = (json.dumps(["sh", "-c", script, str(record)]) for script in (SLOW_UNLOCK, 'echo lock >> "$0"'))
    config.write_text(f"[command]\nunlock = {unlock}\nlock = {lock}\n")
    with Running("lock", config, "--open") as opening:
        wait_until(record.exists)
        opening.process.kill()
        assert command("lock", config, "--shut").status == 0
        time.sleep(1.7)
    assert record.read_text().split() == ["began", "lock"]


@pytest.mark.parametrize(("unlock", "lock", "fault"), [("false", "true", "unlock"), ("true", "false", "lock")])
def test_a_command_that_fails_is_a_fault(unlock, lock, fault):
    changes, faults = [], []
    door = Door(Command(CommandConfig([unlock], [lock])), 30, changes.append)
    door.on_fault = faults.append
    assert door.pulse("ann") == (fault == "lock") == (True in changes)
    door.shut()
    assert faults == [f"the door did not {fault}: command.{fault} failed with status 1"]
    assert door.stuck_open == (fault == "lock")


def test_the_headers_gpio_chip_is_found_by_its_label(monkeypatch):
    gpiozero, lgpio = need_module("gpiozero"), MagicMock(error=OSError)
    labels = {11: "gpio-brcmstb@107d508500", 12: "gpio-brcmstb@107d517c00", 15: "pinctrl-rp1"}

    def open_chip(number):
        if number not in labels:
            raise OSError("can not open gpiochip")
        return 100 + number

    lgpio.gpiochip_open, lgpio.gpio_get_chip_info = open_chip, lambda handle: [0, 54, "", labels[handle - 100]]
    lgpio.gpio_get_mode.return_value = 2  # an output
    monkeypatch.setitem(sys.modules, "lgpio", lgpio)
    monkeypatch.setattr("gpiozero.pins.local.get_pi_revision", lambda: 0xC04170)
    monkeypatch.setattr(gpiozero.Device, "pin_factory", None)
    monkeypatch.delenv("GPIOZERO_PIN_FACTORY", raising=False)
    Relay(RelayConfig(17, True))
    assert lgpio.gpio_claim_output.call_args.args[:2] == (115, 17)


@pytest.mark.parametrize(("settings", "cause"), [({"device": "absent"}, "prompt.device"), ({"voice": "he"}, "digit")])
def test_a_prompt_that_nobody_would_hear_is_found_before_it_is_needed(room, settings, cause):
    need_program("espeak-ng")
    Voice(PromptConfig()).check()
    with pytest.raises(MutePrompt, match=cause):
        Voice(PromptConfig(**settings)).check()
