"""Growing delays after failures, kept in the store.

The store holds lengths of time and no date, and only the time since boot counts them down. So a power cut can lengthen
a delay a little, and nothing done to the calendar clock can shorten it.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable

from ..clock import Clock, boot_clock
from ..core.delays import Delays, LockoutPolicy
from ..results import Result
from .audit import likeliest
from .database import Store

_SAVE_WAITING_SECONDS, _SAVE_FADING_SECONDS = 30, 600  # the most that a power cut loses of the time served
_PERSON, _UNKNOWN = "person:", "unknown:"
_MOST_UNKNOWN = 500
_COLUMNS = ", ".join([*Delays._fields, "epoch", "saved_at"])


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
        self,
        store: Store,
        gate: str,
        policy: LockoutPolicy | None = None,
        clock: Clock | None = None,
        *,
        within: Lockout | None = None,  # a wider one, which counts all that this one does, and whose delays hold here
    ) -> None:
        self._store, self._gate = store, gate
        self._policy, self._clock = policy or LockoutPolicy(), clock or boot_clock()
        self._all: list[Lockout] = [self, *within._all] if within else [self]

    def _read(self) -> tuple[Delays, bool]:
        """And whether the time served is worth saving."""
        for *fields, epoch, saved_at in self._store.query(
            f"SELECT {_COLUMNS} FROM lockouts WHERE gate = ?", self._gate
        ):
            stored, seconds = Delays(*fields), self._clock.since(epoch, saved_at)
            now = stored.served(self._policy, seconds)
            is_short_wait = stored.seconds_left and not stored.is_besieged(self._policy)
            is_worth = seconds > (_SAVE_WAITING_SECONDS if is_short_wait else _SAVE_FADING_SECONDS)
            return now, is_worth or bool(stored.seconds_left and not now.seconds_left)
        return Delays(), False

    def _write(self, delays: Delays) -> None:
        with self._store.writing() as db:
            forget(self._store, self._gate)
            if delays.failures or delays.guesses or delays.seconds_left or delays.seconds_for_prompts:
                row = self._gate, *delays, self._clock.epoch, self._clock.read()
                db.execute(f"INSERT INTO lockouts (gate, {_COLUMNS}) VALUES ({', '.join('?' * len(row))})", row)
            recent = "SELECT rowid FROM lockouts WHERE gate GLOB ?1 ORDER BY rowid DESC LIMIT ?2"
            db.execute(
                f"DELETE FROM lockouts WHERE gate GLOB ?1 AND rowid NOT IN ({recent})", (f"{_UNKNOWN}*", _MOST_UNKNOWN)
            )

    def _change(self, change: Callable[[Delays, LockoutPolicy], Delays]) -> None:
        with self._store.writing():
            for each in self._all:
                each._write(change(each._read()[0], each._policy))

    @property
    def failures(self) -> int:
        """Those that have not yet faded."""
        return self._read()[0].failures

    @property
    def is_besieged(self) -> bool:
        """Whether the wait is for the month's guesses, and so is hours long."""
        return any(each._read()[0].is_besieged(each._policy) for each in self._all)

    def seconds_left(self) -> float:
        """Returns the delay that is still to be served."""
        readings = [each._read() for each in self._all]
        if any(is_worth_saving for _, is_worth_saving in readings):
            self._change(lambda delays, policy: delays)
        return max(delays.seconds_left for delays, _ in readings)

    def count(self) -> bool:
        """Records a failure, before an attempt or a visit. Returns False, and records nothing, during a delay."""
        with self._store.writing():
            if any(each._read()[0].seconds_left for each in self._all):
                return False
            self._change(Delays.counted)
        return True

    def settle(self, *results: Result, prompts: int = 0, claimed: str | None = None) -> None:
        """Ends what `count` began. The count stands only if one of the results was a guess, and none an accept.

        An accept also forgives the failures of the last five minutes that sounded like that person, and no others.

        Args:
            prompts: How many were shown. After ten in a row that brought no guess, there is one a minute.
            claimed: Whom verifications were for, if this lockout serves more than one person.
        """
        if not any(result.candidates for result in results):
            claimed = claimed or self._gate
        if accepted := next(filter(None, results), None):
            self._change(lambda delays, policy: delays.opened(policy, _voice(claimed or accepted.name)))
        elif any(result.was_a_guess for result in results):
            self._change(lambda delays, policy: delays.refused(policy, _voice(likeliest(results, claimed))))
        else:
            self._change(lambda delays, policy: delays.refunded(prompts))

    def forgive(self, name: str) -> None:
        """Forgives what an accept of this person would, for when they have got in another way."""
        self._change(lambda delays, policy: delays.forgiven(policy, _voice(name)))

    def clear(self) -> None:
        """Forgets every failure, a guesser's too, and ends any delay."""
        self._write(Delays())


def _voice(name: str | None) -> int:
    return 0 if name is None else zlib.crc32(name.encode()) or 1


def personal_gate(name: str) -> str:
    """The lockout for attempts that claim this name."""
    return _PERSON + name


def code_gate(number: int) -> str:
    """The lockout for codes that are typed after this number."""
    return f"code:{number}"


def unknown_gate(name: str) -> str:
    """A name that nobody has is delayed like any other, or the delays would tell which names exist."""
    return _UNKNOWN + f"{zlib.crc32(name.encode()):08x}"


def forget(store: Store, gate: str) -> None:
    with store.writing() as db:
        db.execute("DELETE FROM lockouts WHERE gate = ?", (gate,))


def forget_codes(store: Store) -> None:
    with store.writing() as db:
        db.execute("DELETE FROM lockouts WHERE gate GLOB 'code:*'")
