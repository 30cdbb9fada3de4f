"""What must hold for every input of a kind. The examples are seeded, so a failure repeats."""

import tempfile
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edge_spkr
from edge_spkr import Result, UsageError
from edge_spkr.clock import Clock
from edge_spkr.core.delays import Delays, LockoutPolicy
from edge_spkr.core.model import Profile
from edge_spkr.store import models, profiles
from edge_spkr.store.database import Store
from edge_spkr.store.lockout import Lockout
from edge_spkr.store.profiles import checked_name
from edge_spkr.store.roster import Roster
from support.speech import RATE, enrol_synthetic, synthetic, synthetic_digits

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    with edge_spkr.Verifier(tmp_path_factory.mktemp("store")) as verifier:
        for mode in ("free", "challenge"):
            enrol_synthetic(verifier, mode, mode)
        yield verifier


@seeded
@given(st.lists(st.integers(0, 4000), max_size=40), st.sampled_from([RATE, 14_001, 17_640]), st.booleans())
def test_no_result_depends_on_the_sizes_of_the_blocks(people, sizes, rate, is_challenge):
    name, prompt = ("challenge", "40917") if is_challenge else ("free", None)
    samples = synthetic_digits(prompt) if prompt else synthetic("owner-attempt")

    def results(blocks):
        attempt = people.stream(name, sample_rate=rate, prompt=prompt)
        for block in blocks:
            attempt.push(block)
        return attempt.core_results().tobytes()

    assert results(np.split(samples, np.cumsum(sizes, dtype=int))) == results([samples])


@seeded
@given(st.text(max_size=110) | st.text("a e\u0301\u00e9'\"%_;-", max_size=6))
def test_a_name_is_refused_or_kept_as_text(people, typed):
    try:
        name = checked_name(typed)
    except UsageError:
        assert not 0 < len(typed.strip()) <= 100 or not typed.isprintable()
        return
    assert checked_name(name) == checked_name(unicodedata.normalize("NFD", typed)) == name
    profile = people.profile("free")
    with tempfile.TemporaryDirectory() as folder:
        roster = Roster(Store(folder))
        with roster.store.writing():
            models.keep(roster.store, profile.model, pin=False)
            for each in (name, "bystander"):
                profiles.save(roster.store, Profile(profile.model, profile.data, each))
        assert {person.name for person in roster.people()} == {name, "bystander"}
        roster.remove(name)
        assert [person.name for person in roster.people()] == ["bystander"]


@seeded
@given(st.lists(st.sampled_from(["guess", "guess", "guess", "no guess", "restart"]) | st.integers(0, 150), max_size=40))
def test_no_sequence_gets_a_guess_in_before_its_delay_is_served(events):
    now, guesses, last_guess_at = 0, 0, 0
    with tempfile.TemporaryDirectory() as folder:
        for event in ["restart", *events]:
            if event == "restart":
                lockout = Lockout(Store(folder), "lock", clock=Clock.private(lambda: now))  # noqa: B023
            elif isinstance(event, int):
                now = min(now + event, 4000)  # before the first failure fades
            elif not lockout.count():
                assert guesses >= 5
            elif event == "no guess":
                lockout.settle(Result("retry", "no_speech"))
            else:
                assert guesses < 5 or now - last_guess_at >= 30 * 2 ** (guesses - 5)
                guesses, last_guess_at = guesses + 1, now
            assert lockout.failures == guesses


@settings(seeded, max_examples=8)
@given(st.lists(st.integers(0, 40_000), min_size=1, max_size=6))
def test_no_rhythm_of_rests_gives_a_guesser_over_twenty_visits_a_day(rests):
    delays, policy, now, visits = Delays(), LockoutPolicy(), 0, 0
    while now < 100 * 86400:
        wait = delays.seconds_left + rests[visits % len(rests)] * (visits % 7 == 0)
        delays, now, visits = delays.served(policy, wait).counted(policy), now + wait, visits + 1
    assert visits <= 20.2 * 100
