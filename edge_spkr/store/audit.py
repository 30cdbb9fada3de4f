"""The bounded log of attempts and faults. It holds no audio."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from ..errors import StoreError
from ..results import Result
from .database import Store

MOST_ENTRIES = 10_000


@dataclass(frozen=True)
class Entry:
    at: float  # seconds since 1970
    gate: str  # "lock" or "kiosk"
    name: str | None
    verdict: str  # or "fault", "locked_out" or "notice"
    reason: str
    score: float | None = None
    threshold: float | None = None
    latency_ms: float | None = None

    @classmethod
    def of(cls, gate: str, result: Result, claimed: str | None = None) -> Entry:
        return cls(
            time.time(),
            gate,
            result.name or claimed,
            result.verdict,
            result.reason,
            result.score,
            result.threshold,
            result.latency_ms,
        )

    @classmethod
    def note(cls, gate: str, verdict: str, reason: str) -> Entry:
        return cls(time.time(), gate, None, verdict, reason)

    def as_event(self) -> dict[str, object]:
        """For other programs: a name only with an accept, and no score."""
        return {
            "at": self.at,
            "verdict": self.verdict,
            "reason": self.reason,
            "name": self.name if self.verdict == "accept" else None,
        }


def append(store: Store, entry: Entry) -> None:
    with store.writing() as db:
        # The person may have been removed since they spoke.
        name = "(SELECT name FROM profiles WHERE name = :name)"
        added = db.execute(
            f"INSERT INTO log VALUES (NULL, :at, :gate, {name}, :verdict, :reason, :score, :threshold, :latency_ms)",
            vars(entry),
        )
        db.execute("DELETE FROM log WHERE id <= ? - ?", (added.lastrowid, MOST_ENTRIES))


def record(store: Store, entry: Entry, publish: Callable[[Entry], None]) -> None:
    """A log that cannot be written does not undo a verdict."""
    publish(entry)
    try:
        append(store, entry)
    except StoreError as error:
        logging.getLogger(__name__).warning("cannot write the log: %s", error)


def forget(store: Store, name: str) -> None:
    with store.writing() as db:
        db.execute("UPDATE log SET name = NULL WHERE name = ?", (name,))
        db.execute("UPDATE log SET reason = replace(reason, ?, 'someone') WHERE verdict = 'fault'", (repr(name),))


def latest(store: Store, count: int) -> list[Entry]:
    """Oldest first."""
    rows = store.query(
        "SELECT at, gate, name, verdict, reason, score, threshold, latency_ms FROM log ORDER BY id DESC LIMIT ?", count
    )
    return [Entry(*row) for row in reversed(rows)]
