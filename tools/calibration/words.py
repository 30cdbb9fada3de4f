"""Fits the word check: its weights on the owners' wrong words, and its threshold on whole visits of them."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from edge_spkr.core.header import VERDICTS, VISIT_TRIES

from .evidence import Evidence
from .fitting import regress
from .near_misses import SUFFIX

WORDS_PRIOR = 0.3
# The shares of the owner's visits with wrong words that may open, through both checks.
WRONG_VISITS = {"phrase": 0.018, "challenge": 0.007}  # only one wrong answer in four is a digit off
EDITED_VISITS = 0.15  # a word too few or too many. Some edits add or cut next to nothing, and a visit has three
THRESHOLDS_Q12 = range(0, 30 * 4096, 64)  # never less than even odds

# The sign that each term's weight may have. In a phrase, a high mean may excuse a bad stretch, since noise raises both.
# With digits, the margin would then pass talk that fits no digit at all.
TERMS = {"missing": -1, "unexplained": -1, "order": -1, "extra": -1}
MODE_TERMS = {"phrase": {"mean": 0}, "challenge": {"mean": -1, "margin": 1, "last": 1}}


def _opened(wrong: Evidence, rule: np.ndarray) -> float:
    """The share of visits. Where the trials make none, each stands for three tries."""
    visits = wrong.visits("wrong-phrase", rule)
    if not len(visits):
        return VISIT_TRIES * float(wrong.accepted(rule).mean())
    return float((visits["verdict"] == VERDICTS.index("accept")).any(1).mean())


def _needed_threshold_q12(evidence: Evidence, rule: np.ndarray, mode: str) -> int:
    wrong, trial_rule = evidence.where(evidence.kinds == "wrong-phrase"), rule.copy()

    def is_enough(threshold_q12: int) -> bool:
        trial_rule["word_threshold_q12"] = threshold_q12
        return _opened(wrong, trial_rule) <= (EDITED_VISITS if evidence.name.endswith(SUFFIX) else WRONG_VISITS[mode])

    return THRESHOLDS_Q12[min(bisect_left(THRESHOLDS_Q12, True, key=is_enough), len(THRESHOLDS_Q12) - 1)]


def fit_words(rule: np.ndarray, sets: Sequence[Evidence], mode: str, matchers: Sequence[str]) -> None:
    """The rule already has its voice's weights and thresholds."""
    sets = [each for each in sets if len(each.of("wrong-phrase"))]
    signs = {f"{matcher}_{name}": sign for matcher in matchers for name, sign in (TERMS | MODE_TERMS[mode]).items()}
    weights = regress(sets, "wrong-phrase", {"noisiness": 0, "enrolled_noisiness": 0, **signs}, WORDS_PRIOR)
    rule["word_weights_q12"] = np.round(weights * 4096)
    pools = defaultdict(list)
    for each in sets:
        pools[each.name, bool(each.place)].append(each)
    rule["word_threshold_q12"] = max(
        _needed_threshold_q12(Evidence.joined(pool), rule, mode) for pool in pools.values()
    )
