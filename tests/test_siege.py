"""What a month of guessing gets, and what it costs the owners."""

import pytest

from edge_spkr import Candidate, LockoutPolicy, Result
from edge_spkr.clock import Clock
from edge_spkr.core.delays import Delays
from edge_spkr.store.database import Store
from edge_spkr.store.lockout import Lockout

DAY, POLICY, OWNER = 86400, LockoutPolicy(), 7


def refused(likely=None):
    candidates = (Candidate(likely or "ann", 3.0 if likely else -5.0, 6.0),)
    return Result("reject", "other_voice", candidates=candidates, was_a_guess=True)


def accepted(name):
    return Result("accept", "match", name, candidates=(Candidate(name, 9.0, 6.0),), was_a_guess=True)


class Timed:
    def __init__(self, folder):
        self.now, self._store = 0.0, Store(folder)
        self._clock = Clock.private(lambda: self.now)

    def lockout(self, gate="lock", policy=None, **options):
        return Lockout(self._store, gate, policy, self._clock, **options)

    def visits(self, lockout, *results):
        for result in results:
            self.now += lockout.seconds_left() + 0.01
            assert lockout.count()
            self.now += 20
            lockout.settle(result)


@pytest.fixture
def timed(tmp_path):
    return Timed(tmp_path)


@pytest.mark.parametrize("arrivals_a_day", [0, 2, 8, 100])
@pytest.mark.parametrize("waits_for_the_owner", [False, True])
def test_a_month_of_guessing_has_under_a_tenth_of_a_chance(arrivals_a_day, waits_for_the_owner):
    delays, guesses, minutes_apart = Delays(), 0, 1440 // max(arrivals_a_day, 1)
    for minute in range(0, 30 * 1440, 2):
        is_due = minute % minutes_apart < 2
        while not delays.seconds_left and (is_due or not waits_for_the_owner):
            delays, guesses = delays.counted(POLICY).refused(POLICY, 0), guesses + 1
        if is_due and arrivals_a_day:
            delays = delays.served(POLICY, 31)
            by_voice = not delays.seconds_left
            delays = delays.counted(POLICY).opened(POLICY, OWNER) if by_voice else delays.forgiven(POLICY, OWNER)
        delays = delays.served(POLICY, 120 - 31 * (is_due and arrivals_a_day > 0))
    assert 40 < guesses <= 90 and 1 - 0.999**guesses < 0.1


def test_an_accept_forgives_its_owners_failures_and_nobody_elses(timed):
    lockout = timed.lockout()
    timed.visits(lockout, refused(), refused("bob"), accepted("ann"))
    assert lockout.failures == 2
    timed.visits(lockout, refused("ann"), refused(), refused("ann"), accepted("ann"))
    assert lockout.failures == 3
    timed.visits(lockout, refused("ann"))
    timed.now += 301  # whoever that was has gone
    timed.visits(lockout, accepted("ann"))
    assert lockout.failures == 4


def test_owners_who_always_need_three_visits_never_run_out(timed):
    lockout = timed.lockout()
    for _ in range(16):
        timed.visits(lockout, refused("ann"), refused("ann"), accepted("ann"))
    assert not (lockout.failures or lockout.is_besieged or lockout.seconds_left())


def test_a_code_ends_its_owners_delay_and_not_a_guessers(timed):
    lockout = timed.lockout()
    timed.visits(lockout, *[refused("ann")] * 5)
    lockout.forgive("bob")
    assert lockout.seconds_left() == 30
    lockout.forgive("ann")
    assert not lockout.seconds_left() and not lockout.failures


def test_changing_names_gains_nothing_within_a_wider_lockout(timed):
    whole = timed.lockout("all", LockoutPolicy(free_failures=100))
    for number in range(30):
        assert not whole.is_besieged
        timed.visits(timed.lockout(str(number), within=whole), refused())
    fresh = timed.lockout("another", within=whole)
    assert fresh.is_besieged and not fresh.count() and fresh.seconds_left() > 11 * 3600
