"""Builds one profile from takes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from .attempt import MOST_KEPT_SECONDS, Scoring
from .audio.sources import Audio, Source, describe, opened
from .core.enrolment import CoreEnrolment
from .core.header import RATE, TAKES_WANTED
from .core.model import Profile
from .errors import EnrolmentRefused
from .prompts import plain_digits
from .results import LeftOut, Progress
from .terms import Mode
from .wording import ADVICE, DROPPED_ZERO

if TYPE_CHECKING:
    from .live.utterances import Utterance

_NOTHING = Audio(np.zeros(0, np.int32), RATE)


class Enrolment:
    """A profile in the making. `Verifier.enrolment` makes it, and it belongs to one thread at a time.

    Add takes until `progress.percent` is 100, and then finish. A take that is bad, or that proves unlike the
    others, costs only that take: it goes into `progress.left_out`, and the rest are kept.

    Example:
        >>> enrolment = verifier.enrolment("cy")
        >>> for take in ["a.wav", "b.wav", "c.wav"]:
        ...     progress = enrolment.add(take)
        >>> enrolment.finish().name
        'cy'
    """

    def __init__(
        self,
        scoring: Scoring,
        name: str,
        mode: Mode,
        *,
        extend: Profile | None = None,
        save: Callable[[Profile], None] | None = None,
        guided: bool = False,
    ) -> None:
        self._scoring, self._save = scoring, save
        self.name, self.mode = name, extend.mode if extend else mode
        self._offered = 0
        self._kept: list[tuple[int, str]] = []  # each good take's number and label
        self._core = CoreEnrolment(scoring.model, self.mode, extend, guided=guided)
        self.progress = Progress.from_core(self.mode, self._core.progress())
        self._refused: list[LeftOut] = []
        self._start = _NOTHING  # of the take being heard

    def add(
        self, take: Source, text: str | None = None, *, sample_rate: int | None = None, channel: int | None = None
    ) -> Progress:
        """Adds a take if it is good, and returns the progress, whose `reason` says what was wrong if not.

        Args:
            take: A path, or an array with `sample_rate`.
            text: The digits that a challenge take says.
        """
        with opened(take, self._scoring.model, sample_rate, channel) as audio:
            self._hear(audio.blocks(), audio.sample_rate, text, is_live=False)
        return self._end_take(describe(take, self._offered))

    def add_live(self, utterance: Utterance) -> Audio:
        # The take that `progress` asks for. Returns what it heard.
        self._hear(utterance.blocks(), utterance.sample_rate, self.progress.digit, is_live=True)
        if utterance.audio_lost:
            self._core.audio_lost()
        heard = self._start
        self._end_take(f"take {len(self._kept) + 1}")
        return heard

    def _hear(self, blocks: Iterable[np.ndarray], rate: int, text: str | None, is_live: bool) -> None:
        self._core.begin_take(rate, plain_digits(text) if text is not None and text != "" else None)
        start, room = [np.zeros(0, np.int32)], MOST_KEPT_SECONDS * rate if is_live or self._scoring.embedder else 0
        for block in blocks:
            if room > 0:
                start.append(block[:room])
                room -= len(block)
            if self._core.push(block) and is_live:
                break
        self._start = Audio(np.concatenate(start), rate)

    def _end_take(self, label: str) -> Progress:
        embedder, start, self._start = self._scoring.embedder, self._start, _NOTHING
        core = self._core.end_take(embedder.vector(self._scoring.model, start) if embedder else None)
        progress = Progress.from_core(self.mode, core)
        if progress.kept:
            self._kept.append((self._offered, label))
        else:
            self._refused.append(LeftOut(self._offered, label, progress.reason, progress.advice))
        self._offered += 1
        self.progress = replace(progress, left_out=self._left_out())
        return self.progress

    def _left_out(self) -> tuple[LeftOut, ...]:
        reasons = [self._core.take_reason(index) for index in range(len(self._kept))]
        dropped = [
            LeftOut(take, label, reason, ADVICE[reason])
            for (take, label), reason in zip(self._kept, reasons, strict=True)
            if reason != "match"
        ]
        return tuple(sorted(self._refused + dropped, key=lambda each: each.take))

    def require(
        self, take: Source, text: str | None = None, *, sample_rate: int | None = None, channel: int | None = None
    ) -> Progress:
        """As `add`, but a bad take raises EnrolmentRefused. A few single digits may be too faint to use."""
        progress, index = self.add(take, text, sample_rate=sample_rate, channel=channel), self._offered - 1
        is_faint_digit = progress.reason in ("no_speech", "too_short") and text and len(plain_digits(text)) == 1
        if not (progress.kept or is_faint_digit):
            raise EnrolmentRefused(f"{describe(take, index)}: {progress.advice}", progress.reason, index)
        return progress

    def latest_embedding(self) -> np.ndarray:
        # Of the last take that was kept.
        return self._core.embedding(len(self._kept) - 1)

    def finish(self) -> Profile:
        """Checks the takes against each other, saves the profile and returns it. `progress` is then final.

        Raises:
            EnrolmentRefused: The good takes are too few, too few agree, or the calibration does not cover the audio.
        """
        data, core = self._core.finish()
        final = Progress.from_core(self.mode, core)
        self.progress = replace(final, kept=bool(data), left_out=self._left_out())
        if not data:
            raise self._refusal(core.lacking_ms)
        profile = Profile(self._scoring.model, data, self.name)
        if self._save:
            self._save(profile)
        return profile

    def _refusal(self, lacking_ms: int) -> EnrolmentRefused:
        progress = self.progress
        is_lacking = progress.reason == "too_few_takes" or (progress.reason == "too_short" and lacking_ms)
        lacking = self._what_is_lacking(lacking_ms) if is_lacking else ""
        # The cause is a take that was left out: for this very reason, or for any if too little remains.
        cause = next((each for each in progress.left_out if is_lacking or each.reason == progress.reason), None)
        if cause:
            return EnrolmentRefused(f"{cause} {lacking}".rstrip(), cause.reason, cause.take)
        return EnrolmentRefused(lacking or progress.advice, progress.reason)

    def _what_is_lacking(self, lacking_ms: int) -> str:
        progress = self.progress
        if progress.reason == "too_short":
            return (
                f"That is only {progress.speech_seconds:.1f} s of speech, pauses aside. Give at least "
                f"{math.ceil(lacking_ms / 1000)} s more; 15 s in all is best."
            )
        if self.mode != "challenge":
            return "" if progress.left_out else progress.advice
        digits = [str(digit) for digit, takes in enumerate(progress.digit_takes) if takes < TAKES_WANTED]
        hint = f" {DROPPED_ZERO}" if digits == ["0"] else ""
        return f"{progress.advice} Still lacking: {' '.join(digits)}.{hint}"
