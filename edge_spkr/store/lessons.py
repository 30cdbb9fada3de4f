"""The voices of the latest refused visits, so that an admin can say whose one was. They are vectors, and no audio."""

from __future__ import annotations

import time
from typing import NamedTuple

from ..terms import Mode
from .database import Store

MOST_VISITS = 20
KEPT_SECONDS = 7 * 86400
_IS_RECENT = f"abs(at - ?1) < {KEPT_SECONDS}"


class Lesson(NamedTuple):
    mode: Mode
    model: str  # its identity
    data: bytes


def keep(store: Store, visit: int, lessons: list[Lesson]) -> None:
    with store.writing() as db:
        db.executemany("INSERT INTO lessons VALUES (?, ?, ?, ?, ?)", [(visit, time.time(), *each) for each in lessons])
        latest = f"SELECT DISTINCT visit FROM lessons ORDER BY visit DESC LIMIT {MOST_VISITS}"
        db.execute(f"DELETE FROM lessons WHERE NOT {_IS_RECENT} OR visit NOT IN ({latest})", (time.time(),))


def visits(store: Store) -> list[int]:
    """Those that can still be taught, oldest first."""
    sql = f"SELECT DISTINCT visit FROM lessons WHERE {_IS_RECENT} ORDER BY visit"
    return [row[0] for row in store.query(sql, time.time())]


def of_visit(store: Store, visit: int) -> list[Lesson]:
    if visit not in visits(store):
        return []
    return [Lesson(*row) for row in store.query("SELECT mode, model, data FROM lessons WHERE visit = ?", visit)]


def forget(store: Store, visit: int | None = None) -> None:
    """With no visit, all of them."""
    with store.writing() as db:
        db.execute("DELETE FROM lessons WHERE ?1 IS NULL OR visit = ?1", (visit,))
