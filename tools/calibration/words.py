"""Fits the word check."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from edge_spkr.core.calibration_table import DEFAULT_KNOT

from .evidence import Evidence
from .fitting import regress

WORDS_PRIOR = 0.3
WRONG_PHRASE_RATE = 0.003  # of the owner's recordings of other words, through both checks
NEAR_MISS_RATE = 0.025  # and of those with one word wrong, missing or extra
WRONG_WORDS_RATE = 0.03  # of other words, through the word check alone
WORD_EVIDENCE = {"fit": 1, "order": -1, "missing": -1, "extra": -1, "margin": 1}


def fit_words(rule: np.ndarray, sets: Sequence[Evidence], mode: str, matchers: Sequence[str]) -> None:
    """A condition with "near" in its name holds near misses, which may pass more often than other words may."""
    sets = [each for each in sets if len(each.of("wrong-phrase"))]
    measures = {name: sign for name, sign in WORD_EVIDENCE.items() if name != "margin" or mode == "challenge"}
    signs = {f"{matcher}_{name}": sign for matcher in matchers for name, sign in measures.items()}
    weights = regress(
        sets, "wrong-phrase", {"noisiness": 0, "enrolled_noisiness": 0, "other_talk": 0, **signs}, WORDS_PRIOR
    )
    rule["word_weights_q12"] = np.round(weights * 4096)
    simulated, needed = [each for each in sets if each.place], [0.0]  # never less than even odds
    for each in [each for each in sets if not each.place] + ([Evidence.joined(simulated)] if simulated else []):
        wrong = each.where(each.kinds == "wrong-phrase")
        scores = wrong.scores(rule, "word_score_q12")
        through_both = np.where(wrong.scores(rule) * 4096 > rule["thresholds_q12"][DEFAULT_KNOT], scores, 0)
        limits = [(through_both, WRONG_PHRASE_RATE), (scores, WRONG_WORDS_RATE)]
        limits = [(through_both, NEAR_MISS_RATE)] if "near" in each.name and not each.place else limits
        needed += [np.quantile(each_scores, 1 - rate, method="higher") + 0.01 for each_scores, rate in limits]
    rule["word_threshold_q12"] = max(needed) * 4096
