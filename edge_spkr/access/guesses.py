"""Which attempts count towards the lockout when nobody pressed a button to say that they meant one."""

from __future__ import annotations

import time
from collections.abc import Callable

from ..results import Result

NEAR_MISS = 4.0  # in log-likelihood
PROMPT_BURST, SECONDS_A_PROMPT = 10, 30.0


def was_chatter(results: list[Result]) -> bool:
    """True if the utterance came nowhere near anyone's words, so that it said nothing about the voice check."""

    def is_guess(result: Result) -> bool:
        if result.word_score is None or result.word_threshold is None:
            return result.score > result.threshold - NEAR_MISS
        return result.word_score > result.word_threshold - NEAR_MISS

    return not any(map(is_guess, results))


class PromptBudget:
    """Chatter costs no failure, so this is what stops someone from drawing prompts until one matches a recording."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._left, self._counted_at = clock, float(PROMPT_BURST), clock()

    def take(self) -> bool:
        now = self._clock()
        self._left, self._counted_at = min(self._left + (now - self._counted_at) / SECONDS_A_PROMPT, PROMPT_BURST), now
        if self._left < 1:
            return False
        self._left -= 1
        return True

    def refill(self) -> None:
        self._left = PROMPT_BURST
