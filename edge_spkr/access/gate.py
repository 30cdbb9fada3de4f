"""One visit at a lock or a kiosk: count it, hear it, and afterwards log it and learn from it."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ..clock import Clock, boot_clock
from ..errors import EdgeSpkrError
from ..live.tries import Request, Try, hear_tries, outcome
from ..live.utterances import Listener, Utterance
from ..results import Result
from ..store import audit, lessons
from ..store.access import KEPT_OUT
from ..store.audit import Entry, likeliest
from ..store.lockout import Lockout
from ..terms import Mode
from ..verifier import Verifier
from ..visit import Visit
from .guesses import StandingPrompt, was_chatter

log = logging.getLogger(__name__)


class Cancelled(Exception):
    """Whoever began the visit has called it off."""


@dataclass(frozen=True)
class Arrival:
    name: str | None = None  # None to identify
    mode: Mode | None = None
    overheard: Utterance | None = None  # what began it, if nobody pressed or tapped anything: it may be mere chatter
    is_decoy: bool = False  # listen as for this name, and accept nobody

    @property
    def claimed(self) -> str | None:
        return None if self.is_decoy else self.name


@dataclass
class _Heard:
    visit: Visit
    results: list[Result] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)


class Gate:
    """Every visit is counted as a failure before it is heard, so that a power cut cannot undo it. It is taken back if
    no try was a guess: nobody spoke, or it was chatter. Nothing else is written until the visit is over, so that a slow
    disk holds up neither a prompt nor the relay.

    `publish` is told of each try at once, and `conclude` of how each visit ended."""

    def __init__(
        self,
        name: str,
        verifier: Verifier,
        publish: Callable[[Entry], object],
        learn: bool = True,
        *,
        conclude: Callable[[Entry], object] = lambda entry: None,
        clock: Clock | None = None,
    ) -> None:
        self._name, self._verifier, self._learns = name, verifier, learn
        self._publish, self._conclude = publish, conclude
        self._standing = StandingPrompt(clock or boot_clock())

    def visit(
        self,
        arrival: Arrival,
        lockout: Lockout,
        listener: Listener,
        ask: Callable[[Request], None],
        admit: Callable[[str], None] = lambda name: None,
    ) -> Result | None:
        """Returns None for chatter, and during a delay."""
        if not lockout.count():
            return None
        heard = _Heard(Visit(self._verifier.claims, arrival.name, arrival.mode, None, arrival.is_decoy))
        try:
            self._hear(arrival, heard, listener, ask, admit)
        except Exception:
            self._finish(arrival, heard, lockout)
            raise
        self._finish(arrival, heard, lockout)
        return outcome(heard.results) if heard.results else None

    def _hear(
        self,
        arrival: Arrival,
        heard: _Heard,
        listener: Listener,
        ask: Callable[[Request], None],
        admit: Callable[[str], None],
    ) -> None:
        def asking(request: Request) -> None:
            ask(request)
            heard.prompts.extend(filter(None, [request.digits]))

        is_challenge = arrival.mode == "challenge"
        standing = self._standing.digits() if is_challenge and arrival.overheard else None
        first_try = None if is_challenge else arrival.overheard
        for each in hear_tries(heard.visit, listener, is_challenge, asking, overheard=first_try, first_prompt=standing):
            result, speaker = each.result, arrival.claimed
            if result.accepted and result.name is not None:
                admit(result.name)
            elif arrival.name is None:
                result, speaker = self._with_those_kept_out(each, arrival.mode)
            if arrival.overheard and not (heard.results or result or speaker) and _was_chatter(each, arrival.mode):
                return
            self._standing.use_up()
            heard.results.append(result)
            if each.attempt or len(heard.results) == 1:
                self._note_try(heard, Entry.of(self._name, _of_nobody(result) if arrival.is_decoy else result, speaker))
            if speaker != arrival.claimed:
                return

    def _with_those_kept_out(self, refused: Try, mode: Mode | None) -> tuple[Result, str | None]:
        """They are tried apart and only after a refusal, so that they make the door no harder for anyone else."""
        result, claims = refused.result, self._verifier.claims
        if refused.utterance is None:
            return result, None
        if (found := claims.among_those_kept_out(refused.utterance.audio(), refused.digits, mode)) is None:
            return result, None
        ranked = sorted([*result.candidates, *found.candidates], key=lambda each: -each.score)
        reason = claims.roster.kept_out().get(found.name or "")
        if reason and likeliest([result]) is None:  # or they may be enrolled again under another name
            return replace(found, verdict="reject", reason=reason, name=None, was_a_guess=True), found.name
        return replace(result, candidates=tuple(ranked)), None

    def _note_try(self, heard: _Heard, entry: Entry) -> None:
        """An accept that could not be published has let nobody in, so it is not logged."""
        if entry.verdict == "accept":
            self._publish(entry)
        heard.entries.append(entry)
        if entry.verdict != "accept":
            self._publish(entry)

    def _finish(self, arrival: Arrival, heard: _Heard, lockout: Lockout) -> None:
        if heard.entries:
            ending = Entry.of(self._name, outcome(heard.results), arrival.claimed)
            kept_out = heard.entries[-1].name if ending.reason in KEPT_OUT else None
            likely = kept_out or likeliest(heard.results, arrival.claimed)
            self._conclude(ending if ending.verdict == "accept" else replace(ending, likely=likely))
        try:
            is_chatter = arrival.overheard and not heard.results  # its prompt still stands, so it drew none
            lockout.settle(*heard.results, prompts=0 if is_chatter else len(heard.prompts), claimed=arrival.claimed)
        finally:
            self._remember(heard, learns=self._learns and not arrival.is_decoy)
        if seconds := lockout.seconds_left():
            self.record(Entry.lockout(self._name, arrival.claimed, seconds, _cause_of_delay(lockout, heard.results)))

    def _remember(self, heard: _Heard, learns: bool) -> None:
        if not heard.entries:
            return
        store = self._verifier.store
        try:
            number, last = audit.append_visit(store, heard.entries), heard.entries[-1]
            if learns and last.verdict == "accept" and last.name is not None:
                heard.visit.teach(last.name)
            may_be_vouched_for = learns and not any(heard.results)
            lessons.keep(store, number, heard.visit.lessons() if may_be_vouched_for else [])  # and drops the old ones
        except EdgeSpkrError as error:
            log.warning("cannot save the visit: %s", error)

    def record(self, entry: Entry) -> None:
        audit.record(self._verifier.store, entry, self._publish)

    def note(self, kind: str, text: str) -> None:
        self.record(Entry.note(self._name, kind, text))


def _was_chatter(each: Try, mode: Mode | None) -> bool:
    return each.attempt is None or was_chatter(each.attempt.results(), mode)


def _cause_of_delay(lockout: Lockout, results: list[Result]) -> str:
    if lockout.is_besieged:
        return "siege"
    return "too_many_failures" if any(result.was_a_guess for result in results) else "unanswered_prompts"


def _of_nobody(result: Result) -> Result:
    return Result("reject", "unknown_name", latency_ms=result.latency_ms)
