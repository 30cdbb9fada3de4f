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
from .stage import Screen, Stage
from .studio import Studio

GATE = "kiosk"
SHARED_POLICY = LockoutPolicy(guesses_a_day=720)  # one troublemaker must not close the kiosk for over two minutes
_TITLES = {"challenge": "Read out these digits", "phrase": "Say your passphrase"}


class Desk:
    kind = "kiosk"
    modes: tuple[Mode, ...] = ("phrase", "free", "challenge")

    def __init__(
        self,
        verifier: Verifier,
        open_microphone: Callable[[], AbstractContextManager[BlockSource]],
        publish: Callable[[Entry], None],
        clock: Clock | None = None,
    ) -> None:
        self.verifier, self._gate, self._clock = verifier, Gate(GATE, verifier, publish), clock
        self.stage = Stage(verifier, open_microphone, self._note_fault)
        self.studio = Studio(verifier, self.stage)

    def enrol(self, plan: Plan) -> dict[str, Any]:
        return asdict(self.studio.start(plan))

    def _note_fault(self, text: str) -> None:
        with suppress(EdgeSpkrError):  # the fault may be that events cannot be published. It is logged even so
            self._gate.note("fault", text)

    def lockout(self, name: str | None) -> Lockout:
        """With no name, the one that everyone who taps and speaks shares."""
        gate, policy = (GATE, SHARED_POLICY) if name is None else (personal_gate(name), None)
        return Lockout(self.verifier.store, gate, policy, self._clock)

    def check_in(self, typed: str | None) -> Screen:
        """With no name, it identifies."""
        if typed is None:
            return self.stage.start(partial(self._check_in, Arrival(), self.lockout(None)))
        typed, modes = checked_name(typed), {profile.name: profile.mode for profile in self.verifier.profiles()}
        if len(alike := names_like(typed, modes)) == 1:
            return self.stage.start(partial(self._check_in, Arrival(alike[0], modes[alike[0]]), self.lockout(alike[0])))
        # An unknown name goes just as some known one does, so that the kiosk does not tell who is enrolled.
        stand_in = min(modes, key=lambda name: zlib.crc32(f"{folded(typed)} {name}".encode()), default=None)
        lockout = Lockout(self.verifier.store, unknown_gate(folded(typed)), clock=self._clock)
        return self.stage.start(
            partial(self._check_in, Arrival(stand_in, modes.get(stand_in or "", "challenge"), is_decoy=True), lockout)
        )

    def _check_in(self, arrival: Arrival, lockout: Lockout, listener: Listener) -> Screen:
        is_nameless = arrival.mode is None

        def ask(request: Request) -> None:
            hint = "Say your passphrase, or talk for a few seconds." if is_nameless else ""
            self.stage.show(
                Screen(
                    "listening", _TITLES.get(arrival.mode or "", "Speak now"), request.preamble or hint, request.digits
                )
            )

        result = self._gate.visit(arrival, lockout, listener, ask)
        if result:
            return Screen("accept", f"Hello, {result.name}", "You are checked in.")
        way_on = "Give your name instead." if is_nameless else "Ask a member of staff."
        if seconds := lockout.seconds_left():
            return Screen(
                "reject", "Too many attempts", f"{way_on} Or try again in {duration(seconds)}.", wants_name=is_nameless
            )
        return _refusal(result, way_on, is_nameless)


def _refusal(result: Result | None, way_on: str, is_nameless: bool) -> Screen:
    if result is not None and result.verdict == "retry" and result.reason not in FINAL_REASONS:
        return Screen("retry", "Try again", result.advice)
    if result is not None and result.reason in ("disabled", "expired", "clock_behind"):
        return Screen("reject", "You cannot check in", f"{result.advice} Ask a member of staff.")
    return Screen(
        "reject", "You were not recognised", f"{way_on} Or try again, closer to the microphone.", wants_name=is_nameless
    )
