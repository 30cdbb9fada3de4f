"""The bounded log of attempts and faults. It holds no audio."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace

from ..core.delays import LIKELY_SCORE
from ..core.header import LOWEST_SCORE
from ..errors import StoreError
from ..results import Result
from ..wording import ADVICE, duration
from .database import Store

MOST_ENTRIES = 10_000
RECENT_VISITS = 10  # of one person, by which they are judged to need help
_EXPLANATIONS: dict[str, str] = {reason: advice.split(". ")[0].rstrip(".") + "." for reason, advice in ADVICE.items()}
_EXPLANATIONS |= {
    "match": "The voice matches.",
    "wrong_pin": "A wrong admin PIN.",
    "code": "Opened by their code.",
    "wrong_code": "A wrong code.",
    "inside_button": "Opened by the inside button.",
    "local_command": "Opened by a command on the device.",
}
_DELAYS = {
    "too_many_failures": "Too many failures",
    "siege": "Someone may be guessing, so voice entry is stopped",
    "unanswered_prompts": "Too many unanswered prompts",
    "wrong_codes": "Too many wrong codes",
}


def likeliest(results: Iterable[Result], claimed: str | None = None) -> str | None:
    """Whom these tries sounded like, if anyone."""
    best, best_score = None, LIKELY_SCORE
    for result in results:
        name, score = claimed, result.score
        if result.candidates:
            name, score = result.candidates[0].name, result.candidates[0].score
        if score > best_score:
            best, best_score = name, score
    return best


@dataclass(frozen=True)
class Entry:
    at: float  # seconds since 1970
    gate: str  # "lock" or "kiosk"
    name: str | None
    verdict: str  # or "fault", "locked_out", "notice", or "opened" for a way in other than the voice
    reason: str
    score: float | None = None
    threshold: float | None = None
    latency_ms: float | None = None
    word_score: float | None = None
    word_threshold: float | None = None
    likely: str | None = None  # whose voice a refused one most likely was
    wait_seconds: float | None = None  # of a lockout
    visit: int | None = None  # the same for the tries of one visit

    @classmethod
    def of(cls, gate: str, result: Result, claimed: str | None = None) -> Entry:
        def figures(score: float | None, threshold: float | None) -> tuple[float | None, float | None]:
            return (None, None) if score is None or score <= LOWEST_SCORE else (score, threshold)

        return cls(
            time.time(),
            gate,
            result.name or claimed,
            result.verdict,
            result.reason,
            *figures(result.score, result.threshold),
            result.latency_ms,
            *figures(result.word_score, result.word_threshold),
            None if result else likeliest([result], claimed),
        )

    @classmethod
    def note(cls, gate: str, verdict: str, reason: str) -> Entry:
        return cls(time.time(), gate, None, verdict, reason)

    @classmethod
    def lockout(cls, gate: str, name: str | None, seconds: float, reason: str = "too_many_failures") -> Entry:
        return cls(time.time(), gate, name, "locked_out", reason, wait_seconds=round(seconds))

    @property
    def explanation(self) -> str:
        if self.wait_seconds is not None:
            return f"{_DELAYS[self.reason]}: a wait of {duration(self.wait_seconds)}."
        return _EXPLANATIONS.get(self.reason, self.reason)

    def as_event(self) -> dict[str, object]:
        """For other programs: a name only with an accept, and no score."""
        return {
            "at": self.at,
            "verdict": self.verdict,
            "reason": self.reason,
            "name": self.name if self.verdict == "accept" else None,
        }


_COLUMNS = ", ".join(field.name for field in fields(Entry))


def append_visit(store: Store, tries: Sequence[Entry]) -> int:
    """Returns the visit's number."""
    with store.writing():
        number = store.query("SELECT coalesce(max(id), 0) + 1 FROM log")[0][0]
        for entry in tries:
            append(store, replace(entry, visit=number))
    return number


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
        db.execute(
            "UPDATE log SET reason = replace(reason, ?, 'someone') WHERE verdict IN ('fault', 'notice')", (repr(name),)
        )


def latest(store: Store, count: int) -> list[Entry]:
    """Oldest first."""
    rows = store.query(f"SELECT {_COLUMNS} FROM log ORDER BY id DESC LIMIT ?", count)
    return [Entry(*row) for row in reversed(rows)]


def vouch(store: Store, visit: int, name: str) -> None:
    with store.writing() as db:
        db.execute("UPDATE log SET likely = ? WHERE visit = ?", (name, visit))


@dataclass(frozen=True)
class Tally:
    """One person's latest visits by voice, since they last enrolled or added takes."""

    name: str
    accepted: int
    refused: int  # that were likely theirs

    @property
    def needs_help(self) -> bool:
        return self.refused >= 3 and self.refused >= self.accepted


def tallies(store: Store) -> list[Tally]:
    """The most refused first."""
    tries = """
        SELECT coalesce(visit, -id) AS number, CASE verdict WHEN 'accept' THEN name ELSE likely END AS who, id, verdict
        FROM log WHERE verdict IN ('accept', 'reject', 'retry') AND score IS NOT NULL
    """
    visits = f"""
        SELECT who, max(verdict = 'accept') AS opened, row_number() OVER (PARTITION BY who ORDER BY max(id) DESC) AS age
        FROM ({tries}) JOIN (SELECT name, max(logged_before) AS helped FROM profiles GROUP BY name)
        ON name = who AND id > helped GROUP BY who, number
    """
    counts = "SELECT who, sum(opened), sum(NOT opened) AS refused"
    rows = store.query(
        f"{counts} FROM ({visits}) WHERE age <= ? GROUP BY who ORDER BY refused DESC, who", RECENT_VISITS
    )
    return [Tally(*row) for row in rows]
