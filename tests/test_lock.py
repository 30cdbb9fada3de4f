"""The lock's decisions, in a simulated doorway."""

import itertools
import time
from contextlib import closing

import numpy as np
import pytest

from edge_spkr import LockoutPolicy, MicrophoneError, StoreError
from edge_spkr.clock import Clock
from edge_spkr.lock.config import ButtonConfig, LockConfig
from edge_spkr.lock.controller import StuckOpen
from edge_spkr.store import audit
from edge_spkr.store.database import Store
from edge_spkr.store.lockout import Lockout
from edge_spkr_tools.bench.doorway import Doorway
from support.doors import WITH_BUTTON, Recorder, doorway_of, give_profile, press, stranger
from support.sound_server import wait_until
from support.speech import RATE, enrol_real_digits, hiss, synthetic, synthetic_digits
from support.visitors import digit_speakers, say


@pytest.fixture
def doorway(verifier):
    return doorway_of(verifier)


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
    assert delays == pytest.approx([0, 0, 0, 0, 30, 60, 120], abs=0.5)
    assert doorway.told[-1] == "Not recognised. Too many failed attempts. Wait 120 seconds."
    press(doorway, synthetic_digits)
    assert not doorway.unlocked and doorway.told[-1].startswith("Too many")
    doorway.wait(121)
    press(doorway, synthetic_digits)
    assert doorway.unlocked and lockout.failures == 7  # they were not the owner's


def test_an_attempt_is_counted_before_it_is_scored(doorway, verifier):
    def look_at_the_disk(digits):
        with closing(Store(verifier.store.folder)) as another_programs:
            counted.append(Lockout(another_programs, "lock", clock=doorway.clock).failures)
        return synthetic_digits(digits)

    counted = []
    press(doorway, look_at_the_disk)
    assert counted == [1] and doorway.unlocked and not doorway.controller.lockout.failures


def test_nothing_is_written_between_the_first_prompt_and_the_relay(doorway, verifier, monkeypatch):
    def slips_once(digits):
        happened.append("prompt")
        return synthetic_digits(digits if happened.count("prompt") > 1 else digits[::-1])

    verifier.set_until("owner", "2099-01-01")
    happened, writing, now = [], verifier.store.writing, time.time()
    monkeypatch.setattr(time, "time", lambda: now + 3600 * len(happened))  # a guest's time is due to be noted
    monkeypatch.setattr(verifier.store, "writing", lambda: happened.append("write") or writing())
    doorway.unlock = lambda name: happened.append("relay")
    press(doorway, slips_once)
    assert happened[happened.index("prompt") :][:4] == ["prompt", "prompt", "relay", "write"]


def test_neither_a_restart_nor_the_calendar_shortens_a_delay(doorway, verifier, monkeypatch):
    lockout = Lockout(verifier.store, "lock")
    assert all(lockout.count() for _ in range(5))
    monkeypatch.setattr(time, "time", lambda: 4e9)
    monkeypatch.setattr(time, "time_ns", lambda: 4 * 10**18)
    assert Lockout(verifier.store, "lock").seconds_left() > 20
    uptime = [1.0]
    rebooted = Lockout(verifier.store, "lock", clock=Clock("another boot", lambda: uptime[0]))
    assert rebooted.seconds_left() > 20 and not rebooted.count()
    uptime[0] = 31.0  # only time that is served counts
    assert rebooted.count()


def test_a_store_that_cannot_count_does_not_open(doorway, verifier, monkeypatch):
    def full():
        raise StoreError("the disk is full")

    monkeypatch.setattr(verifier.store, "writing", full)
    press(doorway, synthetic_digits)
    assert not doorway.unlocked


@pytest.mark.parametrize("mode", ["phrase", "challenge"])
def test_chatter_does_not_lock_the_owner_out(verifier, mode):
    give_profile(verifier, "owner", mode)
    doorway = Doorway(verifier, LockConfig(mode=mode))
    for clip in ["stranger-attempt", "visitor-take", "owner-take-1", "visitor-attempt"] * 5:
        doorway.play(np.append(synthetic(clip), hiss(2)))
    doorway.run()
    assert not doorway.unlocked and not doorway.controller.lockout.failures
    doorway.answer = synthetic_digits
    doorway.play(synthetic("owner-phrase-4"))
    doorway.run()
    assert len(doorway.unlocked) == 1


def test_a_stranger_who_knows_the_phrase_is_counted(verifier):
    owner, *strangers = digit_speakers()
    verifier.enroll("owner", [say(owner, "150", take) for take in range(3)], mode="phrase", sample_rate=RATE)
    doorway = Doorway(verifier, LockConfig(mode="phrase"))
    for stranger_who_knows in strangers * 2:
        doorway.play(np.append(say(stranger_who_knows, "150", 3), hiss(2)))
    doorway.run()
    assert not doorway.unlocked and doorway.controller.lockout.seconds_left()


def test_a_stranger_who_answers_the_prompts_of_a_lock_with_no_button_is_counted(verifier):
    enrol_real_digits(verifier, "owner")
    doorway = Doorway(verifier, LockConfig())
    for speaker in digit_speakers()[-6:]:
        doorway.answer = lambda digits, speaker=speaker: say(speaker, digits, 3)
        doorway.play(synthetic("stranger-phrase"))
        doorway.run()
    assert not doorway.unlocked and doorway.controller.lockout.failures


def test_the_lock_does_not_hear_its_own_prompt(doorway, verifier):
    def speak_in_the_owners_voice(text, aloud=True):
        doorway.play(synthetic_digits(filter(str.isdigit, text)))
        return 0.3

    doorway.ask = speak_in_the_owners_voice
    press(doorway, None)
    assert not doorway.unlocked and audit.latest(verifier.store, 1)[0].reason == "no_speech"


def test_a_microphone_fault_is_logged_once_and_is_no_failure(doorway, verifier):
    press(doorway, lambda digits: doorway.play(MicrophoneError("unplugged")))
    for _ in range(3):
        doorway.play(MicrophoneError("unplugged"))
    doorway.run()
    assert [entry.verdict for entry in audit.latest(verifier.store, 9)] == ["fault"]
    assert doorway.controller.lockout.failures == 0 and doorway.told[-1] == "The microphone has a fault."
    press(doorway, synthetic_digits)
    assert len(doorway.unlocked) == 1


def test_enrolling_and_removing_need_no_restart(doorway, verifier, command):
    command("remove", "owner", "--store", verifier.store.folder)
    press(doorway, synthetic_digits)
    assert not doorway.unlocked
    give_profile(verifier, "again", "challenge")
    press(doorway, synthetic_digits)
    assert doorway.unlocked[0][0] == "again"


def test_a_weaker_profile_does_not_open_a_challenge_lock(doorway, verifier):
    give_profile(verifier, "casual", "free")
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


def test_chatter_draws_one_prompt_a_minute_and_keeps_nobody_out(verifier):
    doorway, prompts = doorway_of(verifier, LockConfig()), []
    doorway.answer = prompts.append
    while doorway.now < 290:
        doorway.play(synthetic("stranger-phrase"))
        doorway.run()
        assert not doorway.controller.lockout.seconds_left()
    assert len(prompts) > 15 and len(set(prompts)) in (4, 5)
    for _ in range(2):
        doorway.answer = lambda digits: prompts.append(digits) or synthetic_digits(digits)
        doorway.play(synthetic("owner-phrase-4"))
        doorway.run()
    assert len(doorway.unlocked) == 2 and prompts[-1] != prompts[-2]  # one that has opened is never asked again


def test_a_button_draws_ten_unanswered_prompts_and_then_one_a_minute(doorway, verifier):
    prompts = []
    while doorway.now < 600:
        press(doorway, prompts.append)
        doorway.wait(10)
    assert len(prompts) == pytest.approx(10 + 600 / 60, abs=2)
    assert audit.latest(verifier.store, 1)[0].explanation.startswith("Too many unanswered prompts")


@pytest.mark.parametrize("has_family", [False, True])
def test_someone_who_is_kept_out_is_logged_as_who_and_why(verifier, has_family):
    doorway = doorway_of(verifier)
    if has_family:
        enrol_real_digits(verifier, "other")
    verifier.disable("owner")
    press(doorway, synthetic_digits)
    entry = audit.latest(verifier.store, 1)[0]
    assert (entry.name, entry.verdict, entry.reason) == ("owner", "reject", "disabled") and not doorway.unlocked
    assert doorway.told[-1] == "This person is disabled."


def test_a_disabled_name_does_not_keep_out_the_same_voice_under_another(doorway, verifier):
    give_profile(verifier, "a guest once", "challenge")
    verifier.disable("a guest once")
    press(doorway, synthetic_digits)
    assert [name for name, _ in doorway.unlocked] == ["owner"]


def test_a_door_that_does_not_unlock_is_not_reported_as_opened(verifier):
    def jammed(name):
        raise OSError("the relay is stuck")

    doorway = doorway_of(verifier, reports=(reports := Recorder()))
    doorway.unlock = jammed
    press(doorway, synthetic_digits)
    assert [(each.verdict, each.likely) for each in reports.visits] == [("fault", "owner")]
    assert doorway.told[-1] == "The door has a fault."


def test_a_guess_that_is_cut_short_before_its_verdict_still_counts(verifier):
    doorway = doorway_of(verifier, LockConfig(mode="phrase", button=ButtonConfig(27)))
    press(doorway, lambda digits: doorway.play(synthetic("stranger-phrase")) or doorway.play(MicrophoneError("pulled")))
    assert doorway.controller.lockout.failures == 1


def test_each_visit_ends_with_one_report_of_who_it_was(verifier):
    doorway = doorway_of(verifier, reports=(reports := Recorder()))
    for answer in (lambda digits: synthetic_digits(digits[::-1]), stranger, synthetic_digits):
        press(doorway, answer)
    assert [(each.name, each.likely) for each in reports.visits] == [(None, "owner"), (None, None), ("owner", None)]
    assert len(reports.attempts) == 7 and len({each.visit for each in audit.latest(verifier.store, 9)}) == 3
    assert doorway.controller.lockout.failures == 1  # the stranger's
    assert audit.tallies(verifier.store) == [audit.Tally("owner", accepted=1, refused=1)]


@pytest.mark.parametrize("mode", ["phrase", "challenge"])
def test_silence_is_no_guess(verifier, mode):
    give_profile(verifier, "owner", mode)
    doorway = Doorway(verifier, LockConfig(mode=mode, button=ButtonConfig(27)))
    for _ in range(6):
        press(doorway, lambda digits: None)
    assert not doorway.controller.lockout.failures and not doorway.controller.lockout.seconds_left()


def test_failures_fade_and_their_limits_come_from_the_config(doorway, verifier):
    policy = LockoutPolicy(free_failures=2, first_delay_seconds=100, guesses_a_day=24)
    doorway = Doorway(verifier, LockConfig(button=ButtonConfig(27), lockout=policy))
    for _ in range(2):
        press(doorway, stranger)
    assert doorway.controller.lockout.seconds_left() == pytest.approx(100, abs=0.5)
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
    give_profile(verifier, "owner", "challenge")
    doorway = Doorway(verifier, WITH_BUTTON, reports := Recorder())
    read, blocks = doorway.read, itertools.count()
    doorway.read = lambda hurry: (next(blocks) == 40 and verifier.remove("owner")) or read(hurry)
    press(doorway, synthetic_digits)
    assert not doorway.unlocked and reports.attempts
    assert "owner" not in str(
        [*(each.as_event() for each in reports.attempts), *reports.visits, *audit.latest(verifier.store, 9)]
    )
