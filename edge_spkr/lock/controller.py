"""The lock's loop: wait for a button or speech, prompt, listen, decide, open."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable
from typing import Protocol

from ..errors import EdgeSpkrError, MicrophoneError
from ..live.microphone import Block, BlockSource
from ..live.utterances import Ears, Utterance
from ..prompts import Prompt
from ..results import Result
from ..store import audit
from ..store.audit import Entry
from ..store.lockout import Lockout
from ..verifier import Verifier
from .actuators import Door
from .config import LockConfig
from .guesses import PromptBudget, was_chatter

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
        self._publish, self._alive, self._sleep = publish, alive, sleep
        self._ears = Ears(source, verifier.scoring().model, self._heard_block)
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
                self._record(Entry.note(GATE, "fault", str(error)))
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
            utterance = self._ears.wait_for_speech(10, self.pressed.is_set)
        else:
            self._ears.idle(10, self.pressed.is_set)
        by_button, delay = self.pressed.is_set(), self.lockout.seconds_left()
        if not (by_button or utterance):
            return
        if delay:
            if by_button or not self._told_to_wait:
                self._tell(f"Too many failed attempts. Wait {math.ceil(delay)} seconds.")
            self._told_to_wait = True
        elif not self._verifier.candidates(has_prompt=True, mode=self._config.mode):
            raise EdgeSpkrError(
                f"nobody is enrolled in {self._config.mode} mode; run: edge-spkr enroll NAME --mode {self._config.mode}"
            )
        else:
            self._told_to_wait = False
            self._attempt(None if by_button else utterance)
        self.pressed.clear()

    def _attempt(self, overheard: Utterance | None) -> None:
        is_challenge = self._config.mode == "challenge"
        if overheard and is_challenge:
            overheard.skip()
            if not self._prompts.take():
                return
        if not self.lockout.count_attempt():
            return
        try:
            prompt = Prompt(PROMPT_SECONDS) if is_challenge else None
            if prompt:
                self._tell(f"Say {prompt}")
            elif not overheard:
                self._tell("Speak now.", aloud=False)
            utterance = overheard if overheard and not prompt else self._ears.wait_for_speech(ANSWER_SECONDS)
            results = self._judge(utterance, prompt) if utterance else [Result("retry", "no_speech")]
        except MicrophoneError:
            self.lockout.refund()
            raise
        self._settle(results[0], unprovoked=bool(overheard) and not results[0] and was_chatter(results))
        if utterance:
            utterance.skip()

    def _judge(self, utterance: Utterance, prompt: Prompt | None) -> list[Result]:
        """The answer, and then the result for each person."""
        attempt = self._verifier.stream(sample_rate=utterance.sample_rate, prompt=prompt, mode=self._config.mode)
        best = utterance.judge(attempt)
        return [best] if best else [best, *attempt.results()]

    def _settle(self, result: Result, unprovoked: bool) -> None:
        if result.accepted and result.name is not None:
            self._verifier.profile(result.name)  # raises if they were removed while speaking
            self._door.pulse(result.name)
            self.lockout.clear()
            self._prompts.refill()
        elif unprovoked or result.reason == "audio_lost":
            self.lockout.refund()
        if unprovoked:
            return
        self._record(Entry.of(GATE, result))
        if delay := self.lockout.seconds_left():
            self._record(Entry.note(GATE, "locked_out", f"{math.ceil(delay)} s"))
        # Not which check failed: that would help a guesser.
        self._tell(
            f"Welcome, {result.name}." if result else result.advice if result.verdict == "retry" else "Not recognised.",
            aloud=not result,
        )

    def _tell(self, text: str, aloud: bool = True) -> None:
        echo_seconds = self._doorstep.tell(text, aloud)
        if echo_seconds:
            self._ears.discard()
            self._ears.idle(echo_seconds)
            self._ears.discard()

    def _record(self, entry: Entry) -> None:
        audit.record(self._verifier.store, entry, self._publish)
