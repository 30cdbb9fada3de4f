"""Growing delays after failures, kept in the store.

The store holds lengths of time and no date, and only the time since boot counts them down. So a power cut can lengthen
a delay a little, and nothing done to the calendar clock can shorten it.
"""

from __future__ import annotations

import zlib

from ..clock import Clock, boot_clock
from ..core.delays import Delays, LockoutPolicy
from ..results import Result
from .database import Store

_SAVE_WAITING_SECONDS, _SAVE_FADING_SECONDS = 30, 600  # the most that a power cut loses of the time served
_PERSON, _UNKNOWN = "person:", "unknown:"
_MOST_UNKNOWN = 500


class Lockout:
    """Limits guesses, as the lock does. `Verifier.lockout` makes it. Threads and programs that use one key share it.

    Count before you listen, so that no crash can undo it, and settle afterwards.

    Example:
        >>> lockout = verifier.lockout("ann")
        >>> if lockout.count():
        ...     lockout.settle(verifier.verify("ann", "attempt.wav"))
        >>> lockout.seconds_left()
        0.0
    """

    def __init__(
        self, store: Store, gate: str, policy: LockoutPolicy | None = None, clock: Clock | None = None
    ) -> None:
        self._store, self._gate, self._policy, self._clock = (
            store,
            gate,
            policy or LockoutPolicy(),
            clock or boot_clock(),
        )

    def _read(self) -> tuple[Delays, bool]:
        """And whether the time served is worth saving."""
        columns = "failures, seconds_left, seconds_faded, seconds_for_prompts, epoch, saved_at"
        for *fields, epoch, saved_at in self._store.query(f"SELECT {columns} FROM lockouts WHERE gate = ?", self._gate):
            stored, seconds = Delays(*fields), self._clock.since(epoch, saved_at)
            now = stored.served(self._policy, seconds)
            is_worth = seconds > (_SAVE_WAITING_SECONDS if stored.seconds_left else _SAVE_FADING_SECONDS)
            return now, is_worth or bool(stored.seconds_left and not now.seconds_left)
        return Delays(), False

    def _write(self, delays: Delays) -> None:
        with self._store.writing() as db:
            forget(self._store, self._gate)
            if delays.failures or delays.seconds_left or delays.seconds_for_prompts:
                row = self._gate, *delays, self._clock.epoch, self._clock.read()
                db.execute("INSERT INTO lockouts VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            recent = "SELECT rowid FROM lockouts WHERE gate GLOB ?1 ORDER BY rowid DESC LIMIT ?2"
            db.execute(
                f"DELETE FROM lockouts WHERE gate GLOB ?1 AND rowid NOT IN ({recent})", (f"{_UNKNOWN}*", _MOST_UNKNOWN)
            )

    @property
    def failures(self) -> int:
        """Those that have not yet faded."""
        return self._read()[0].failures

    def seconds_left(self) -> float:
        """Returns the delay that is still to be served."""
        delays, is_worth_saving = self._read()
        if is_worth_saving:
            with self._store.writing():
                self._write(self._read()[0])
        return delays.seconds_left

    def count(self) -> bool:
        """Records a failure, before an attempt or a visit. Returns False, and records nothing, during a delay."""
        with self._store.writing():
            now = self._read()[0]
            if not now.seconds_left:
                self._write(now.counted(self._policy))
        return not now.seconds_left

    def settle(self, *results: Result, prompts: int = 0) -> None:
        """Clears the count after an accept, and takes the last one back if none of the results was a guess.

        Args:
            prompts: How many were shown. After ten in a row that brought no guess, there is one a minute.
        """
        if any(results):
            self.clear()
        elif not any(result.was_a_guess for result in results):
            with self._store.writing():
                self._write(self._read()[0].refunded(prompts))

    def clear(self) -> None:
        """Forgets every failure, and ends any delay."""
        self._write(Delays())


def personal_gate(name: str) -> str:
    """The lockout for attempts that claim this name."""
    return _PERSON + name


def unknown_gate(name: str) -> str:
    """A name that nobody has is delayed like any other, or the delays would tell which names exist."""
    return _UNKNOWN + f"{zlib.crc32(name.encode()):08x}"


def forget(store: Store, gate: str) -> None:
    with store.writing() as db:
        db.execute("DELETE FROM lockouts WHERE gate = ?", (gate,))
