"""Identifies the speaker of each utterance that passes through, or takes it for an enrolment."""

from __future__ import annotations

import json
import logging
import threading
from typing import NamedTuple

import numpy as np
from wyoming.event import Event

from ..attempt import Attempt
from ..audio.sources import LONGEST_SECONDS, MOST_CHANNELS, checked_rate
from ..errors import AudioError, EdgeSpkrError
from ..lock.mqtt import Publisher
from ..results import Result
from ..store.audit import Entry
from ..verifier import Verifier
from .enrolling import Enrolling
from .lines import Lines

GATE = "wyoming"
PUBLISH_SECONDS = 0.5  # a broker that is slower than this does not hold up the transcript
MOST_HELD_BYTES = 4 << 20
_SAMPLE_TYPES = {2: "<i2", 4: "<i4"}

log = logging.getLogger(__name__)


class Speakers:
    """Shared by all connections."""

    def __init__(self, verifier: Verifier, publisher: Publisher | None, enrolling: Enrolling | None) -> None:
        self.verifier, self._publisher, self._enrolling = verifier, publisher, enrolling
        self._output = Lines(1)

    @property
    def enrolling(self) -> Enrolling | None:
        return None if self._enrolling is None or self._enrolling.is_over else self._enrolling

    def attempt(self, sample_rate: int) -> Attempt | None:
        """None if nobody could be named."""
        has_anyone = self.verifier.candidates(False, "free")
        return self.verifier.stream(sample_rate=sample_rate, mode="free") if has_anyone else None

    def publish(self, result: Result) -> None:
        if self._publisher and self._publisher.is_connected:
            self._publisher.publish(Entry.of(GATE, result)).wait(PUBLISH_SECONDS)
        self._output.write(json.dumps(result.as_dict()) + "\n")


class _Format(NamedTuple):
    rate: int
    sample_type: str
    channels: int

    @classmethod
    def of(cls, chunk: Event) -> _Format:
        rate, width, channels = (chunk.data.get(key, 0) for key in ("rate", "width", "channels"))
        if width not in tuple(_SAMPLE_TYPES) or channels not in range(1, MOST_CHANNELS + 1):
            raise AudioError(f"the audio must be of 16 or 32 bits, in at most {MOST_CHANNELS} channels")
        return cls(checked_rate(rate), _SAMPLE_TYPES[width], int(channels))


class Utterance:
    """Any fault leaves the speaker unknown, and the audio still goes on to be transcribed.

    One channel is scored as it comes. Several are held, since only the whole shows which is the clearest."""

    def __init__(self, speakers: Speakers) -> None:
        self._speakers, self._enrolling = speakers, speakers.enrolling
        self.is_a_take = self._enrolling is not None
        self._format: _Format | None = None
        self._attempt: Attempt | None = None
        self._held, self._seconds = bytearray(), 0.0
        self._result: Result | None = None
        self._turn = threading.Lock()  # an upstream may answer while a chunk is being heard

    def hear(self, chunk: Event) -> None:
        with self._turn:
            try:
                if self._result is None and chunk.payload:
                    self._hear(chunk.payload, _Format.of(chunk))
            except (EdgeSpkrError, ValueError) as error:
                self._result = _unknown(error)

    def _hear(self, audio: bytes, form: _Format) -> None:
        if self._format is None:
            self._format, self._attempt = form, None if self.is_a_take else self._speakers.attempt(form.rate)
        if form != self._format:
            raise AudioError("the audio must keep to one format")
        self._seconds += len(audio) / np.dtype(form.sample_type).itemsize / form.channels / form.rate
        if self._seconds > LONGEST_SECONDS or len(self._held) + len(audio) > MOST_HELD_BYTES:
            raise AudioError("the utterance is too long")
        if self.is_a_take or form.channels > 1:
            self._held += audio
        elif self._attempt:
            self._attempt.push(np.frombuffer(audio, form.sample_type))

    def finish(self) -> Result:
        """It may be called again."""
        with self._turn:
            try:
                if self._result is None:
                    self._result = self._decide()
            except (EdgeSpkrError, ValueError) as error:
                self._result = _unknown(error)
            self._attempt, self._held = None, bytearray()
            return self._result

    def _decide(self) -> Result:
        if not (form := self._format):
            return Result("retry", "no_speech")
        held = np.frombuffer(self._held, form.sample_type).reshape(-1, form.channels)
        if self._enrolling:
            self._enrolling.add(held, form.rate)
        if not self._attempt:
            return Result("reject", "nobody_enrolled")
        if len(held):
            with self._speakers.verifier.claims.opened(held, form.rate, None) as clearest:
                self._attempt.push_all(clearest)
        return self._attempt.finish()


def _unknown(cause: Exception) -> Result:
    log.warning("cannot tell who is speaking: %s", cause)
    return Result("retry", "audio_lost")
