"""Growing delays after failures, kept in the store. The lock and the kiosk share it.

The store holds the seconds still to wait, not a time of day, and only the monotonic clock counts them down. So a
restart or a power cut can lengthen a delay a little, and nothing done to the calendar clock can shorten it.
"""

from __future__ import annotations

import time
from collections.abc import Callable

from ..core.delays import Delays
from ..core.header import LONGEST_DELAY_SECONDS
from .database import Store

_SAVE_SECONDS = 30.0


class Lockout:
    def __init__(
        self,
        store: Store,
        gate: str,
        longest_delay: float = LONGEST_DELAY_SECONDS,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._store, self._gate, self._longest_delay, self._clock = store, gate, longest_delay, clock
        self._seen, self._seen_at = Delays(), clock()
        self.seconds_left()

    def _read(self) -> Delays:
        rows = self._store.query("SELECT failures, seconds_left FROM lockouts WHERE gate = ?", self._gate)
        stored = Delays(*rows[0]) if rows else Delays()
        if stored != self._seen:
            self._seen, self._seen_at = stored, self._clock()
        return stored.served(self._clock() - self._seen_at)

    def _write(self, delays: Delays) -> None:
        with self._store.writing() as db:
            db.execute("INSERT OR REPLACE INTO lockouts VALUES (?, ?, ?)", (self._gate, *delays))
        self._seen, self._seen_at = delays, self._clock()

    @property
    def failures(self) -> int:
        return self._read().failures

    def seconds_left(self) -> float:
        """Asking now and then also saves the time served."""
        seconds, saved = self._read().seconds_left, self._seen.seconds_left
        if saved - seconds > _SAVE_SECONDS or (saved and not seconds):
            with self._store.writing():
                self._write(self._read())
        return seconds

    def count_attempt(self) -> bool:
        """Records a failure before the attempt is scored. Returns False, and records nothing, during a delay."""
        with self._store.writing():
            now = self._read()
            if not now.seconds_left:
                self._write(now.counted(self._longest_delay))
        return not now.seconds_left

    def refund(self) -> None:
        """For an attempt that proved to be no guess at all."""
        with self._store.writing():
            self._write(self._read().refunded())

    def clear(self) -> None:
        self._write(Delays())


def personal_gate(name: str) -> str:
    """The lockout for attempts that claim this name."""
    return f"person:{name}"


def forget(store: Store, gate: str) -> None:
    with store.writing() as db:
        db.execute("DELETE FROM lockouts WHERE gate = ?", (gate,))
