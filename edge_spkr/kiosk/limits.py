"""The kiosk's lockouts: one for each name, one for tap-and-speak, and the month's guesses, which all of them share."""

from __future__ import annotations

from ..clock import Clock
from ..core.delays import LockoutPolicy
from ..store.database import Store
from ..store.lockout import Lockout

GATE = "kiosk"
_ANY_NUMBER = 1_000_000
# One troublemaker must not close tap-and-speak for over two minutes.
_NAMELESS_POLICY = LockoutPolicy(guesses_a_day=720, guesses_a_month=_ANY_NUMBER)
_NAMED_POLICY = LockoutPolicy(guesses_a_month=_ANY_NUMBER)


class _Nameless(Lockout):
    def __init__(self, store: Store, clock: Clock | None, month: Lockout) -> None:
        super().__init__(store, GATE, _NAMELESS_POLICY, clock, within=month)
        self._month = month

    def clear(self) -> None:
        """The admin's one button for all that is nobody's own."""
        super().clear()
        self._month.clear()


class Lockouts:
    def __init__(self, store: Store, guesses_a_month: int, clock: Clock | None) -> None:
        self._store, self._clock = store, clock
        without_delays = LockoutPolicy(100, 1, 86400, guesses_a_month)
        self._month = Lockout(store, f"{GATE}:month", without_delays, clock)
        self.nameless = _Nameless(store, clock, self._month)

    def of_name(self, gate: str, with_month: bool = True) -> Lockout:
        return Lockout(self._store, gate, _NAMED_POLICY, self._clock, within=self._month if with_month else None)
