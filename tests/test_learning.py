"""What the lock and `visit(learn=True)` save, and how it is vouched for and forgotten."""

import time
from dataclasses import replace

import pytest

from edge_spkr import StoreError, UsageError
from edge_spkr.core.calibration_table import read_table
from edge_spkr.store import audit, lessons
from support.doors import WITH_BUTTON, doorway_of, give_profile, press, stranger
from support.speech import RATE, synthetic, synthetic_digits


def wrong_digits(digits):
    return synthetic_digits(digits[::-1])


def refuse_the_owner(verifier, doorway):
    """The owner's voice and words, against a threshold that no voice meets."""
    scoring = verifier.scoring()
    raised = read_table(scoring.model)
    raised["rules"]["thresholds_q12"][:, 0] += 40 * 4096
    verifier.recalibrate(scoring.model, scoring.model.with_sections({"calb": raised.tobytes()}))
    press(doorway, synthetic_digits)
    assert not doorway.unlocked


@pytest.mark.parametrize("learn", [False, True])
def test_a_visit_that_opens_teaches_only_if_asked_and_only_its_own_profile(verifier, learn):
    for mode in ("free", "challenge"):
        give_profile(verifier, "owner", mode)
    assert not verifier.visit(learn=learn).verify(synthetic("stranger-attempt"), sample_rate=RATE)
    assert not verifier.people()[0].has_learned
    attempt = verifier.visit(learn=learn).stream(sample_rate=RATE)
    attempt.push(synthetic("owner-attempt"))
    assert attempt.finish() and [profile.has_learned for profile in verifier.profiles()] == [False, learn]


@pytest.mark.parametrize("learn", [False, True])
def test_the_lock_learns_unless_it_is_turned_off(verifier, learn):
    assert WITH_BUTTON.learn
    doorway = doorway_of(verifier, replace(WITH_BUTTON, learn=learn))
    for answer in (wrong_digits, stranger):
        press(doorway, answer)
    assert not verifier.people()[0].has_learned and bool(verifier.refused_visits()) == learn
    press(doorway, synthetic_digits)
    assert doorway.unlocked and verifier.people()[0].has_learned == learn


def test_a_voice_that_a_housemate_shares_is_learned_for_neither(verifier):
    doorway = doorway_of(verifier)
    give_profile(verifier, "twin", "challenge")
    press(doorway, synthetic_digits, "owner")
    assert doorway.unlocked and not any(person.has_learned for person in verifier.people())


def test_one_command_forgets_it_all_and_no_undo_brings_it_back(verifier, command):
    give_profile(verifier, "owner", "free")
    enrolled = verifier.profile("owner").untaught().data
    assert verifier.visit(learn=True).verify(synthetic("owner-attempt"), sample_rate=RATE)
    verifier.enroll("owner", synthetic("owner-digits-1"), sample_rate=RATE, add=True)
    assert command("unlearn", "--store", verifier.store.folder).status == 2
    assert command("unlearn", "owner", "--store", verifier.store.folder).status == 0
    assert not verifier.people()[0].has_learned
    verifier.undo_addition("owner")
    assert verifier.profile("owner").data == enrolled


def test_a_lesson_elsewhere_does_not_spoil_an_attempt_but_forgetting_does(verifier):
    def begun():
        attempt = verifier.stream("owner", sample_rate=RATE)
        attempt.push(synthetic("owner-attempt"))
        return attempt

    give_profile(verifier, "owner", "free")
    before = begun()
    assert verifier.visit(learn=True).verify(synthetic("owner-attempt"), sample_rate=RATE)
    assert before.finish()
    taught = begun()
    verifier.unlearn()
    assert not taught.finish()


def test_a_store_that_cannot_learn_undoes_no_accept(verifier, monkeypatch, caplog):
    def full():
        raise StoreError("the disk is full")

    give_profile(verifier, "owner", "free")
    monkeypatch.setattr(verifier.store, "writing", full)
    assert verifier.visit(learn=True).verify(synthetic("owner-attempt"), sample_rate=RATE)
    assert "the disk is full" in caplog.text


def test_that_was_teaches_a_refused_visit_once_and_never_a_strangers(verifier, command):
    doorway, store = doorway_of(verifier), ("--store", verifier.store.folder)
    refuse_the_owner(verifier, doorway)
    press(doorway, stranger)
    owners, strangers = sorted({entry.visit for entry in audit.latest(verifier.store, 9)})
    assert verifier.refused_visits() == [owners, strangers]
    assert "too unlike" in command("that-was", "owner", *store).err
    assert not verifier.people()[0].has_learned
    assert command("that-was", "owner", owners, "--json", *store).json == {"name": "owner", "visit": owners}
    assert verifier.people()[0].has_learned and not audit.tallies(verifier.store)
    for visit in (owners, 10**30):
        assert "no such refused visit" in command("that-was", "owner", visit, *store).err


def test_refused_voices_are_few_and_go_after_a_week_or_a_removal(verifier, monkeypatch):
    give_profile(verifier, "owner", "free")
    for visit in range(25):
        lessons.keep(verifier.store, visit, [lessons.Lesson("free", "a model", b"a refused voice")])
    assert verifier.refused_visits() == list(range(5, 25))
    with pytest.raises(UsageError, match="no free profile"):
        verifier.that_was("owner")
    now = time.time()
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda: now + 8 * 86400)
        assert not verifier.refused_visits()
    verifier.remove("owner")
    assert b"a refused voice" not in verifier.store.path.read_bytes()
