"""Telling guesses from chatter, where nobody pressed a button to say that they meant one."""

from __future__ import annotations

from ..clock import Clock
from ..prompts import Prompt
from ..results import Result
from ..terms import Mode

# In log-likelihood, below the thresholds.
NEAR_VOICE, NEAR_DIGITS = 8.0, 4.0
NEAR_PHRASE = 5.0  # a phrase is matched with its owner's own takes, so it scores lower in another voice
STANDING_SECONDS = 60


def _is_guess(result: Result, mode: Mode | None) -> bool:
    voice_lead = result.score - result.threshold
    if result.word_score is None or result.word_threshold is None:
        return voice_lead > -NEAR_VOICE / 2
    word_lead = result.word_score - result.word_threshold
    if mode != "challenge":
        return word_lead > -NEAR_PHRASE
    if voice_lead > -NEAR_VOICE:
        return word_lead > -NEAR_DIGITS
    return word_lead >= 0


def was_chatter(results: list[Result], mode: Mode | None) -> bool:
    """True if the utterance came nowhere near opening for anyone, and was no attempt to say their words."""
    return not any(_is_guess(result, mode) for result in results)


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
