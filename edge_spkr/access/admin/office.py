"""What the admin does: enrolling, looking after people, and reading the log."""

from __future__ import annotations

import csv
import io
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

from ...dates import beginning, ending, shown
from ...errors import UsageError
from ...evaluation.lists import as_name_cell, as_text_cell
from ...store import audit
from ...store.profiles import checked_name
from ...store.roster import Person
from .names import names_like
from .site import Plan, Site

SHOWN_ENTRIES = 200


def _limits(person: Person) -> dict[str, str | None]:
    """As text, by the device's time zone, which need not be the browser's."""
    return {
        "start": None if person.start is None else shown(person.start),
        "until": None if person.until is None else shown(person.until - 1),
    }


class Office:
    def __init__(self, site: Site) -> None:
        self._site, self._verifier = site, site.verifier

    def _delay(self, name: str | None) -> dict[str, float]:
        if not (lockout := self._site.lockout(name)):
            return {}
        return {"failures": lockout.failures, "wait_seconds": lockout.seconds_left(), "besieged": lockout.is_besieged}

    def overview(self) -> dict[str, Any]:
        store = self._verifier.store
        often_refused = {tally.name for tally in audit.tallies(store) if tally.needs_help}
        people = [
            {**asdict(each), **_limits(each), **self._delay(each.name), "needs_help": each.name in often_refused}
            for each in self._verifier.people()
        ]
        teachable, entries = set(self._verifier.refused_visits()), []
        for entry in reversed(audit.latest(store, SHOWN_ENTRIES)):
            can_teach = entry.visit in teachable and entry.verdict in ("reject", "retry")
            entries.append({**asdict(entry), "explanation": entry.explanation, "can_teach": can_teach})
            if can_teach:
                teachable -= {entry.visit}  # it is offered once, beside the visit's last try
        return {"people": people, "shared": self._delay(None), "armed": self._site.armed(), "log": entries}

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

    def clear_lockout(self, name: str | None) -> None:
        if lockout := self._site.lockout(name):
            lockout.clear()

    def enrol(self, plan: Plan) -> dict[str, Any]:
        if plan.mode not in self._site.modes:
            raise UsageError(f"This {self._site.kind} does not use {plan.mode} mode.")
        if plan.start and plan.until and beginning(plan.start) >= ending(plan.until):
            raise UsageError("The first day is after the last.")
        if plan.add:
            return self._site.enrol(plan)
        if not (consent := (plan.consent or "").strip()):
            raise UsageError("Enrolment needs the person's consent.")
        plan = replace(plan, consent=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC: {consent}")
        if plan.overwrite:
            return self._site.enrol(plan)
        if alike := names_like(checked_name(plan.name), [person.name for person in self._verifier.people()]):
            raise UsageError(f"{alike[0]} is already enrolled. Use their buttons, or choose another name.")
        return self._site.enrol(replace(plan, name=" ".join(plan.name.split())))
