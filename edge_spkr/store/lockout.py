"""Growing delays after failures, kept in the store. The lock and the kiosk share it.

The store holds the seconds still to wait, not a time of day, and only the monotonic clock counts them down. So a
restart or a power cut can lengthen a delay a little, and nothing done to the calendar clock can shorten it.
"""

from __future__ import annotations

import time
from collections.abc import Callable

from .database import Store

FREE_FAILURES = 5
FIRST_DELAY_SECONDS = 30.0
LONGEST_DELAY_SECONDS = 3600.0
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
        self._seen: tuple[int, float] = (0, 0.0)
        self._seen_at = clock()
        self.seconds_left()

    def _read(self) -> tuple[int, float]:
        """Failures, and the seconds left now."""
        row = next(
            iter(self._store.query("SELECT failures, seconds_left FROM lockouts WHERE gate = ?", self._gate)), (0, 0.0)
        )
        if row != self._seen:
            self._seen, self._seen_at = row, self._clock()
        return row[0], max(row[1] - (self._clock() - self._seen_at), 0.0)

    def _write(self, failures: int, seconds_left: float) -> None:
        with self._store.writing() as db:
            db.execute("INSERT OR REPLACE INTO lockouts VALUES (?, ?, ?)", (self._gate, failures, seconds_left))
        self._seen, self._seen_at = (failures, seconds_left), self._clock()

    @property
    def failures(self) -> int:
        return self._read()[0]

    def seconds_left(self) -> float:
        """Asking now and then also saves the time served."""
        seconds = self._read()[1]
        if self._seen[1] - seconds > _SAVE_SECONDS or (self._seen[1] and not seconds):
            with self._store.writing():
                self._write(*self._read())
        return seconds

    def count_attempt(self) -> bool:
        """Records a failure before the attempt is scored. Returns False, and records nothing, during a delay."""
        with self._store.writing():
            failures, seconds = self._read()
            if not seconds:
                doublings = min(failures + 1 - FREE_FAILURES, 20)
                self._write(
                    failures + 1,
                    min(FIRST_DELAY_SECONDS * 2**doublings, self._longest_delay) if doublings >= 0 else 0.0,
                )
        return not seconds

    def refund(self) -> None:
        """For an attempt that proved to be no guess at all."""
        with self._store.writing():
            self._write(max(self._read()[0] - 1, 0), 0.0)

    def clear(self) -> None:
        self._write(0, 0.0)
