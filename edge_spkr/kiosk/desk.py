"""What the kiosk does with its microphone, one visitor at a time, and what its screen shows meanwhile."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from ..access.gate import Cancelled, Gate, Request
from ..audio.sources import Audio
from ..enrolment import Enrolment
from ..errors import EdgeSpkrError, EnrolmentRefused, UsageError
from ..live.guide import gather_takes
from ..live.levels import level_db
from ..live.microphone import Block, BlockSource
from ..live.utterances import Listener, Utterance
from ..prompts import PROMPT_SECONDS, Prompt
from ..results import Progress
from ..store import profiles
from ..store.audit import Entry
from ..store.lockout import Lockout, personal_gate
from ..store.profiles import checked_name
from ..verifier import Verifier

GATE = "kiosk"
WAIT_SECONDS = 6.0
LONGEST_SHARED_DELAY = 120.0  # one troublemaker must not close the kiosk to everyone for an hour
SHOWN_SECONDS = 10.0
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Screen:
    state: str = "idle"  # or "listening", or a verdict
    title: str = ""
    text: str = ""
    digits: str = ""
    percent: int | None = None
    level: float = 0.0
    busy: bool = False


class Desk:
    def __init__(
        self,
        verifier: Verifier,
        open_microphone: Callable[[], AbstractContextManager[BlockSource]],
        publish: Callable[[Entry], None],
    ) -> None:
        self.verifier, self._open_microphone, self._gate = verifier, open_microphone, Gate(GATE, verifier, publish)
        self._screen, self._ended_at = Screen(), 0.0
        self._busy, self._cancelled = threading.Lock(), threading.Event()
        self._lockouts: dict[str, Lockout] = {}
        self._held: Enrolment | None = None
        self.warning = ""  # for the admin, about the enrolment that is held back

    @property
    def screen(self) -> Screen:
        """A greeting is not left for whoever asks later."""
        return self._screen if self._screen.busy or time.monotonic() - self._ended_at < SHOWN_SECONDS else Screen()

    def cancel(self) -> None:
        self._cancelled.set()

    def _start(self, work: Callable[[Listener], Screen]) -> Screen:
        if not self._busy.acquire(blocking=False):
            raise UsageError("The kiosk is busy. Wait a moment.")
        self._cancelled.clear()
        self._screen = starting = Screen("idle", "One moment", busy=True)
        threading.Thread(target=self._run, args=[work], daemon=True).start()
        return starting

    def _run(self, work: Callable[[Listener], Screen]) -> None:
        ending = Screen("retry", "Out of order", "Please tell a member of staff.")
        try:
            with self._open_microphone() as source:
                listener = Listener(source, self.verifier.scoring().model, self._watch)
                listener.hear()
                ending = work(listener)
        except Cancelled:
            ending = Screen("idle", "Cancelled")
        except EdgeSpkrError as error:
            log.warning("fault: %s", error)
            self._gate.note("fault", str(error))
        finally:
            self._ended_at, self._screen = time.monotonic(), ending
            self._busy.release()

    def _watch(self, block: Block) -> None:
        if self._cancelled.is_set():
            raise Cancelled
        self._screen = replace(self._screen, level=max(1 + max(map(level_db, block.samples.T)) / 70, 0))

    def check_in(self, name: str | None) -> Screen:
        """With no name, it identifies."""
        claimed = None if name is None else checked_name(name)
        return self._start(lambda listener: self._check_in(listener, claimed))

    def _lockout(self, name: str | None) -> Lockout:
        gate = GATE if name is None else personal_gate(name)
        if gate not in self._lockouts:
            self._lockouts[gate] = (
                Lockout(self.verifier.store, gate, LONGEST_SHARED_DELAY)
                if name is None
                else Lockout(self.verifier.store, gate)
            )
        return self._lockouts[gate]

    def _check_in(self, listener: Listener, claimed: str | None) -> Screen:
        # An unknown name is asked for digits like a known one, so that the kiosk does not tell who is enrolled.
        modes = {person.name: person.mode for person in self.verifier.people()}
        name = claimed if claimed in modes else None
        mode = "free" if claimed is None else modes.get(claimed, "challenge")
        lockout = self._lockout(name)

        def listen(prompt: Prompt | None) -> Utterance | None:
            title = "Read out these digits" if prompt else "Say your passphrase" if mode == "phrase" else "Speak now"
            hint = "Say your passphrase, or talk for a few seconds." if claimed is None else ""
            self._screen = Screen("listening", title, hint, prompt.digits if prompt else "", busy=True)
            return listener.wait_for_speech(WAIT_SECONDS)

        request = Request(name, None, PROMPT_SECONDS if mode == "challenge" else None, is_decoy=name != claimed)
        result = self._gate.attempt(request, lockout, listen)
        if result is None:
            return Screen("reject", "Too many attempts", f"Try again in {math.ceil(lockout.seconds_left())} seconds.")
        if result:
            return Screen("accept", f"Hello, {result.name}", "You are checked in.")
        if result.verdict == "retry":
            return Screen("retry", "Try again", result.advice)
        return Screen(
            "reject", "You were not recognised", "Try again closer to the microphone, or ask a member of staff."
        )

    def enrol(self, name: str, mode: str, consent: str) -> Screen:
        agreed = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC: {consent}"
        if profiles.find(self.verifier.store, checked_name(name)):
            raise UsageError(f"{name} is already enrolled. Remove them first, or choose another name.")
        enrolment = self.verifier.enrolment(name, mode=mode, consent=agreed)
        return self._start(lambda listener: self._enrol(listener, enrolment))

    def _enrol(self, listener: Listener, enrolment: Enrolment) -> Screen:
        self._held, self.warning = None, ""

        def ask(request: str, digit: str | None, progress: Progress) -> None:
            title = "Say this digit" if digit else request
            self._screen = Screen("listening", title, progress.advice, digit or "", progress.percent, busy=True)

        try:
            takes = gather_takes(enrolment, listener, ask)
        except EnrolmentRefused as refusal:
            return Screen("retry", "Not enrolled", str(refusal))
        if twin := self.verifier.sounds_like(Audio.joined(takes)):
            self._held, self.warning = enrolment, f"This voice seems to be enrolled already, as {twin}."
            return Screen("retry", "Not enrolled yet")
        try:
            enrolment.finish()
        except EnrolmentRefused as refusal:
            return Screen("retry", "Not enrolled", str(refusal))
        return Screen("accept", "Enrolled")

    def settle_duplicate(self, keep: bool) -> None:
        held, self._held, self.warning = self._held, None, ""
        if held and keep:
            held.finish()
