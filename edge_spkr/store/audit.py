"""The bounded log of attempts and faults. It holds no audio."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

from ..core.header import LOWEST_SCORE
from ..errors import StoreError
from ..results import Result
from ..wording import ADVICE, duration
from .database import Store

MOST_ENTRIES = 10_000
LIKELY_SCORE = 1.0  # a log-likelihood ratio
_EXPLANATIONS: dict[str, str] = {reason: advice.split(". ")[0].rstrip(".") + "." for reason, advice in ADVICE.items()}
_EXPLANATIONS |= {"match": "The voice matches.", "wrong_pin": "A wrong admin PIN."}
_COLUMNS = (
    "at, gate, name, verdict, reason, score, threshold, latency_ms, word_score, word_threshold, likely, wait_seconds"
)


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
    word_score: float | None = None
    word_threshold: float | None = None
    likely: str | None = None  # whose voice a refused one most likely was
    wait_seconds: float | None = None  # of a lockout

    @classmethod
    def of(cls, gate: str, result: Result, claimed: str | None = None) -> Entry:
        def figures(score: float | None, threshold: float | None) -> tuple[float | None, float | None]:
            return (None, None) if score is None or score <= LOWEST_SCORE else (score, threshold)

        best = result.candidates[0].name if result.candidates else claimed
        best_score = result.candidates[0].score if result.candidates else result.score
        return cls(
            time.time(),
            gate,
            result.name or claimed,
            result.verdict,
            result.reason,
            *figures(result.score, result.threshold),
            result.latency_ms,
            *figures(result.word_score, result.word_threshold),
            best if not result and best_score > LIKELY_SCORE else None,
        )

    @classmethod
    def note(cls, gate: str, verdict: str, reason: str) -> Entry:
        return cls(time.time(), gate, None, verdict, reason)

    @classmethod
    def lockout(cls, gate: str, name: str | None, seconds: float) -> Entry:
        return cls(time.time(), gate, name, "locked_out", "too_many_failures", wait_seconds=round(seconds))

    @property
    def explanation(self) -> str:
        if self.wait_seconds is not None:
            return f"Too many failures: a wait of {duration(self.wait_seconds)}."
        return _EXPLANATIONS.get(self.reason, self.reason)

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
        values = [
            f"(SELECT name FROM profiles WHERE name = :{column})" if column in ("name", "likely") else f":{column}"
            for column in _COLUMNS.split(", ")
        ]
        added = db.execute(f"INSERT INTO log ({_COLUMNS}) VALUES ({', '.join(values)})", vars(entry))
        db.execute("DELETE FROM log WHERE id <= ? - ?", (added.lastrowid, MOST_ENTRIES))


def record(store: Store, entry: Entry, publish: Callable[[Entry], object] = lambda entry: None) -> None:
    """A log that cannot be written does not undo a verdict."""
    try:
        publish(entry)
    finally:
        try:
            append(store, entry)
        except StoreError as error:
            import logging  # it would be a tenth of the package's start-up

            logging.getLogger(__name__).warning("cannot write the log: %s", error)


def forget(store: Store, name: str) -> None:
    with store.writing() as db:
        for column in ("name", "likely"):
            db.execute(f"UPDATE log SET {column} = NULL WHERE {column} = ?", (name,))
        db.execute("UPDATE log SET reason = replace(reason, ?, 'someone') WHERE verdict = 'fault'", (repr(name),))


def latest(store: Store, count: int) -> list[Entry]:
    """Oldest first."""
    rows = store.query(f"SELECT {_COLUMNS} FROM log ORDER BY id DESC LIMIT ?", count)
    return [Entry(*row) for row in reversed(rows)]


@dataclass(frozen=True)
class Tally:
    """One person's tries in the whole log."""

    name: str
    accepted: int
    refused: int  # that were likely theirs

    @property
    def needs_help(self) -> bool:
        return self.refused >= 5 and self.refused > self.accepted


def tallies(store: Store) -> list[Tally]:
    """The most refused first."""
    whose = "CASE verdict WHEN 'accept' THEN name ELSE likely END"
    counts = "sum(verdict = 'accept'), sum(verdict != 'accept') AS refused"
    rows = store.query(
        f"SELECT {whose} AS who, {counts} FROM log WHERE who IS NOT NULL GROUP BY who ORDER BY refused DESC, who"
    )
    return [Tally(*row) for row in rows]
