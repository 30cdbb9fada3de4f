"""Builds one profile from takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ._native import ffi, lib
from .attempt import MOST_KEPT_SECONDS, Scoring
from .audio.sources import Audio, Source, describe, load, to_pcm
from .core.model import MODES, Profile, check, choice, set_up
from .errors import EnrolmentRefused
from .prompts import plain_digits
from .results import Progress

_TOO_SHORT = {
    "free": "That is too short: an enrolment needs 3 s of speech at the least, and 15 s is best.",
    "phrase": "The phrase is too short. Choose one that takes over a second to say, such as four or more syllables.",
}


class Enrolment:
    """Add takes until the progress is 100%, then finish. A take that is refused is left out."""

    def __init__(
        self,
        scoring: Scoring,
        name: str,
        mode: str,
        *,
        extend: Profile | None = None,
        save: Callable[[Profile], None] | None = None,
    ) -> None:
        self._scoring, self._extend, self._save = scoring, extend, save
        self.name, self.mode = name, "free" if extend else mode
        self.progress = Progress(0, 0.0, "too_few_takes", (0,) * 10, 0.0)
        self.word_fit = 0.0  # after finishing: how well the least typical take's words fit the others'
        self._offered = 0
        self._kept: list[tuple[int, str]] = []  # each good take's number and label
        options = ffi.new("spkr_enrolment_options *", {"mode": choice("mode", mode, MODES)})
        options.extend = extend.handle if extend else ffi.NULL
        size = lib.spkr_enrolment_size(scoring.model.handle, options)
        self._handle, self._memory = set_up(
            "spkr_enrolment", size, lib.spkr_enrolment_init, scoring.model.handle, options, subject="enrolment"
        )

    def add(
        self, take: Source, text: str | None = None, *, sample_rate: int | None = None, channel: int | None = None
    ) -> Progress:
        """`text` is the digits that a challenge take says."""
        audio = load(take, self._scoring.model, sample_rate, channel)
        digits = plain_digits(text).encode() if text not in (None, "") else ffi.NULL
        check(lib.spkr_enrolment_begin_take(self._handle, audio.sample_rate, digits), "this enrolment")
        lib.spkr_enrolment_push(self._handle, to_pcm(audio.samples), len(audio.samples))
        if embedder := self._scoring.embedder:
            start = Audio(audio.samples[: MOST_KEPT_SECONDS * audio.sample_rate], audio.sample_rate)
            if (vector := embedder.vector(self._scoring.model, start)) is not None:
                check(lib.spkr_enrolment_outside_vector(self._handle, to_pcm(vector), len(vector)))
        progress = ffi.new("spkr_progress *")
        check(lib.spkr_enrolment_end_take(self._handle, progress))
        self.progress = Progress.from_core(progress)
        if self.progress.kept:
            self._kept.append((self._offered, describe(take, self._offered)))
        self._offered += 1
        return self.progress

    def require(
        self, take: Source, text: str | None = None, *, sample_rate: int | None = None, channel: int | None = None
    ) -> Progress:
        """As `add`, but a bad take refuses the whole enrolment. The core excuses a few faint single digits."""
        progress, index = self.add(take, text, sample_rate=sample_rate, channel=channel), self._offered - 1
        is_faint_digit = progress.reason in ("no_speech", "too_short") and text and len(plain_digits(text)) == 1
        if not (progress.kept or is_faint_digit):
            raise EnrolmentRefused(f"{describe(take, index)}: {progress.advice}", progress.reason, index)
        return progress

    def latest_embedding(self) -> np.ndarray:
        """Of the last take that was kept."""
        length = ffi.new("size_t *")
        embedding = lib.spkr_enrolment_embedding_q14(self._handle, len(self._kept) - 1, length)
        return np.array(ffi.unpack(embedding, length[0])) / 2**14

    def finish(self) -> Profile:
        """Checks the takes against each other and saves the profile, or raises EnrolmentRefused."""
        room = ffi.new("uint32_t[]", lib.SPKR_MOST_PROFILE_BYTES // 4)
        size, progress = ffi.new("size_t *"), ffi.new("spkr_progress *")
        check(lib.spkr_enrolment_finish(self._handle, room, size, progress), "this enrolment")
        self.word_fit = progress.word_fit_q12 / 4096
        if not size[0]:
            raise self._refusal(progress)
        profile = Profile(self._scoring.model, ffi.buffer(room, size[0])[:], self.name)
        if self._save:
            self._save(profile)
        return profile

    def _refusal(self, core: Any) -> EnrolmentRefused:
        progress = Progress.from_core(core)
        if core.take >= 0:
            number, label = self._kept[core.take]
            return EnrolmentRefused(f"{label}: {progress.advice}", progress.reason, number)
        message = _TOO_SHORT[self.mode] if progress.reason == "too_short" else progress.advice
        if self.mode == "challenge":
            lacking = [str(digit) for digit, takes in enumerate(progress.digit_takes) if takes < lib.SPKR_TAKES_WANTED]
            message += f" Still lacking: {' '.join(lacking)}."
        return EnrolmentRefused(message, progress.reason)
