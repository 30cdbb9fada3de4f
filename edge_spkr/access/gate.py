"""One visit at a lock or a kiosk, from counting it to logging it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..live.tries import Request, hear_tries, outcome
from ..live.utterances import Listener, Utterance
from ..results import Result
from ..store import audit
from ..store.audit import Entry
from ..store.lockout import Lockout
from ..terms import Mode
from ..verifier import Verifier
from ..visit import Visit
from .guesses import was_chatter


class Cancelled(Exception):
    """Whoever began the visit has called it off."""


@dataclass(frozen=True)
class Arrival:
    name: str | None = None  # None to identify
    mode: Mode | None = None
    overheard: Utterance | None = None  # what began it, if nobody pressed or tapped anything: it may be mere chatter
    is_decoy: bool = False  # listen as for this name, and accept nobody


class Gate:
    """Every visit is counted as a failure before it is heard, so that a power cut cannot undo it. It is taken back if
    no try was a guess: nobody spoke, it was chatter, it was called off, or the audio failed."""

    def __init__(self, name: str, verifier: Verifier, publish: Callable[[Entry], object]) -> None:
        self._name, self._verifier, self._publish = name, verifier, publish

    def visit(
        self,
        arrival: Arrival,
        lockout: Lockout,
        listener: Listener,
        ask: Callable[[Request], None],
        admit: Callable[[str], None] = lambda name: None,
    ) -> Result | None:
        """Returns None for chatter, and during a delay."""
        visit = Visit(self._verifier.claims, arrival.name, arrival.mode, None, arrival.is_decoy)
        is_challenge, claimed = arrival.mode == "challenge", None if arrival.is_decoy else arrival.name
        results: list[Result] = []
        prompts: list[str] = []

        def asking(request: Request) -> None:
            ask(request)
            prompts.extend(filter(None, [request.digits]))

        if not lockout.count():
            return None
        try:
            for each in hear_tries(
                visit, listener, is_challenge, asking, overheard=None if is_challenge else arrival.overheard
            ):
                result = each.result
                if arrival.overheard and not (
                    results or result or (each.attempt and not was_chatter(each.attempt.results()))
                ):
                    break
                results.append(result)
                if result.accepted and result.name is not None:
                    admit(result.name)
                if each.attempt or len(results) == 1:
                    self.record(Entry.of(self._name, _of_nobody(result) if arrival.is_decoy else result, claimed))
        except Exception:
            self._settle(lockout, results, len(prompts), claimed)
            raise
        self._settle(lockout, results, len(prompts), claimed)
        return outcome(results) if results else None

    def _settle(self, lockout: Lockout, results: list[Result], prompts: int, claimed: str | None) -> None:
        lockout.settle(*results, prompts=prompts, claimed=claimed)
        if results and (seconds := lockout.seconds_left()):
            self.record(Entry.lockout(self._name, claimed, seconds))

    def record(self, entry: Entry) -> None:
        audit.record(self._verifier.store, entry, self._publish)

    def note(self, kind: str, text: str) -> None:
        self.record(Entry.note(self._name, kind, text))


def _of_nobody(result: Result) -> Result:
    return Result("reject", "unknown_name", latency_ms=result.latency_ms)
