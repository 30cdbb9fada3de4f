"""A profile in each mode, and a guest's limits."""

import time
from datetime import datetime

import pytest

from edge_spkr import UsageError, dates
from edge_spkr.audio.demo_clips import DIGIT_TAKES, OWNER_TAKES
from edge_spkr.store import audit
from support.doors import give_profile
from support.speech import RATE, synthetic, synthetic_digits

DAY = 86400


@pytest.fixture
def in_zone(monkeypatch):
    def set_zone(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    yield set_zone
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def bob(verifier):
    for mode in ("free", "challenge"):
        give_profile(verifier, "bob", mode)
    return verifier


def refusal_at(verifier, monkeypatch, moment):
    seconds = datetime.fromisoformat(moment).timestamp() if isinstance(moment, str) else moment
    monkeypatch.setattr(time, "time", lambda: seconds)
    return verifier.people()[0].refusal


def reasons(verifier):
    speaking = verifier.verify("bob", synthetic("owner-attempt"), sample_rate=RATE)
    return speaking.reason, verifier.verify("bob", synthetic_digits("40917"), sample_rate=RATE, prompt="40917").reason


def test_one_name_serves_the_door_and_the_assistant_and_is_disabled_and_removed_as_one(bob):
    assert [(person.name, person.modes) for person in bob.people()] == [("bob", ("challenge", "free"))]
    assert reasons(bob) == ("match", "match")
    bob.disable("bob")
    assert reasons(bob) == ("disabled", "disabled")
    bob.remove("bob")
    assert not bob.profiles()


def test_a_free_profile_does_not_weaken_a_passphrase(bob):
    give_profile(bob, "bob", "phrase")
    speech = synthetic("owner-attempt")
    assert not bob.verify("bob", speech, sample_rate=RATE) and not bob.identify(speech, sample_rate=RATE)
    assert bob.verify("bob", speech, sample_rate=RATE, mode="free") and len(bob.candidates(False)) == 1


def test_enrolling_one_mode_again_loses_nothing_else(verifier, command):
    store, texts = ("--store", verifier.store.folder), ",".join(DIGIT_TAKES.values())
    give_profile(verifier, "bob", "challenge")
    verifier.save(verifier.profile("bob"), consent="I agree", overwrite=True)
    verifier.set_limits("bob", until="2099-01-01", hours="0-24")
    verifier.set_code("bob", "482916")
    before = verifier.people()[0]
    assert command("enroll", "bob", *DIGIT_TAKES, "--text", texts, "--overwrite", *store).status == 0
    assert vars(verifier.people()[0]) | {"enrolled_at": before.enrolled_at} == vars(before)
    assert "already enrolled" in command("enroll", "bob", *OWNER_TAKES, *store).err
    assert "challenge mode too" in command("enroll", "bob", *OWNER_TAKES, "--mode", "free", *store).out
    assert "say which mode" in command("enroll", "bob", *OWNER_TAKES, "--overwrite", *store).err
    assert command("remove", "bob", "--mode", "free", *store).status == 0
    assert vars(verifier.people()[0]) | {"enrolled_at": before.enrolled_at} == vars(before)


def test_a_guest_has_a_start_weekdays_and_hours(bob, monkeypatch, command):
    limits = "--from", "2091-03-06", "--days", "Mon to Fri", "--hours", "22-06.30"
    assert "on mon,tue,wed,thu,fri at 22:00-06:30" in command("enable", "bob", *limits, "--store", bob.store.folder).out
    assert reasons(bob) == ("not_yet", "not_yet")
    for moment, refusal in {
        "2091-03-05 23:00": "not_yet",  # a Monday
        "2091-03-06 21:59": "outside_hours",
        "2091-03-06 22:00": None,
        "2091-03-10 06:29": None,  # Friday's night
        "2091-03-10 06:30": "outside_hours",
        "2091-03-10 23:00": "outside_hours",
        "2091-03-12 03:00": "outside_hours",  # Sunday's
        "2091-03-09 23:00": "clock_behind",
    }.items():
        assert refusal_at(bob, monkeypatch, moment) == refusal, moment


def test_a_clock_that_leaps_ahead_once_does_no_harm_and_one_that_stays_is_believed(bob, monkeypatch):
    now = time.time()
    bob.set_until("bob", datetime.fromtimestamp(now + 10 * DAY))
    for days, refusal in (
        (365, "expired"),
        (365.1, "expired"),
        (1, None),
        (60, "expired"),
        (62, "expired"),
        (2, "expired"),
    ):
        assert refusal_at(bob, monkeypatch, now + days * DAY) == refusal, days


def test_one_thing_at_a_time(bob, command):
    store = "--store", bob.store.folder
    bob.disable("bob")
    assert "cannot get in" in command("enable", "bob", "--until", "2099-01-01", *store).out
    assert bob.people()[0].disabled and bob.people()[0].until
    assert "one thing at a time" in command("enroll", "bob", "--undo", "--until", "2098-01-01", *store).err
    assert "before their end" in command("enable", "bob", "--from", "2099-06-01", *store).err
    assert bob.people()[0].start is None


@pytest.mark.parametrize("until", ["9999-12-31T23:59:59Z", "9999-12-31"])
def test_the_end_of_time_can_be_listed(bob, command, in_zone, until):
    in_zone("JST-9")
    bob.set_until("bob", until)
    assert "until 10000-01-01" in command("list", "--store", bob.store.folder).out


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2091-03-25 18.30", "2091-03-25 18:30"),
        ("2091-03-25 9:05", "2091-03-25 09:05"),
        ("2091-03-25T18:00+02:00", "2091-03-25 16:00"),
        ("2091-03-25T14:00-05:00", "2091-03-25 19:00"),
        ("2091-03-25 14:00:00.5-05:00", "2091-03-25 19:00"),
        ("2091-03-25", "2091-03-26 00:00"),
    ],
)
def test_a_time_is_read_as_meant(in_zone, typed, meant):
    in_zone("UTC0")
    assert dates.shown(dates.ending(typed)) == meant


@pytest.mark.parametrize(
    "limit",
    [
        *(
            {"until": f"2091-03-25{time}"}
            for time in (" 14:00-18:00", "T08:00-11:00", " 14-18", " 6pm", " 18.5", " 25:00")
        ),
        *({"days": days} for days in ("", "t", "weekly", "mon-", "mon-wed-fri")),
        *({"hours": hours} for hours in ("9-5", "9", "8-25", "08:00-08:00", "8:75-9", "9am-5pm")),
    ],
)
def test_a_limit_that_is_ambiguous_is_refused(bob, limit):
    with pytest.raises(UsageError):
        bob.set_limits("bob", **limit)


def test_often_refused_follows_recent_visits_and_ends_with_help(bob):
    def visits(count, verdict):
        who = {"name": "bob"} if verdict == "accept" else {"name": None, "likely": "bob"}
        for _ in range(count):
            tries = [audit.Entry(0, "lock", verdict=verdict, reason="", score=2.0, **who)] * 3
            audit.append_visit(bob.store, tries)
        return [tally.needs_help for tally in audit.tallies(bob.store)]

    assert [visits(2, "reject"), visits(20, "accept"), visits(5, "reject")] == [[False], [False], [True]]
    bob.save(bob.profile("bob"), overwrite=True)
    assert visits(1, "reject") == [False]
