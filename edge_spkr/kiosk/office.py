"""What the admin does: enrolling, looking after people, and reading the log."""

from __future__ import annotations

import csv
import io
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from typing import Any

from ..audio.sources import Audio
from ..enrolment import Enrolment
from ..errors import EnrolmentRefused, UsageError
from ..evaluation.lists import as_name_cell, as_text_cell
from ..live.guide import gather_takes
from ..live.utterances import Listener
from ..results import Progress
from ..store import audit
from ..store.profiles import checked_name
from ..terms import Mode
from .desk import Desk
from .names import names_like
from .stage import Screen

SHOWN_ENTRIES = 200


class Office:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._verifier, self._stage = desk, desk.verifier, desk.stage
        self._held: tuple[str, Enrolment] | None = None  # by its job, until the admin answers a question about it

    def overview(self) -> dict[str, Any]:
        def delay(name: str | None) -> dict[str, float]:
            lockout = self._desk.lockout(name)
            return {"failures": lockout.failures, "wait_seconds": lockout.seconds_left()}

        often_refused = {tally.name for tally in audit.tallies(self._verifier.store) if tally.needs_help}
        people = [
            {**asdict(each), **delay(each.name), "needs_help": each.name in often_refused}
            for each in self._verifier.people()
        ]
        entries = [
            {**asdict(entry), "explanation": entry.explanation}
            for entry in audit.latest(self._verifier.store, SHOWN_ENTRIES)
        ]
        return {"people": people, "shared": delay(None), "log": entries}

    def log_as_csv(self) -> str:
        figures = ("score", "threshold", "word_score", "word_threshold", "latency_ms", "wait_seconds")
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(["when", "where", "name", "likely", "verdict", "reason", "explanation", *figures])
        for entry in audit.latest(self._verifier.store, audit.MOST_ENTRIES):
            when = datetime.fromtimestamp(entry.at).astimezone().isoformat(" ", "seconds")
            names, texts = (entry.name or "", entry.likely or ""), (entry.verdict, entry.reason, entry.explanation)
            numbers = ["" if (figure := getattr(entry, each)) is None else round(figure, 2) for each in figures]
            writer.writerow([when, entry.gate, *map(as_name_cell, names), *map(as_text_cell, texts), *numbers])
        return text.getvalue()

    def enrol(self, name: str, mode: Mode, consent: str, until: str | None) -> Screen:
        if alike := names_like(checked_name(name), [person.name for person in self._verifier.people()]):
            raise UsageError(f"{alike[0]} is already enrolled. Add takes to them, or choose another name.")
        agreed = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC: {consent}"
        enrolment = self._verifier.enrolment(" ".join(name.split()), mode=mode, consent=agreed, until=until)
        return self._stage.start(partial(self._gather, enrolment, True))

    def add_takes(self, name: str) -> Screen:
        return self._stage.start(partial(self._gather, self._verifier.enrolment(name, add=True), False))

    def _gather(self, enrolment: Enrolment, is_new: bool, listener: Listener) -> Screen:
        def ask(progress: Progress) -> None:
            self._stage.show(
                Screen(
                    "listening",
                    progress.request,
                    progress.advice,
                    progress.digit or "",
                    progress.percent,
                    progress.count,
                )
            )

        self.forget_held()
        try:
            takes = gather_takes(enrolment, listener, ask)
            if is_new and (twin := self._verifier.sounds_like(Audio.joined(takes))):
                self._held = self._stage.job, enrolment
                return Screen(
                    "retry",
                    "Not enrolled yet",
                    question=f"This voice seems to be enrolled already, as {twin}. Enrol it again, as "
                    f"{enrolment.name}?",
                )
            enrolment.finish()
        except EnrolmentRefused as refusal:
            return Screen("retry", "Nothing was saved", str(refusal))
        return Screen(
            "accept", f"{enrolment.name} is enrolled" if is_new else f"The takes were added to {enrolment.name}"
        )

    def settle_duplicate(self, job: str, keep: bool) -> None:
        held, self._held = self._held, None
        if keep and not (held and held[0] == job):
            raise UsageError("That enrolment is no longer waiting. Start it again.")
        if keep and held:
            held[1].finish()

    def forget_held(self) -> None:
        self._held = None
