"""The lock's loop: wait for a button or speech, prompt, listen, decide, open."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable
from typing import Protocol

from ..access.gate import Gate, Request
from ..access.guesses import PromptBudget
from ..errors import EdgeSpkrError
from ..live.microphone import Block, BlockSource
from ..live.utterances import Listener, Utterance
from ..prompts import Prompt
from ..results import Result
from ..store import audit
from ..store.audit import Entry
from ..store.lockout import Lockout
from ..verifier import Verifier
from .actuators import Door
from .config import LockConfig

GATE = "lock"
ANSWER_SECONDS = 5.0  # to begin speaking
PROMPT_SECONDS = 15.0  # from the start of the spoken prompt to the end of the answer
FAULT_PAUSE_SECONDS = 1.0
log = logging.getLogger(__name__)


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
        publish: Callable[[Entry], None] = lambda entry: None,
        alive: Callable[[], None] = lambda: None,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._config, self._verifier, self._door, self._doorstep = config, verifier, door, doorstep
        self._gate, self._alive, self._sleep = Gate(GATE, verifier, publish), alive, sleep
        self._listener = Listener(source, verifier.scoring().model, self._heard_block)
        self.lockout, self._prompts = Lockout(verifier.store, GATE, clock=clock), PromptBudget(clock)
        self.pressed = threading.Event()
        self._fault: str | None = None
        self._told_to_wait = False

    def _heard_block(self, block: Block) -> None:
        self._alive()
        if self._door.stuck_open:
            raise RuntimeError("the door could not be locked again")

    def step(self) -> None:
        """One wait of a few seconds, or one attempt. A fault is logged once and leaves the door shut."""
        self._alive()
        try:
            self._wait_and_attempt()
        except EdgeSpkrError as error:
            if self._fault != type(error).__name__:
                log.warning("fault: %s", error)
                self._gate.note("fault", str(error))
            self._fault = type(error).__name__
            self.pressed.clear()
            if self._door.stuck_open:
                raise
            self._sleep(FAULT_PAUSE_SECONDS)
        else:
            if self._fault:
                log.warning("working again")
            self._fault = None

    def _wait_and_attempt(self) -> None:
        utterance = None
        if self._config.starts_on_speech:
            utterance = self._listener.wait_for_speech(10, self.pressed.is_set)
        else:
            self._listener.idle(10, self.pressed.is_set)
        by_button, delay = self.pressed.is_set(), self.lockout.seconds_left()
        if not (by_button or utterance):
            return
        if delay:
            if by_button or not self._told_to_wait:
                self._tell(f"Too many failed attempts. Wait {math.ceil(delay)} seconds.")
            self._told_to_wait = True
        elif not self._verifier.candidates(self._config.mode == "challenge", self._config.mode):
            raise EdgeSpkrError(
                f"nobody is enrolled in {self._config.mode} mode; run: edge-spkr enroll NAME --mode {self._config.mode}"
            )
        else:
            self._told_to_wait = False
            self._attempt(None if by_button else utterance)
        self.pressed.clear()

    def _attempt(self, overheard: Utterance | None) -> None:
        is_challenge, heard = self._config.mode == "challenge", overheard
        if overheard and is_challenge:
            overheard.skip()
            if not self._prompts.take():
                return

        def listen(prompt: Prompt | None) -> Utterance | None:
            nonlocal heard
            if prompt or not overheard:
                self._tell(f"Say {prompt}" if prompt else "Speak now.", aloud=prompt is not None)
                heard = self._listener.wait_for_speech(ANSWER_SECONDS)
            return heard

        request = Request(None, self._config.mode, PROMPT_SECONDS if is_challenge else None, overheard is not None)
        if (result := self._gate.attempt(request, self.lockout, listen, self._admit)) is not None:
            self._announce(result)
        if heard:
            heard.skip()

    def _admit(self, name: str) -> None:
        self._door.pulse(name)
        self._prompts.refill()

    def _announce(self, result: Result) -> None:
        if delay := self.lockout.seconds_left():
            self._gate.note("locked_out", f"{math.ceil(delay)} s")
        # Not which check failed: that would help a guesser.
        self._tell(
            f"Welcome, {result.name}." if result else result.advice if result.verdict == "retry" else "Not recognised.",
            aloud=not result,
        )

    def report_profiles(self) -> None:
        """Logs who should enrol again."""
        for person in self._verifier.people():
            if person.note:
                log.warning("%s: %s", person.name, person.note)
                entry = Entry(time.time(), GATE, person.name, "notice", person.note)
                audit.record(self._verifier.store, entry, publish=lambda entry: None)

    def _tell(self, text: str, aloud: bool = True) -> None:
        echo_seconds = self._doorstep.tell(text, aloud)
        if echo_seconds:
            self._listener.discard()
            self._listener.idle(echo_seconds)
            self._listener.discard()
