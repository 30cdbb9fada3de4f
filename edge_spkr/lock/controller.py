"""The lock's loop: wait for a button or speech, prompt, listen, decide, open."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from typing import Protocol

from ..access.gate import Arrival, Gate
from ..clock import Clock
from ..errors import EdgeSpkrError, SilentMicrophone
from ..live.microphone import Block, BlockSource
from ..live.tries import Request
from ..live.utterances import Listener, Utterance
from ..results import Result
from ..store import audit
from ..store.audit import Entry
from ..store.lockout import Lockout
from ..verifier import Verifier
from ..wording import NOT_RECOGNISED, duration
from .actuators import DoorFault
from .config import LockConfig
from .door import Door

GATE = "lock"
ROUND_SECONDS = 10.0
FAULT_PAUSE_SECONDS = 1.0

log = logging.getLogger(__name__)


class StuckOpen(DoorFault):
    """It ends the service, so that its stop step and a fresh start try again."""


class Doorstep(Protocol):
    """All that the person at the door is told."""

    def tell(self, text: str, aloud: bool = True) -> float:
        """Returns once it has been said, with the seconds for which its echo may last."""


class Controller:
    def __init__(
        self,
        config: LockConfig,
        verifier: Verifier,
        source: BlockSource,
        door: Door,
        doorstep: Doorstep,
        *,
        publish: Callable[[Entry], object] = lambda entry: None,
        alive: Callable[[], None] = lambda: None,
        clock: Clock | None = None,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._config, self._verifier, self._door, self._doorstep = config, verifier, door, doorstep
        self._gate, self._alive, self._sleep = Gate(GATE, verifier, publish), alive, sleep
        self._listener = Listener(source, verifier.scoring().model, self._heard_block)
        self.lockout = Lockout(verifier.store, GATE, config.lockout, clock)
        self.pressed = threading.Event()
        self._fault: str | None = None
        self._told_to_wait = self._unlocked = False
        door.on_fault = self.note_fault

    def note_fault(self, text: str) -> None:
        log.warning("fault: %s", text)
        self._gate.note("fault", text)

    def _heard_block(self, block: Block) -> None:
        self._alive()
        if self._door.stuck_open:
            raise StuckOpen("the door could not be locked")

    def step(self) -> None:
        """One wait of a few seconds, or one attempt. A fault is logged once and leaves the door shut."""
        self._alive()
        try:
            self._wait_and_attempt()
        except StuckOpen:
            raise
        except EdgeSpkrError as error:
            if self._fault != type(error).__name__:
                self.note_fault(str(error))
            self._fault = type(error).__name__
            if self._door.stuck_open:
                raise StuckOpen("the door could not be locked") from None
            if not isinstance(error, SilentMicrophone):  # a noise gate may open at any moment
                self.pressed.clear()
                self._sleep(FAULT_PAUSE_SECONDS)

    def _wait_and_attempt(self) -> None:
        utterance = None
        if self._config.starts_on_speech:
            utterance = self._listener.wait_for_speech(ROUND_SECONDS, self.pressed.is_set)
        else:
            self._listener.idle(ROUND_SECONDS, self.pressed.is_set)
        by_button, delay = self.pressed.is_set(), self.lockout.seconds_left()
        has_anyone = self._verifier.candidates(
            self._config.mode == "challenge", self._config.mode
        )  # guests' time is noted too
        if by_button or utterance:
            try:
                self._greet(None if by_button else utterance, delay, bool(has_anyone))
            finally:
                self.pressed.clear()
        if self._fault:
            log.warning("working again")
        self._fault = None

    def _greet(self, overheard: Utterance | None, delay: float, has_anyone: bool) -> None:
        mode = self._config.mode
        if delay:
            if not (overheard and self._told_to_wait):
                self._tell(_wait_for(delay))
            self._told_to_wait = True
            return
        if not has_anyone:
            raise EdgeSpkrError(
                f"nobody who may come in is enrolled in {mode} mode; run: edge-spkr enroll NAME --mode {mode}"
            )
        self._told_to_wait = False
        if overheard and mode == "challenge":
            overheard.skip()
        result = self._gate.visit(Arrival(None, mode, overheard), self.lockout, self._listener, self._ask, self._admit)
        if result is not None:
            self._announce(result)
        if self._config.starts_on_speech:
            self._listener.skip_latest()

    def _ask(self, request: Request) -> None:
        self._tell(str(request), aloud=bool(request.digits or request.preamble))

    def _admit(self, name: str) -> None:
        self._unlocked = self._door.pulse(name)

    def _announce(self, result: Result) -> None:
        if result:
            self._tell(
                f"Welcome, {result.name}." if self._unlocked else "The door has a fault.", aloud=not self._unlocked
            )
            return
        text = result.advice if result.verdict == "retry" else NOT_RECOGNISED
        self._told_to_wait = bool(delay := self.lockout.seconds_left())
        self._tell(f"{text} {_wait_for(delay)}" if delay else text)

    def report_profiles(self) -> None:
        """Logs who should enrol again."""
        for person in self._verifier.people():
            if person.note:
                log.warning("%s: %s", person.name, person.note)
                entry = Entry(time.time(), GATE, person.name, "notice", person.note)
                audit.record(self._verifier.store, entry)

    def _tell(self, text: str, aloud: bool = True) -> None:
        echo_seconds = self._doorstep.tell(text, aloud)
        if echo_seconds:
            self._listener.discard()
            self._listener.idle(echo_seconds)
            self._listener.discard()


def _wait_for(seconds: float) -> str:
    return f"Too many failed attempts. Wait {duration(seconds)}."
