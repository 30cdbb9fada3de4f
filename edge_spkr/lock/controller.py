"""The lock's loop: wait for a call or speech, prompt, listen, decide, open."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from ..access.gate import Arrival, Cancelled, Gate
from ..audio.sources import Audio
from ..clock import Clock
from ..enrolment import Enrolment
from ..errors import EdgeSpkrError, EnrolmentRefused, MicrophoneError, SilentMicrophone
from ..live.guide import gather_takes
from ..live.microphone import Block, BlockSource
from ..live.utterances import Listener, Utterance
from ..results import Result
from ..store import audit, codes, profiles
from ..store.audit import Entry
from ..store.lockout import Lockout
from ..verifier import Verifier
from ..wording import FINAL_REASONS
from . import arming
from .actuators import DoorFault
from .config import GATE, LockConfig
from .door import Door
from .doorstep import Doorstep, Speaker
from .entrance import Entrance
from .reports import Reports

ROUND_SECONDS = 10.0
FAULT_PAUSE_SECONDS = 1.0

log = logging.getLogger(__name__)


class StuckOpen(DoorFault):
    """It ends the service, so that its stop step and a fresh start try again."""


class Controller:
    def __init__(
        self,
        config: LockConfig,
        verifier: Verifier,
        source: BlockSource,
        door: Door,
        speaker: Speaker,
        entrance: Entrance,
        reports: Reports,
        *,
        alive: Callable[[], None] = lambda: None,
        clock: Clock | None = None,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._config, self._verifier, self._door, self._speaker = config, verifier, door, speaker
        self._entrance, self._calls, self._reports = entrance, entrance.calls, reports
        self._alive, self._clock, self._sleep, self._say = alive, clock, sleep, config.prompt.in_words
        self._gate = Gate(GATE, verifier, reports.attempt, config.learn, conclude=self._conclude, clock=clock)
        self._listener = Listener(source, verifier.scoring().model, self._heard_block)
        self._doorstep = Doorstep(speaker, self._listener, self._say)
        self.lockout = Lockout(verifier.store, GATE, config.lockout, clock)
        self.pressed = self._calls.pressed
        self._fault: type | None = None
        self._is_serving = self._told_to_wait = self._unlocked = False

    def _heard_block(self, block: Block) -> None:
        self._alive()
        if self._door.stuck_open:
            raise StuckOpen("the door could not be locked")
        if self._is_serving and self._calls.overtaken.is_set():
            raise Cancelled

    def step(self) -> None:
        """One wait of a few seconds, or one call. A fault is logged once and leaves the door shut."""
        self._alive()
        try:
            self._wait_and_serve()
        except StuckOpen:
            raise
        except EdgeSpkrError as error:
            self._after_fault(error)
        else:
            if self._fault:
                log.warning("working again")
            self._fault = None
            self._reports.state("microphone_fault", False)

    def _after_fault(self, error: EdgeSpkrError) -> None:
        if self._fault is not type(error):
            self._entrance.note_fault(str(error))
        self._fault = type(error)
        self._reports.state("microphone_fault", isinstance(error, MicrophoneError))
        if self._door.stuck_open:
            raise StuckOpen("the door could not be locked") from None
        may_be_a_noise_gate = isinstance(error, SilentMicrophone)  # which opens when the caller speaks
        if self._is_serving or not may_be_a_noise_gate:
            self._turn_away("microphone_fault" if isinstance(error, MicrophoneError) else "door_fault")
        if not may_be_a_noise_gate:
            self._sleep(FAULT_PAUSE_SECONDS)

    def _turn_away(self, fault: str) -> None:
        self._is_serving = False
        with suppress(EdgeSpkrError):  # the loudspeaker may be what has failed
            if self._calls.news:
                self._speaker.tell(self._calls.news.pop())
            elif self.pressed.is_set():
                self._speaker.tell(f"{self._say(fault)} {self._way_in()}".strip())
        self._calls.take()
        self._calls.done()

    def _wait_and_serve(self) -> None:
        utterance = None
        if self._fault and self._calls.is_waiting():
            self._listener.hear()  # nobody is prompted while the microphone is still missing
        if self._config.starts_on_speech:
            utterance = self._listener.wait_for_speech(ROUND_SECONDS, self._calls.is_waiting)
        else:
            self._listener.idle(ROUND_SECONDS, self._calls.is_waiting)
        self._verifier.claims.roster.note_the_time()
        if self._calls.news:
            self._doorstep.tell(self._calls.news.pop())
        elif self.pressed.is_set() or utterance:
            caller, self._is_serving = self._calls.take(), True
            overheard = None if self.pressed.is_set() else utterance
            with suppress(Cancelled):
                self._serve(Arrival(None if overheard else caller, self._config.mode, overheard))
            self._is_serving = False
            self._calls.done()
        self._reports.state("locked_out", bool(self.lockout.seconds_left()))

    def _serve(self, arrival: Arrival) -> None:
        mode, claims = self._config.mode, self._verifier.claims
        may_enrol = not (arrival.overheard and self._config.can_be_called)
        if may_enrol and (enrolment := arming.take(self._verifier, arrival.name, self._clock)):
            return self._enrol(enrolment, arrival.overheard)
        if self.lockout.seconds_left():
            if not (arrival.overheard and self._told_to_wait):
                self._doorstep.tell(self._delay(), self._way_in())
            self._told_to_wait = True
            return
        self._told_to_wait = False
        if arrival.name is not None and mode not in profiles.modes_of(self._verifier.store, arrival.name):
            self._gate.note("reject", "unknown_name")
            return self._doorstep.tell(self._say("unknown_caller"), self._way_in())
        if not any(profile.mode == mode for profile in claims.roster.profiles()):
            raise EdgeSpkrError(f"nobody is enrolled in {mode} mode; run: edge-spkr enroll NAME --lock CONFIG")
        if arrival.overheard and mode == "challenge":
            arrival.overheard.skip()
        result = self._gate.visit(arrival, self.lockout, self._listener, self._doorstep.ask_for_try, self._admit)
        if result is not None:
            self._announce(result)
        if self._config.starts_on_speech:
            self._listener.skip_latest()

    def _admit(self, name: str) -> None:
        self._unlocked = self._door.pulse(name)

    def _conclude(self, entry: Entry) -> None:
        if entry.verdict == "accept" and not self._unlocked:
            entry = replace(entry, name=None, verdict="fault", reason="door_fault", likely=entry.name)
        self._reports.visit(entry)

    def _delay(self) -> str:
        if not (seconds := self.lockout.seconds_left()):
            return ""
        cause = "voice_stopped" if self.lockout.is_besieged else "too_many_failures"
        return f"{self._say(cause)} {self._say.wait(seconds)}"

    def _way_in(self) -> str:
        with suppress(EdgeSpkrError):
            if self._config.keypad and any(key.has_code for key in codes.everyones(self._verifier.store).values()):
                return self._say("use_code")
        return ""

    def _announce(self, result: Result) -> None:
        if result and self._unlocked:
            return self._doorstep.tell(self._say("welcome", name=result.name), aloud=False)
        if result:
            return self._doorstep.tell(self._say("door_fault"))
        is_explained = result.verdict == "retry" or result.reason in FINAL_REASONS - {"nobody_enrolled"}
        text = self._say.advice(result.reason, result.advice) if is_explained else self._say("not_recognised")
        self._told_to_wait = bool(delay := self._delay())
        self._doorstep.tell(text, delay, self._way_in())

    def _enrol(self, enrolment: Enrolment, overheard: Utterance | None) -> None:
        name, outcome = enrolment.name, "An enrolment at the door was cut short."
        try:
            if overheard:
                overheard.skip()
            self._doorstep.tell(self._say("enrolling", name=name))
            takes = gather_takes(enrolment, self._listener, self._doorstep.ask_for_take)
            twin = self._verifier.sounds_like(Audio.joined(takes), other_than=name)
            enrolment.finish()
            outcome = "Enrolled at the door." + f" The voice is like that of {twin!r}." * bool(twin)
            self._doorstep.tell(self._say("enrolled", name=name))
        except EnrolmentRefused as refusal:
            outcome = f"An enrolment at the door was refused: {refusal}"
            self._doorstep.tell(self._say.advice(refusal.reason, str(refusal)), self._say("not_enrolled"))
        finally:
            self._notice(name, outcome)

    def _notice(self, name: str, text: str) -> None:
        log.warning("%s: %s", name, text)
        audit.record(self._verifier.store, Entry(time.time(), GATE, name, "notice", text))

    def report_profiles(self) -> None:
        """Logs who should enrol again."""
        for person in self._verifier.people():
            if person.note:
                self._notice(person.name, person.note)
