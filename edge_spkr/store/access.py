"""Who is disabled, and when each guest may come.

A Pi has no clock of its own, and may wake up in the past. So the latest time that has been seen is kept for each guest,
and a clock that is behind it lets no guest in. A leap far ahead may be a glitch, so it is kept only once it has lasted.
"""

from __future__ import annotations

import time
from contextlib import suppress
from typing import NamedTuple

from .. import dates
from ..errors import StoreError, UsageError
from ..terms import Reason
from .database import Store, mark_changed

KEPT_OUT: set[Reason] = {"disabled", "not_yet", "expired", "outside_hours", "clock_behind"}
_SAVE_SECONDS = 600
_CLOCK_SLACK_SECONDS = 120  # NTP may set a clock back a little
_LEAP_SECONDS, _DOUBT_SECONDS = 30 * 86400, 86400
_READERS = {"start": dates.beginning, "until": dates.ending, "days": dates.checked_days, "hours": dates.checked_hours}


class Access(NamedTuple):
    disabled: bool = False
    until: float | None = None  # seconds since 1970
    start: float | None = None
    days: str | None = None
    hours: str | None = None
    latest_time: float | None = None
    doubted_time: float | None = None  # the first reading after a leap ahead

    @property
    def is_timed(self) -> bool:
        return any(limit is not None for limit in (self.until, self.start, self.days, self.hours))

    def refusal(self, now: float) -> Reason | None:
        if self.disabled:
            return "disabled"
        if not self.is_timed or self.latest_time is None:
            return None
        if self.until is not None and max(now, self.latest_time) >= self.until:
            return "expired"
        if now < self.latest_time - _CLOCK_SLACK_SECONDS:
            return "clock_behind"
        if self.start is not None and now < self.start:
            return "not_yet"
        return None if dates.is_within(self.days, self.hours, now) else "outside_hours"

    def having_seen(self, now: float) -> Access:
        """Unchanged if the time is not worth a write."""
        latest, doubted = self.latest_time, self.doubted_time
        end = float("inf") if self.until is None else self.until
        if not self.is_timed or latest is None or latest >= end:
            return self
        if now - latest > _LEAP_SECONDS:
            if doubted is None or not 0 <= now - doubted <= _LEAP_SECONDS:
                return self._replace(doubted_time=now)
            if now - doubted < _DOUBT_SECONDS:
                return self
        elif now < min(latest + _SAVE_SECONDS, end):
            return self._replace(doubted_time=None)
        return self._replace(latest_time=now, doubted_time=None)


def everyones(store: Store) -> dict[str, Access]:
    """Of those who have any limit."""
    rows = store.query(f"SELECT name, {', '.join(Access._fields)} FROM access")
    return {name: Access(bool(disabled), *others) for name, disabled, *others in rows}


def note_the_time(store: Store, limits: dict[str, Access]) -> dict[str, Access]:
    """Returns them as they then stand. What cannot be saved still holds until the program ends."""
    now = time.time()
    seen = {name: access.having_seen(now) for name, access in limits.items()}
    if seen != limits:
        with suppress(StoreError), store.writing() as db:
            for name, access in everyones(store).items():
                noted = access.having_seen(now)
                change = "UPDATE access SET latest_time = ?, doubted_time = ? WHERE name = ?"
                db.execute(change, (noted.latest_time, noted.doubted_time, name))
    return seen


def checked_limits(**given: dates.Until | None) -> dict[str, object]:
    """Any of `start`, `until`, `days` and `hours`, as they are stored. None removes one."""
    if unknown := given.keys() - _READERS.keys():
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    return {key: None if value is None else _READERS[key](value) for key, value in given.items()}  # type: ignore[arg-type]


def _change(store: Store, name: str, values: dict[str, object]) -> None:
    with store.writing() as db:
        db.execute("INSERT OR IGNORE INTO access (name) VALUES (?)", (name,))
        assignments = ", ".join(f"{column} = :{column}" for column in values)
        db.execute(f"UPDATE access SET {assignments} WHERE name = :name", {**values, "name": name})
        if store.query("SELECT 1 FROM access WHERE name = ? AND start >= until", name):
            raise UsageError("a guest's start must be before their end")
        is_unlimited = "NOT disabled AND coalesce(until, start, days, hours) IS NULL"
        db.execute(f"DELETE FROM access WHERE ({is_unlimited}) OR name NOT IN (SELECT name FROM profiles)")
        mark_changed(db)


def set_disabled(store: Store, name: str, disabled: bool) -> None:
    _change(store, name, {"disabled": disabled})


def set_limits(store: Store, name: str, limits: dict[str, object]) -> None:
    """Those from `checked_limits`; the others stay. Whoever sets one vouches for the clock."""
    if limits:
        _change(store, name, {**limits, "latest_time": time.time(), "doubted_time": None})
