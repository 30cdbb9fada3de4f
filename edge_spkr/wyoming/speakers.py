"""Identifies the speaker of each utterance that passes through, or takes it for an enrolment."""

from __future__ import annotations

import json
import logging
import threading

import numpy as np

from ..attempt import MOST_KEPT_SECONDS, Attempt
from ..enrolment import Enrolment
from ..errors import AudioError, EdgeSpkrError, EnrolmentRefused
from ..lock.mqtt import Publisher
from ..results import Result
from ..store.audit import Entry
from ..verifier import Verifier

GATE = "wyoming"
PUBLISH_SECONDS = 0.5  # a broker that is slower than this does not hold up the transcript
_SAMPLE_TYPES = {2: "<i2", 4: "<i4"}

log = logging.getLogger(__name__)


class Speakers:
    """Shared by all connections."""

    def __init__(
        self, verifier: Verifier, publisher: Publisher | None = None, enrolment: Enrolment | None = None
    ) -> None:
        self.verifier, self._publisher, self.enrolment = verifier, publisher, enrolment
        self._enrolling = threading.Lock()

    def publish(self, result: Result) -> None:
        entry = Entry.of(GATE, result)
        if self._publisher and self._publisher.is_connected:
            self._publisher.publish(entry).wait(PUBLISH_SECONDS)
        try:
            print(json.dumps(result.as_dict()), flush=True)
        except OSError as error:
            log.warning("cannot print the result: %s", error.strerror)

    def add_take(self, samples: np.ndarray, sample_rate: int) -> None:
        with self._enrolling:
            if not (enrolment := self.enrolment):
                return
            progress = enrolment.add(samples, sample_rate=sample_rate)
            log.info("Enrolling %s: %d%%. %s", enrolment.name, progress.percent, progress.advice)
            if progress.percent < 100:
                return
            self.enrolment = None
            try:
                log.info("Enrolled %s.", enrolment.finish().name)
            except EnrolmentRefused as refusal:
                log.warning("%s was not enrolled: %s", enrolment.name, refusal)


class Utterance:
    """Any fault leaves the speaker unknown, and the audio still goes on to be transcribed."""

    def __init__(self, speakers: Speakers) -> None:
        self._speakers, self.is_a_take = speakers, speakers.enrolment is not None
        self._attempt: Attempt | None = None
        self._take: list[np.ndarray] = []
        self._format: tuple[int, int, int] | None = None
        self._has_failed, self._length = False, 0

    def hear(self, audio: bytes, rate: int, width: int, channels: int) -> None:
        try:
            if not self._has_failed:
                self._hear(audio, rate, width, channels)
        except (EdgeSpkrError, ValueError) as error:
            log.warning("cannot tell who is speaking: %s", error)
            self._has_failed = True

    def _hear(self, audio: bytes, rate: int, width: int, channels: int) -> None:
        if width not in _SAMPLE_TYPES or self._format not in (None, (rate, width, channels)):
            raise AudioError("the audio must keep to one format, of 16 or 32 bits")
        verifier, samples = (
            self._speakers.verifier,
            np.frombuffer(audio, _SAMPLE_TYPES[width]).reshape(-1, channels)[:, 0],
        )
        if not self._format and not self.is_a_take and verifier.candidates(False, "free"):
            self._attempt = verifier.stream(sample_rate=rate, mode="free")
        self._format, self._length = (rate, width, channels), self._length + len(samples)
        if self._attempt:
            self._attempt.push(samples)
        elif self.is_a_take and self._length <= MOST_KEPT_SECONDS * rate:
            self._take.append(samples)

    def finish(self) -> str | None:
        """Returns the speaker's name, once it has been published."""
        result = Result("retry", "audio_lost") if self._has_failed else Result("reject", "nobody_enrolled")
        try:
            if self._take and self._format and not self._has_failed:
                self._speakers.add_take(np.concatenate(self._take), self._format[0])
            elif self._attempt and not self._has_failed:
                result = self._attempt.finish()
        except EdgeSpkrError as error:
            log.warning("cannot tell who is speaking: %s", error)
        if not self.is_a_take:
            self._speakers.publish(result)
        return result.name
