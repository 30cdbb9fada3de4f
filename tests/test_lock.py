"""The lock's decisions, in a simulated doorway."""

import itertools
import time

import numpy as np
import pytest

from edge_spkr import LockoutPolicy, MicrophoneError, StoreError
from edge_spkr.clock import Clock
from edge_spkr.lock.config import ButtonConfig, LockConfig
from edge_spkr.lock.controller import StuckOpen
from edge_spkr.store import audit
from edge_spkr.store.lockout import Lockout
from edge_spkr_tools.bench.doorway import Doorway
from support.sound_server import wait_until
from support.speech import RATE, enrol_synthetic, hiss, synthetic, synthetic_digits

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
    entries = command("log", "--json", "--store", verifier.store.folder).json["entries"]
    assert [(entry["name"], entry["verdict"]) for entry in entries] == [("owner", "accept"), *[(None, "reject")] * 3]
    assert [entry["likely"] for entry in entries] == [None, *["owner"] * 3]
    assert entries[0]["score"] > entries[0]["threshold"] and entries[0]["latency_ms"] > 0
    assert "likely owner" in command("log", "--store", verifier.store.folder).out


def test_five_failures_bring_growing_delays_that_hold_the_owner_too(doorway):
    lockout, delays = doorway.controller.lockout, []
    for _ in range(7):
        doorway.wait(lockout.seconds_left() + 1)
        press(doorway, stranger)
        delays.append(lockout.seconds_left())
    assert delays == pytest.approx([0, 0, 0, 0, 30, 60, 120], abs=20) and delays[4]  # a visit itself takes a while
    assert "Too many failed attempts. Wait" in doorway.told[-1]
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
    assert Lockout(verifier.store, "lock", clock=doorway.clock).failures == 1


def test_neither_a_restart_nor_the_calendar_shortens_a_delay(doorway, verifier, monkeypatch):
    for _ in range(5):
        press(doorway, stranger)
    left = doorway.controller.lockout.seconds_left()
    monkeypatch.setattr(time, "time", lambda: 4e9)
    assert Lockout(verifier.store, "lock", clock=Clock.private(lambda: 1e9)).seconds_left() >= left > 0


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
    assert not doorway.unlocked and not doorway.controller.lockout.failures
    doorway.wait(60)  # for the next prompt
    doorway.answer = synthetic_digits
    doorway.play(synthetic("owner-phrase-4"))
    doorway.run()
    assert len(doorway.unlocked) == 1


def test_a_stranger_who_knows_the_phrase_is_counted(verifier):
    enrol_synthetic(verifier, "owner", "phrase")
    doorway = Doorway(verifier, LockConfig(mode="phrase"))
    for _ in range(15):
        doorway.play(np.append(synthetic("stranger-phrase"), hiss(2)))
    doorway.run()
    assert not doorway.unlocked and doorway.controller.lockout.seconds_left()


def test_the_lock_does_not_hear_its_own_prompt(doorway, verifier):
    def speak_in_the_owners_voice(text, aloud=True):
        if text.startswith("Say"):
            doorway.play(synthetic_digits(filter(str.isdigit, text)))
        return 0.3

    doorway.tell = speak_in_the_owners_voice
    press(doorway, None)
    assert not doorway.unlocked and audit.latest(verifier.store, 1)[0].reason == "no_speech"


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
    with pytest.raises(StuckOpen, match="could not be locked"):
        doorway.controller.step()


def test_chatter_draws_ten_prompts_and_then_one_a_minute(verifier):
    enrol_synthetic(verifier, "owner", "challenge")
    doorway, prompts = Doorway(verifier, LockConfig()), []
    doorway.answer = lambda digits: prompts.append(doorway.now)
    while doorway.now < 600:
        doorway.play(synthetic("stranger-phrase"))
        doorway.run()
    assert len(prompts) == pytest.approx(10 + 600 / 60, abs=2) and np.diff(prompts)[-5:].mean() > 55
    assert not doorway.controller.lockout.failures


@pytest.mark.parametrize("mode", ["phrase", "challenge"])
def test_silence_is_no_guess(verifier, mode):
    enrol_synthetic(verifier, "owner", mode)
    doorway = Doorway(verifier, LockConfig(mode=mode, button=ButtonConfig(27)))
    for _ in range(6):
        press(doorway, lambda digits: None)
    assert not doorway.controller.lockout.failures and not doorway.controller.lockout.seconds_left()


def test_failures_fade_and_their_limits_come_from_the_config(doorway, verifier):
    policy = LockoutPolicy(free_failures=2, first_delay_seconds=100, guesses_a_day=24)
    doorway = Doorway(verifier, LockConfig(button=ButtonConfig(27), lockout=policy))
    for _ in range(2):
        press(doorway, stranger)
    assert 80 < doorway.controller.lockout.seconds_left() <= 100
    for failures in (1, 0):
        doorway.wait(3600)
        assert doorway.controller.lockout.failures == failures


def test_a_slip_gets_once_more_with_a_fresh_prompt(doorway):
    prompts = []

    def slips_once(digits):
        prompts.append(digits)
        return synthetic_digits(digits if prompts[1:] else digits[::-1])

    press(doorway, slips_once)
    assert len(set(prompts)) == 2 and doorway.told[1].startswith("Once more, please.\nSay ")
    assert len(doorway.unlocked) == 1 and not doorway.controller.lockout.failures


@pytest.mark.parametrize("pauses", [[0.8] * 5, [0, 0, 1.2, 0, 0]])
def test_a_slow_reader_is_heard_out_and_the_relay_follows_the_last_digit(doorway, pauses):
    def slowly(digits):
        parts = [np.append(hiss(pause), synthetic_digits(digit)) for digit, pause in zip(digits, pauses, strict=True)]
        lengths.append(sum(map(len, parts)) / RATE)
        return np.concatenate(parts)

    lengths = []
    press(doorway, slowly)
    assert len(lengths) == 1 and abs(doorway.unlocked[0][1] - doorway.answered_at - lengths[0]) < 0.4


def test_someone_who_is_removed_while_they_speak_is_named_nowhere(verifier):
    enrol_synthetic(verifier, "owner", "challenge")
    events = []
    doorway = Doorway(verifier, WITH_BUTTON, publish=events.append)
    read, blocks = doorway.read, itertools.count()
    doorway.read = lambda hurry: (next(blocks) == 40 and verifier.remove("owner")) or read(hurry)
    press(doorway, synthetic_digits)
    assert not doorway.unlocked and events
    assert "owner" not in str([*(each.as_event() for each in events), *audit.latest(verifier.store, 9)])
