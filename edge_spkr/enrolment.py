"""Builds one profile from takes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .attempt import MOST_KEPT_SECONDS, Scoring
from .audio.sources import Audio, Source, describe, opened
from .core.enrolment import CoreEnrolment
from .core.header import RATE, TAKES_WANTED
from .core.model import Profile
from .errors import EnrolmentRefused
from .prompts import plain_digits
from .results import Progress
from .terms import Mode
from .wording import ADVICE, DROPPED_ZERO

if TYPE_CHECKING:
    from .live.utterances import Utterance

_NOTHING = Audio(np.zeros(0, np.int32), RATE)


class Enrolment:
    """A profile in the making. `Verifier.enrolment` makes it, and it belongs to one thread at a time.

    Add takes until `progress.percent` is 100, and then finish. A take that is refused is left out, and one that
    proves unlike the others is dropped again, so that only that one need be repeated.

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
        self._dropped: EnrolmentRefused | None = None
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
        self.progress = Progress.from_core(self.mode, core)
        if self.progress.kept:
            self._kept.append((self._offered, label))
            self._dropped = self._refusal(core) if core.take >= 0 else None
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
            refusal = self._refusal(progress)
            lacks_the_dropped = self.mode == "phrase" and refusal.reason == "too_few_takes"
            raise (self._dropped if lacks_the_dropped else None) or refusal
        profile = Profile(self._scoring.model, data, self.name)
        if self._save:
            self._save(profile)
        return profile

    def _refusal(self, core: Any) -> EnrolmentRefused:
        progress = Progress.from_core(self.mode, core)
        if core.take >= 0:
            number, label = self._kept[core.take]
            return EnrolmentRefused(f"{label}: {ADVICE[progress.reason]}", progress.reason, number)
        message = progress.advice
        if progress.reason == "too_short" and core.lacking_ms:
            message = (
                f"That is only {progress.speech_seconds:.1f} s of speech, pauses aside. Give at least "
                f"{math.ceil(core.lacking_ms / 1000)} s more; 15 s in all is best."
            )
        if self.mode == "challenge" and progress.reason == "too_few_takes":
            lacking = [str(digit) for digit, takes in enumerate(progress.digit_takes) if takes < TAKES_WANTED]
            message += f" Still lacking: {' '.join(lacking)}."
            message += f" {DROPPED_ZERO}" if lacking == ["0"] else ""
        return EnrolmentRefused(message, progress.reason)
