"""Saying who you are, the other ways in, and enrolling at the door."""

import os
import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from edge_spkr import LockoutPolicy, MicrophoneError, UsageError
from edge_spkr.lock import arming, keypad, service
from edge_spkr.lock.config import ButtonConfig, KeypadConfig, LockConfig, PromptConfig
from edge_spkr.lock.sentences import ENGLISH, TRANSLATIONS, check_sentences
from edge_spkr.settings import read_toml
from edge_spkr.store import audit
from edge_spkr_tools.bench.doorway import Doorway
from support.doors import WITH_BUTTON, Recorder, doorway_of, give_profile, press, stranger
from support.needs import need_module
from support.sound_server import wait_until
from support.speech import synthetic, synthetic_digits

WITH_KEYPAD, CODE = LockConfig(keypad=KeypadConfig(Path("unused"))), "482916"


@pytest.fixture
def doorway(verifier):
    doorway = doorway_of(verifier, WITH_KEYPAD)
    assert verifier.set_code("owner", CODE) == 1
    return doorway


def type_in(doorway, line, answer=lambda digits: None):
    doorway.answer = answer
    doorway.entrance.typed(line)
    doorway.run()


def latest(verifier):
    entry = audit.latest(verifier.store, 1)[0]
    return entry.name, entry.verdict, entry.reason


def test_a_number_checks_one_voice_however_many_are_enrolled(doorway, verifier):
    def threshold_after(line):
        type_in(doorway, line, synthetic_digits)
        return audit.latest(verifier.store, 1)[0].threshold

    alone = threshold_after("1")
    for guest in "abc":
        give_profile(verifier, guest, "challenge")
    assert threshold_after("1") == alone < threshold_after("")
    assert [name for name, _ in doorway.unlocked[:2]] == ["owner"] * 2
    type_in(doorway, "1", stranger)
    assert len(doorway.unlocked) == 3 and doorway.told[-1] == "Not recognised. You can use your code."


def test_a_number_or_a_button_that_nobody_has_opens_nothing(doorway, verifier):
    give_profile(verifier, "casual", "free")
    type_in(doorway, "42", synthetic_digits)
    for name in ("nobody", "casual"):
        press(doorway, synthetic_digits, name)
    assert not doorway.unlocked and all(text.startswith("Nobody is enrolled for") for text in doorway.told)


@pytest.mark.parametrize("line", [f"2*{CODE}", "1*482917", f"1*{CODE}0", "1*", CODE, f"*{CODE}", f"1*{CODE}*"])
def test_only_the_whole_code_after_its_own_number_opens(doorway, line):
    type_in(doorway, line)
    assert not doorway.unlocked and doorway.told[-1] == "Wrong code."


def test_a_siege_stops_voice_entry_says_so_and_leaves_the_code(verifier):
    config = replace(WITH_KEYPAD, lockout=LockoutPolicy(guesses_a_month=6))
    doorway = doorway_of(verifier, config, reports := Recorder())
    verifier.set_code("owner", CODE)
    for answer in (stranger, synthetic_digits, stranger, synthetic_digits):
        press(doorway, answer)
    assert doorway.told[-1].startswith("Voice entry is stopped") and doorway.told[-1].endswith("use your code.")
    assert len(doorway.unlocked) == 1 and latest(verifier)[2] == "siege" and reports.states["locked_out"]
    type_in(doorway, f"1*{CODE}")
    assert len(doorway.unlocked) == 2 and latest(verifier) == ("owner", "opened", "code")
    assert doorway.controller.lockout.is_besieged


def test_codes_are_hashed_and_rate_limited(doorway, verifier):
    assert CODE.encode() not in verifier.store.path.read_bytes()
    for guess in range(5):
        type_in(doorway, f"1*{guess:06}")
    type_in(doorway, f"1*{CODE}")
    assert not doorway.unlocked and doorway.told[-1].startswith("Too many")
    doorway.wait(30)
    type_in(doorway, f"1*{CODE}")
    assert doorway.unlocked


def test_a_code_goes_with_its_persons_standing(doorway, verifier):
    verifier.disable("owner")
    type_in(doorway, f"1*{CODE}")
    assert latest(verifier) == ("owner", "reject", "disabled")
    verifier.remove("owner")
    give_profile(verifier, "owner", "challenge")
    type_in(doorway, f"1*{CODE}")
    assert not doorway.unlocked


@pytest.mark.parametrize("code", ["12345", "123456", "987654", "121212", "12345a", "\uff14\uff18\uff12916"])
def test_a_weak_code_is_refused(doorway, verifier, code):
    with pytest.raises(UsageError):
        verifier.set_code("owner", code)


def test_a_code_opens_with_a_dead_microphone_and_in_the_middle_of_a_visit(doorway, verifier):
    def unplugged(hurry):
        raise MicrophoneError("unplugged")

    doorway.read = unplugged
    doorway.run()
    type_in(doorway, "")
    assert doorway.told[-1] == "The microphone has a fault. You can use your code."
    type_in(doorway, f"1*{CODE}")
    del doorway.read
    press(doorway, lambda digits: doorway.entrance.typed(f"1*{CODE}"))
    assert len(doorway.unlocked) == 2 and latest(verifier) == ("owner", "opened", "code")
    assert not doorway.controller.lockout.failures


def test_the_code_command(doorway, verifier, command, monkeypatch):
    give_profile(verifier, "ann", "free")
    store = "--store", verifier.store.folder
    assert "already that of 'owner'" in command("code", "ann", "--number", 1, *store).err
    monkeypatch.setenv("EDGE_SPKR_CODE", "700319")
    assert command("code", "ann", "--json", *store).json == {"name": "ann", "number": 2, "has_code": True}
    type_in(doorway, "2*700319")
    assert command("code", "ann", "--remove", *store).status == 0
    type_in(doorway, "2*700319")
    assert [name for name, _ in doorway.unlocked] == ["ann"]


def test_the_keypads_events_become_lines(tmp_path):
    def events(codes):
        return b"".join(
            keypad.EVENT.pack(0, 0, *each)
            for code in codes
            for each in [(1, code, 1), (1, code, 2), (1, code, 0), (4, code, 1)]
        )

    os.mkfifo(device := tmp_path / "keypad")
    typed = [69, 71, 55, 75, 72, 73, 14, 3, 11, 82, 96, 28]  # Num Lock 7 * 4 8 9 Backspace 2 0 0 Enter Enter
    threading.Thread(target=device.write_bytes, args=[events(typed)]).start()
    with keypad.opened(device) as file:
        assert list(keypad.lines(file)) == ["7*48200", ""]


def test_each_pin_does_its_own_job(verifier, monkeypatch):
    gpiozero, mock = need_module("gpiozero"), need_module("gpiozero.pins.mock")
    monkeypatch.setattr(gpiozero.Device, "pin_factory", factory := mock.MockFactory())
    config = replace(WITH_BUTTON, buttons={"owner": 23}, inside_button=ButtonConfig(22))
    doorway = doorway_of(verifier, config)
    with ExitStack() as stack:
        service.watch_inputs(config, doorway.entrance, stack)
        factory.pin(27).drive_low()
        assert doorway.entrance.calls.pressed.is_set() and doorway.entrance.calls.name is None
        factory.pin(23).drive_low()
        assert doorway.entrance.calls.name == "owner" and not doorway.unlocked
        verifier.store.path.write_text("a damaged store")
        factory.pin(22).drive_low()
        wait_until(lambda: doorway.unlocked)
    doorway.door.shut()


def test_an_armed_enrolment_is_guided_at_the_door_once(verifier):
    config = replace(WITH_BUTTON, mode="phrase")
    doorway, takes = Doorway(verifier, config), iter(range(1, 5))
    assert "ann should press the button" in arming.arm(
        verifier, config, {"name": "ann", "days": "mon-sun"}, doorway.clock
    )
    press(doorway, lambda digits: synthetic(f"owner-phrase-{next(takes)}"))
    assert doorway.told[0].startswith("Enrolling ann") and doorway.told[-1] == "ann is enrolled."
    assert not doorway.unlocked and verifier.people()[0].days and latest(verifier)[:2] == ("ann", "notice")
    press(doorway, lambda digits: synthetic("owner-phrase-4"))
    assert [name for name, _ in doorway.unlocked] == ["ann"]


def test_an_armed_enrolment_leaves_others_their_own_button_and_runs_out(verifier):
    doorway = doorway_of(verifier)
    arming.arm(verifier, WITH_BUTTON, {"name": "ann"}, doorway.clock)
    press(doorway, synthetic_digits, "owner")
    assert arming.instructions(verifier.store, WITH_BUTTON, doorway.clock)
    assert not arming.instructions(verifier.store, WITH_BUTTON)  # as after a reboot
    doorway.wait(arming.ARMED_SECONDS)
    press(doorway, synthetic_digits)
    assert len(doorway.unlocked) == 2 and len(verifier.people()) == 1


def test_arming_from_the_shell_returns_at_once_and_tells_mistakes(verifier, command, tmp_path):
    give_profile(verifier, "owner", "challenge")
    (config := tmp_path / "lock.toml").write_text(f'store = "{verifier.store.folder}"\nbutton.pin = 27\n')
    assert "already enrolled" in command("enroll", "owner", "--lock", config).err
    assert "only for challenge" in command("enroll", "ann", "--mode", "free", "--lock", config).err
    assert "is not running" in command("enroll", "ann", "--until", "2099-01-01", "--lock", config).out
    assert arming.instructions(verifier.store, WITH_BUTTON)
    assert command("lock", config, "--disarm").status == 0 and not arming.instructions(verifier.store, WITH_BUTTON)


def test_the_lock_speaks_its_voices_language_and_the_configs_own_words(verifier):
    prompt = PromptConfig(voice="de", sentences={"not_recognised": "Nein."})
    doorway = doorway_of(verifier, replace(WITH_BUTTON, prompt=prompt))
    press(doorway, stranger)
    assert doorway.told[1].startswith("Bitte noch einmal.\nSagen Sie ") and doorway.told[-1] == "Nein."
    for sentences in read_toml(TRANSLATIONS).values():
        check_sentences(sentences)
        assert sentences.keys() >= ENGLISH.keys()
