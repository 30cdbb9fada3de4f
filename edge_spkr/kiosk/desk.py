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

from ..audio.sources import Audio
from ..enrolment import Enrolment
from ..errors import EdgeSpkrError, EnrolmentRefused, MicrophoneError, UsageError
from ..live.guide import MOST_BAD_TAKES, add_take, next_request
from ..live.levels import level_db
from ..live.microphone import Block, BlockSource
from ..live.utterances import Ears
from ..prompts import Prompt
from ..results import Result
from ..store import audit
from ..store.audit import Entry
from ..store.database import checked_name, personal_gate
from ..store.lockout import Lockout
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


class _Cancelled(Exception):
    pass


class Desk:
    def __init__(
        self,
        verifier: Verifier,
        open_microphone: Callable[[], AbstractContextManager[BlockSource]],
        publish: Callable[[Entry], None],
    ) -> None:
        self.verifier, self._open_microphone, self._publish = verifier, open_microphone, publish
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

    def _start(self, work: Callable[[Ears], Screen]) -> Screen:
        if not self._busy.acquire(blocking=False):
            raise UsageError("The kiosk is busy. Wait a moment.")
        self._cancelled.clear()
        self._screen = starting = Screen("idle", "One moment", busy=True)
        threading.Thread(target=self._run, args=[work], daemon=True).start()
        return starting

    def _run(self, work: Callable[[Ears], Screen]) -> None:
        ending = Screen("retry", "Out of order", "Please tell a member of staff.")
        try:
            with self._open_microphone() as source:
                ears = Ears(source, self.verifier.scoring().model, self._watch)
                ears.hear()
                ending = work(ears)
        except _Cancelled:
            ending = Screen("idle", "Cancelled")
        except EdgeSpkrError as error:
            log.warning("fault: %s", error)
            audit.record(self.verifier.store, Entry.note(GATE, "fault", str(error)), self._publish)
        finally:
            self._ended_at, self._screen = time.monotonic(), ending
            self._busy.release()

    def _watch(self, block: Block) -> None:
        if self._cancelled.is_set():
            raise _Cancelled
        self._screen = replace(self._screen, level=max(1 + max(map(level_db, block.samples.T)) / 70, 0))

    def check_in(self, name: str | None) -> Screen:
        """With no name, it identifies."""
        claimed = None if name is None else checked_name(name)
        return self._start(lambda ears: self._check_in(ears, claimed))

    def _lockout(self, name: str | None) -> Lockout:
        gate = GATE if name is None else personal_gate(name)
        if gate not in self._lockouts:
            self._lockouts[gate] = (
                Lockout(self.verifier.store, gate, LONGEST_SHARED_DELAY)
                if name is None
                else Lockout(self.verifier.store, gate)
            )
        return self._lockouts[gate]

    def _check_in(self, ears: Ears, claimed: str | None) -> Screen:
        # An unknown name is asked for digits like a known one, so that the kiosk does not tell who is enrolled.
        modes = {person.name: person.mode for person in self.verifier.people()}
        name = claimed if claimed in modes else None
        mode = "free" if claimed is None else modes.get(claimed, "challenge")
        lockout = self._lockout(name)
        if not lockout.count_attempt():
            return Screen("reject", "Too many attempts", f"Try again in {math.ceil(lockout.seconds_left())} seconds.")
        prompt = Prompt() if mode == "challenge" else None
        title = "Read out these digits" if prompt else "Say your passphrase" if mode == "phrase" else "Speak now"
        hint = "Say your passphrase, or talk for a few seconds." if claimed is None else ""
        self._screen = Screen("listening", title, hint, prompt.digits if prompt else "", busy=True)
        utterance = None
        try:
            utterance = ears.wait_for_speech(WAIT_SECONDS)
            if utterance is None:
                result = Result("retry", "no_speech")
            elif name is not None or (claimed is None and self.verifier.candidates(has_prompt=False)):
                result = utterance.judge(self.verifier.stream(name, sample_rate=utterance.sample_rate, prompt=prompt))
            else:
                utterance.record()
                result = Result("reject", "nobody_enrolled")
        except MicrophoneError:
            lockout.refund()
            raise
        except _Cancelled:
            if not (utterance or prompt):
                lockout.refund()
            raise
        if result:
            lockout.clear()
        elif not (utterance or prompt):  # a tap with nothing said was no guess, and drew no prompt
            lockout.refund()
        audit.record(self.verifier.store, Entry.of(GATE, result, name), self._publish)
        if result:
            return Screen("accept", f"Hello, {result.name}", "You are checked in.")
        if result.verdict == "retry":
            return Screen("retry", "Try again", result.advice)
        return Screen(
            "reject", "You were not recognised", "Try again closer to the microphone, or ask a member of staff."
        )

    def enrol(self, name: str, mode: str, consent: str) -> Screen:
        agreed = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC: {consent}"
        if self.verifier.store.profile_data(checked_name(name)) is not None:
            raise UsageError(f"{name} is already enrolled. Remove them first, or choose another name.")
        enrolment = self.verifier.enrolment(name, mode=mode, consent=agreed)
        return self._start(lambda ears: self._enrol(ears, enrolment))

    def _enrol(self, ears: Ears, enrolment: Enrolment) -> Screen:
        self._held, self.warning = None, ""
        advice, bad_takes = "", 0
        takes: list[Audio] = []
        while enrolment.progress.percent < 100:
            request, digit = next_request(enrolment)
            self._screen = Screen(
                "listening",
                "Say this digit" if digit else request,
                advice,
                digit or "",
                enrolment.progress.percent,
                busy=True,
            )
            progress = add_take(enrolment, ears.wait_for_speech(WAIT_SECONDS), digit, takes)
            advice, bad_takes = progress.advice, 0 if progress.kept else bad_takes + 1
            if bad_takes == MOST_BAD_TAKES:
                return Screen("retry", "Not enrolled", advice)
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
