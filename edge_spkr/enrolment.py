"""Builds one profile from takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .attempt import MOST_KEPT_SECONDS, Scoring
from .audio.sources import Audio, Source, describe, load
from .core.enrolment import CoreEnrolment
from .core.header import TAKES_WANTED
from .core.model import Profile
from .errors import EnrolmentRefused
from .prompts import plain_digits
from .results import Progress

_TOO_SHORT = {
    "free": "That is too short: an enrolment needs 3 s of speech at the least, and 15 s is best.",
    "phrase": "The phrase is too short. Choose one that takes over a second to say, such as four or more syllables.",
}


class Enrolment:
    """A profile in the making. `Verifier.enrolment` makes it, and it belongs to one thread at a time.

    Add takes until `progress.percent` is 100, and then finish. A take that is refused is left out.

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
        mode: str,
        *,
        extend: Profile | None = None,
        save: Callable[[Profile], None] | None = None,
    ) -> None:
        self._scoring, self._save = scoring, save
        self.name, self.mode = name, extend.mode if extend else mode
        self.progress = Progress(0, 0.0, "too_few_takes", (0,) * 10, 0.0)
        self._offered = 0
        self._kept: list[tuple[int, str]] = []  # each good take's number and label
        self._core = CoreEnrolment(scoring.model, self.mode, extend)

    def add(
        self, take: Source, text: str | None = None, *, sample_rate: int | None = None, channel: int | None = None
    ) -> Progress:
        """Adds a take if it is good, and returns the progress, whose `reason` says what was wrong if not.

        Args:
            take: A path, or an array with `sample_rate`.
            text: The digits that a challenge take says.
        """
        audio = load(take, self._scoring.model, sample_rate, channel)
        model, embedder = self._scoring.model, self._scoring.embedder
        start = Audio(audio.samples[: MOST_KEPT_SECONDS * audio.sample_rate], audio.sample_rate)
        digits = plain_digits(text) if text not in (None, "") else None
        self.progress = Progress.from_core(
            self._core.add(
                audio.samples, audio.sample_rate, digits, lambda: embedder.vector(model, start) if embedder else None
            )
        )
        if self.progress.kept:
            self._kept.append((self._offered, describe(take, self._offered)))
        self._offered += 1
        return self.progress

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
        """Checks the takes against each other, saves the profile and returns it.

        Raises:
            EnrolmentRefused: The takes are too few, disagree, or are audio that the calibration does not cover.
        """
        data, progress = self._core.finish()
        if not data:
            raise self._refusal(progress)
        profile = Profile(self._scoring.model, data, self.name)
        if self._save:
            self._save(profile)
        return profile

    def _refusal(self, core: Any) -> EnrolmentRefused:
        progress = Progress.from_core(core)
        if core.take >= 0:
            number, label = self._kept[core.take]
            return EnrolmentRefused(f"{label}: {progress.advice}", progress.reason, number)
        message = _TOO_SHORT[self.mode] if progress.reason == "too_short" else progress.advice
        if self.mode == "challenge" and progress.reason == "too_few_takes":
            lacking = [str(digit) for digit, takes in enumerate(progress.digit_takes) if takes < TAKES_WANTED]
            message += f" Still lacking: {' '.join(lacking)}."
        return EnrolmentRefused(message, progress.reason)
