"""Which attempts count towards the lockout when nobody pressed a button to say that they meant one."""

from __future__ import annotations

from ..results import Result

NEAR_MISS = 4.0  # in log-likelihood


def was_chatter(results: list[Result]) -> bool:
    """True if the utterance came nowhere near anyone's words, so that it said nothing about the voice check."""

    def is_guess(result: Result) -> bool:
        if result.word_score is None or result.word_threshold is None:
            return result.score > result.threshold - NEAR_MISS
        return result.word_score > result.word_threshold - NEAR_MISS

    return not any(map(is_guess, results))
