"""Who is disabled, and whose time as a guest ends when.

A Pi has no clock of its own, and may wake up in the past. So the latest time that has been seen is kept for each guest,
and a clock that is behind it lets no guest in.
"""

from __future__ import annotations

import time
from typing import NamedTuple

from ..errors import StoreError
from ..terms import Reason
from .database import Store, mark_changed

_SAVE_SECONDS = 600
_CLOCK_SLACK_SECONDS = 120  # NTP may set a clock back a little


class Access(NamedTuple):
    disabled: bool = False
    until: float | None = None  # seconds since 1970
    refusal: Reason | None = None


def has_any(store: Store) -> bool:
    return bool(store.query("SELECT 1 FROM access LIMIT 1"))


def everyones(store: Store) -> dict[str, Access]:
    """Of those who have any limit. Asking also notes the time."""
    now, found = time.time(), {}
    for name, disabled, until, latest in store.query("SELECT name, disabled, until, latest_time FROM access"):
        refusal: Reason | None = None
        if until is not None:
            refusal = (
                "expired"
                if max(now, latest) >= until
                else "clock_behind"
                if now < latest - _CLOCK_SLACK_SECONDS
                else None
            )
            if latest < until and now >= min(latest + _SAVE_SECONDS, until):
                try:
                    with store.writing() as db:
                        db.execute(
                            "UPDATE access SET latest_time = max(latest_time, ?) WHERE name = ? AND until = ?",
                            (now, name, until),
                        )
                except StoreError:
                    refusal = refusal or "clock_behind"
        found[name] = Access(bool(disabled), until, "disabled" if disabled else refusal)
    return found


def _change(store: Store, name: str, assignments: str, *values: object) -> None:
    with store.writing() as db:
        db.execute("INSERT OR IGNORE INTO access (name) VALUES (?)", (name,))
        db.execute(f"UPDATE access SET {assignments} WHERE name = ?", (*values, name))
        db.execute(
            "DELETE FROM access WHERE (NOT disabled AND until IS NULL) OR name NOT IN (SELECT name FROM profiles)"
        )
        mark_changed(db)


def set_disabled(store: Store, name: str, disabled: bool) -> None:
    _change(store, name, "disabled = ?", disabled)


def set_until(store: Store, name: str, until: float | None) -> None:
    _change(store, name, "until = ?, latest_time = ?", until, time.time())
