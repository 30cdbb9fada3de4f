"""The lock's decisions, in a simulated doorway."""

import time

import numpy as np
import pytest

from edge_spkr import MicrophoneError, StoreError
from edge_spkr.lock.config import ButtonConfig, LockConfig
from edge_spkr.store import audit
from edge_spkr.store.lockout import Lockout
from edge_spkr_tools.bench.doorway import Doorway
from support.sound_server import wait_until
from support.speech import enrol_synthetic, hiss, synthetic, synthetic_digits

WITH_BUTTON = LockConfig(button=ButtonConfig(27))


@pytest.fixture
def doorway(verifier):
    enrol_synthetic(verifier, "owner", "challenge")
    return Doorway(verifier, WITH_BUTTON)


def press(doorway, answer):
    doorway.answer = answer
    doorway.controller.pressed.set()
    doorway.controller.step()
    doorway.door.shut()


def stranger(digits):
    return synthetic("stranger-attempt")


def test_the_owner_opens_and_a_replay_does_not(doorway, verifier, command):
    press(doorway, synthetic_digits)
    assert [name for name, _ in doorway.unlocked] == ["owner"]
    press(doorway, lambda digits: synthetic_digits(f"{(int(digits) + 1) % 10**5:05d}"))
    assert len(doorway.unlocked) == 1 and doorway.told[-1] == "Not recognised."
    entries = command("log", "--json", "--store", verifier.store.folder).json
    assert [(entry["name"], entry["verdict"]) for entry in entries] == [("owner", "accept"), (None, "reject")]
    assert entries[0]["score"] > entries[0]["threshold"] and entries[0]["latency_ms"] > 0
    assert "accept" in command("log", "--store", verifier.store.folder).out


def test_five_failures_bring_growing_delays_that_hold_the_owner_too(doorway):
    lockout, delays = doorway.controller.lockout, []
    for attempt in range(7):
        doorway.wait(lockout.seconds_left() + 1)
        press(doorway, stranger if attempt % 2 else lambda digits: None)  # a retry is no free guess
        delays.append(lockout.seconds_left())
    assert delays == pytest.approx([0, 0, 0, 0, 30, 60, 120], abs=6)  # the attempt itself takes a while
    press(doorway, synthetic_digits)
    assert not doorway.unlocked and doorway.told[-1].startswith("Too many")
    doorway.wait(121)
    press(doorway, synthetic_digits)
    assert doorway.unlocked and lockout.failures == 0


def test_an_attempt_is_counted_before_it_is_scored(doorway, verifier):
    def power_cut(digits):
        raise SystemExit

    with pytest.raises(SystemExit):
        press(doorway, power_cut)
    assert Lockout(verifier.store, "lock").failures == 1


def test_neither_a_restart_nor_the_calendar_shortens_a_delay(doorway, verifier, monkeypatch):
    for _ in range(5):
        press(doorway, stranger)
    left = doorway.controller.lockout.seconds_left()
    monkeypatch.setattr(time, "time", lambda: 4e9)
    assert Lockout(verifier.store, "lock", clock=lambda: 1e9).seconds_left() >= left > 0


def test_a_store_that_cannot_count_does_not_open(doorway, verifier, monkeypatch):
    def full():
        raise StoreError("the disk is full")

    monkeypatch.setattr(verifier.store, "writing", full)
    press(doorway, synthetic_digits)
    assert not doorway.unlocked


@pytest.mark.parametrize("mode", ["phrase", "challenge"])
def test_chatter_does_not_lock_the_owner_out(verifier, mode):
    enrol_synthetic(verifier, "owner", mode)
    doorway = Doorway(verifier, LockConfig(mode=mode))
    for clip in ["stranger-attempt", "visitor-take", "owner-take-1", "visitor-attempt"] * 5:
        doorway.play(np.append(synthetic(clip), hiss(2)))
    doorway.run()
    assert not doorway.unlocked and not doorway.controller.lockout.seconds_left()
    doorway.wait(30)
    doorway.answer = synthetic_digits
    doorway.play(synthetic("owner-phrase-4"))
    doorway.run()
    assert len(doorway.unlocked) == 1


def test_a_stranger_who_knows_the_phrase_is_counted(verifier):
    enrol_synthetic(verifier, "owner", "phrase")
    doorway = Doorway(verifier, LockConfig(mode="phrase"))
    for _ in range(5):
        doorway.play(np.append(synthetic("stranger-phrase"), hiss(2)))
    doorway.run()
    assert not doorway.unlocked and doorway.controller.lockout.seconds_left()


def test_the_lock_does_not_hear_its_own_prompt(doorway):
    def speak_in_the_owners_voice(text, aloud=True):
        if text.startswith("Say"):
            doorway.play(synthetic_digits(filter(str.isdigit, text)))
        return 0.3

    doorway.tell = speak_in_the_owners_voice
    press(doorway, None)
    assert not doorway.unlocked and doorway.controller.lockout.failures == 1


def test_a_microphone_fault_is_logged_once_and_is_no_failure(doorway, verifier):
    press(doorway, lambda digits: doorway.play(MicrophoneError("unplugged")))
    for _ in range(3):
        doorway.play(MicrophoneError("unplugged"))
    doorway.run()
    assert [entry.verdict for entry in audit.latest(verifier.store, 9)] == ["fault"]
    assert doorway.controller.lockout.failures == 0
    press(doorway, synthetic_digits)
    assert len(doorway.unlocked) == 1


def test_enrolling_and_removing_need_no_restart(doorway, verifier, command):
    command("remove", "owner", "--store", verifier.store.folder)
    press(doorway, synthetic_digits)
    assert not doorway.unlocked
    enrol_synthetic(verifier, "again", "challenge")
    press(doorway, synthetic_digits)
    assert doorway.unlocked[0][0] == "again"


def test_a_weaker_profile_does_not_open_a_challenge_lock(doorway, verifier):
    enrol_synthetic(verifier, "casual", "free")
    press(doorway, lambda digits: synthetic("owner-attempt"))
    assert not doorway.unlocked


def test_the_log_is_bounded(verifier, monkeypatch):
    monkeypatch.setattr(audit, "MOST_ENTRIES", 5)
    for number in range(12):
        audit.append(verifier.store, audit.Entry.note("lock", "fault", str(number)))
    assert [entry.reason for entry in audit.latest(verifier.store, 100)] == ["7", "8", "9", "10", "11"]


def test_a_door_that_cannot_be_locked_again_stops_the_service(doorway, verifier):
    def jammed():
        raise OSError("the relay is stuck")

    doorway.lock, doorway.answer = jammed, synthetic_digits
    doorway.controller.pressed.set()
    doorway.controller.step()
    wait_until(lambda: doorway.door.stuck_open)
    with pytest.raises(RuntimeError, match="could not be locked"):
        doorway.controller.step()


def test_chatter_draws_ten_prompts_and_then_one_in_thirty_seconds(verifier):
    enrol_synthetic(verifier, "owner", "challenge")
    doorway, prompts = Doorway(verifier, LockConfig()), []
    doorway.answer = lambda digits: prompts.append(doorway.now)
    while doorway.now < 600:
        doorway.play(synthetic("stranger-phrase"))
        doorway.run()
    assert len(prompts) == pytest.approx(10 + 600 / 30, abs=1) and np.diff(prompts)[-5:].mean() > 27
    assert not doorway.controller.lockout.failures


def test_silence_is_no_guess_unless_it_drew_a_prompt(verifier):
    enrol_synthetic(verifier, "owner", "phrase")
    doorway = Doorway(verifier, LockConfig(mode="phrase", button=ButtonConfig(27)))
    for _ in range(6):
        press(doorway, lambda digits: None)
    assert not doorway.controller.lockout.failures
