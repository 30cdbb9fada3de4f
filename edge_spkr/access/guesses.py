"""Telling guesses from chatter, where nobody pressed a button to say that they meant one."""

from __future__ import annotations

from ..clock import Clock
from ..prompts import Prompt
from ..results import Result

NEAR_MISS = 4.0  # in log-likelihood
STANDING_SECONDS = 60


def was_chatter(results: list[Result]) -> bool:
    """True if the utterance came nowhere near anyone's words, so that it said nothing about the voice check."""

    def is_guess(result: Result) -> bool:
        if result.word_score is None or result.word_threshold is None:
            return result.score > result.threshold - NEAR_MISS
        return result.word_score > result.word_threshold - NEAR_MISS

    return not any(map(is_guess, results))


class StandingPrompt:
    """A prompt that only chatter has answered is asked again, for a minute. So nobody can draw prompts until one suits
    a recording, and nobody has to wait for one."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._digits, self._drawn_at = clock, "", 0.0

    def digits(self) -> str:
        if not self._digits or self._clock.read() - self._drawn_at > STANDING_SECONDS:
            self._digits, self._drawn_at = Prompt().digits, self._clock.read()
        return self._digits

    def use_up(self) -> None:
        self._digits = ""
