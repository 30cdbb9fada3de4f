"""Checks visitors in, one at a time."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict
from functools import partial
from typing import Any

from ..access.admin.names import folded, names_like
from ..access.admin.site import Plan
from ..access.gate import Arrival, Gate
from ..clock import Clock
from ..core.delays import LockoutPolicy
from ..core.header import VISIT_TRIES
from ..errors import EdgeSpkrError
from ..live.microphone import BlockSource
from ..live.tries import Request
from ..live.utterances import Listener
from ..results import Result
from ..store.audit import Entry
from ..store.lockout import Lockout, personal_gate, unknown_gate
from ..store.profiles import checked_name
from ..terms import Mode
from ..verifier import Verifier
from ..wording import FINAL_REASONS, duration
from .limits import GATE, Lockouts
from .stage import Screen, Stage
from .studio import Studio

_TITLES = {"challenge": "Read out these digits", "phrase": "Say your passphrase"}
_KEPT_OUT = {"disabled", "not_yet", "expired", "outside_hours", "clock_behind"}
_STAFF = "Ask a member of staff."


class Desk:
    kind = "kiosk"
    modes: tuple[Mode, ...] = ("phrase", "free", "challenge")

    def __init__(
        self,
        verifier: Verifier,
        open_microphone: Callable[[], AbstractContextManager[BlockSource]],
        publish: Callable[[Entry], None],
        clock: Clock | None = None,
        *,
        learn: bool = True,
        guesses_a_month: int = LockoutPolicy.guesses_a_month,
    ) -> None:
        self.verifier, self._gate = verifier, Gate(GATE, verifier, publish, learn=learn, clock=clock)
        self._lockouts = Lockouts(verifier.store, guesses_a_month, clock)
        self.stage = Stage(verifier, open_microphone, self._note_fault)
        self.studio = Studio(verifier, self.stage)

    def _note_fault(self, text: str) -> None:
        with suppress(EdgeSpkrError):  # the fault may be that events cannot be published. It is logged even so
            self._gate.note("fault", text)

    def enrol(self, plan: Plan) -> dict[str, Any]:
        return asdict(self.studio.start(plan))

    def armed(self) -> None:
        """An enrolment here begins at once."""

    def disarm(self) -> None:
        pass

    def lockout(self, name: str | None) -> Lockout:
        """For the admin page."""
        if name is None:
            return self._lockouts.nameless
        return self._lockouts.of_name(personal_gate(name), with_month=False)

    def check_in(self, typed: str | None) -> Screen:
        """With no name, it identifies."""
        if typed is None:
            return self.stage.start(partial(self._check_in, Arrival(), self._lockouts.nameless, None))
        typed, modes = checked_name(typed), {person.name: person.mode for person in self.verifier.people()}
        if len(alike := names_like(typed, modes)) == 1:
            arrival, gate = Arrival(alike[0], modes[alike[0]]), personal_gate(alike[0])
        else:
            # An unknown name goes just as some known one does, so that the kiosk does not tell who is enrolled.
            stand_in = min(modes, key=lambda name: zlib.crc32(f"{folded(typed)} {name}".encode()), default=None)
            arrival = Arrival(stand_in, modes.get(stand_in or "", "challenge"), is_decoy=True)
            gate = unknown_gate(folded(typed))
        return self.stage.start(partial(self._check_in, arrival, self._lockouts.of_name(gate), typed))

    def _check_in(self, arrival: Arrival, lockout: Lockout, typed: str | None, listener: Listener) -> Screen:
        title = _TITLES.get(arrival.mode or "", "Speak now")
        hint = "Say your passphrase, or talk for a few seconds." if typed is None else f"Checking in as “{typed}”."

        def ask(request: Request) -> None:
            tries = f"Try {request.number} of {VISIT_TRIES}"
            self.stage.show(Screen("listening", title, request.preamble or hint, request.digits, tries=tries))

        if result := self._gate.visit(arrival, lockout, listener, ask):
            return Screen("accept", f"Hello, {result.name}", "You are checked in.")
        return _delay(lockout, typed) or _refusal(result, typed)


def _delay(lockout: Lockout, typed: str | None) -> Screen | None:
    if not (seconds := lockout.seconds_left()):
        return None
    if lockout.is_besieged:
        return Screen("reject", "Voice check-in is stopped", f"There have been too many failed attempts. {_STAFF}")
    way_on = "Give your name instead." if typed is None else _STAFF
    text = f"{way_on} Or try again in {duration(seconds)}."
    return Screen("reject", "Too many attempts", text, wants_name=typed is None)


def _refusal(result: Result | None, typed: str | None) -> Screen:
    """The same for a name that is enrolled and one that is not."""
    if result is not None and result.verdict == "retry" and result.reason not in FINAL_REASONS:
        way_on = "Giving your name makes it easier." if typed is None else "Or ask a member of staff."
        return Screen("retry", "Try again", f"{result.advice} {way_on}")
    if result is not None and result.reason in _KEPT_OUT:
        return Screen("reject", "You cannot check in", f"{result.advice} {_STAFF}")
    if typed is None:
        text = "Give your name instead. Or try again, closer to the microphone."
    else:
        text = f"Is “{typed}” spelled as it was enrolled? If so, try again, or ask a member of staff."
    return Screen("reject", "You were not recognised", text, wants_name=True)
