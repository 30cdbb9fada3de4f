"""The promise, and the thresholds that keep it: one stranger in 1,000 over all places, and three in any one kind."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from edge_spkr.core.calibration_table import DEFAULT_KNOT, THRESHOLD_RATES
from edge_spkr.core.header import EVIDENCE_NAMES, LOWEST_SCORE, MATCHERS

from .evidence import Evidence

ONE_KIND = 3  # times the rate
MOST_STRANGERS = 3000  # of one condition, so that a large folder does not drown the rest
LEAST_IN_A_KIND = 3000
RESAMPLINGS = 24
LEAST_UNSEEN_MARGIN = 0.03  # as a cosine: another population differs more than two halves of one do
LEAST_VISITS, LEAST_VISIT_MARGIN = 500, 0.2


class Limit(NamedTuple):
    """These conditions' strangers together may get in at `allowance` times the rate."""

    conditions: list[int]
    allowance: float


class Promise(NamedTuple):
    conditions: list[Evidence]
    limits: list[Limit]
    own: int  # how many of the conditions are the mode's own

    @classmethod
    def over(cls, own: Sequence[Evidence], also: Sequence[Evidence] = ()) -> Promise:
        """Each kind of place is held to the promise, and so is each folder. `also` counts as one more kind."""
        kinds = defaultdict(list)
        for number, each in enumerate(own):
            kinds["place", each.place].append(number)
            kinds["folder", each.name].append(number)
        kinds["also", ""] = list(range(len(own), len(own) + len(also)))
        conditions = [*own, *also]
        counts = [min((each.kinds == "stranger").sum(), MOST_STRANGERS) for each in conditions]
        limits = [Limit(its, ONE_KIND) for its in kinds.values() if sum(counts[n] for n in its) >= LEAST_IN_A_KIND]
        return cls(conditions, [Limit(list(range(len(own))), 1), *limits], len(own))


def some(rows: np.ndarray) -> np.ndarray:
    return rows[np.random.default_rng(0).permutation(len(rows))[:MOST_STRANGERS]]


def tail_scores(scores: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """The scores exceeded at these rates: counted where there are enough trials, and beyond along a normal tail."""
    ordered, rates = np.sort(scores)[::-1], np.minimum(rates, 0.4)
    edge = min(max(10 / len(ordered), 3e-4), 0.4)
    top = ordered[: max(round(30 * edge * len(ordered)), 2)]
    top = top[top > LOWEST_SCORE]
    slope = np.polyfit(-ndtri((np.arange(len(top)) + 0.5) / len(ordered)), top, 1)[0] if len(top) > 1 else 0
    return np.quantile(ordered, 1 - np.maximum(rates, edge)) + slope * np.maximum(ndtri(edge) - ndtri(rates), 0)


def upper_spread(scores: np.ndarray) -> float:
    """The standard deviation, as the upper tail shows it."""
    return float(np.subtract(*np.quantile(scores, [0.975, 0.84])))


def stranger_scores(evidence: Evidence, rule: np.ndarray) -> np.ndarray:
    """The lowest score for those whose audio is refused."""
    strangers = evidence.where(evidence.kinds == "stranger")
    return np.where(strangers.is_judged, strangers.scores(rule), LOWEST_SCORE)


def _needed(limits: Sequence[Limit], scores: Sequence[np.ndarray]) -> np.ndarray:
    pools = [(np.concatenate([scores[n] for n in limit.conditions]), limit.allowance) for limit in limits]
    return np.max([tail_scores(pool, THRESHOLD_RATES * allowance) for pool, allowance in pools if len(pool) > 2], 0)


def unseen_margin(promise: Promise, rule: np.ndarray) -> float:
    """False accepts come from a few pairs of like voices, so other speakers would need another threshold. This is one
    standard deviation of that difference, from how the threshold varies over halves of these speakers."""
    strangers = [each.where(each.kinds == "stranger") for each in promise.conditions]
    strangers = [each.where(some(np.arange(len(each.kinds)))) for each in strangers]
    scores = [stranger_scores(each, rule) for each in strangers]
    speakers = np.unique(np.concatenate([np.append(each.claimed, each.speaking) for each in strangers]))
    pairs = [np.searchsorted(speakers, [each.claimed, each.speaking]) for each in strangers]
    halves = np.random.default_rng(0).random((RESAMPLINGS, len(speakers))) < 0.5
    kept = ([its[half[pair].all(0)] for its, pair in zip(scores, pairs, strict=True)] for half in halves)
    found = [_needed(promise.limits[:1], each)[DEFAULT_KNOT] for each in kept if sum(map(len, each[: promise.own])) > 2]
    return float(2**0.5 * np.std(found)) if found else 0.0


def least_margin(rule: np.ndarray) -> float:
    return float(LEAST_UNSEEN_MARGIN * rule["voice_weights_q12"][EVIDENCE_NAMES.index("cosine")] / 4096)


def _kept(limits: Sequence[Limit], scores: Sequence[np.ndarray], margin: float) -> np.ndarray:
    """The worst of many kinds is high by chance already, so it gets no margin."""
    return np.maximum(_needed(limits[:1], scores) + margin, _needed(limits, scores))


def thresholds(promise: Promise, rule: np.ndarray, margin: float) -> np.ndarray:
    """For single attempts, at THRESHOLD_RATES."""
    return _kept(promise.limits, [some(stranger_scores(each, rule)) for each in promise.conditions], margin)


def visit_margin(promise: Promise, rule: np.ndarray, margin: float) -> float:
    """What a visit adds to the rule's threshold. A stranger's tries are alike, so that is far less than three separate
    chances need. It is 0, which judges a visit at a third of the rate, if the trials hold too few."""
    voice_alone = rule.copy()
    voice_alone["matchers"], voice_alone["visit_margin_q12"] = MATCHERS["network"], 1
    bests = [some(each.visit_scores("stranger", voice_alone)).max(1) for each in promise.conditions]
    overall, *kinds = promise.limits
    if sum(len(bests[n]) for n in overall.conditions) < LEAST_VISITS:
        return 0.0
    kinds = [kind for kind in kinds if sum(len(bests[n]) for n in kind.conditions) >= LEAST_IN_A_KIND]
    needed = _kept([overall, *kinds], bests, margin)[DEFAULT_KNOT]
    return max(float(needed - rule["thresholds_q12"][DEFAULT_KNOT] / 4096), LEAST_VISIT_MARGIN)


def as_thresholds_q12(scores: np.ndarray) -> np.ndarray:
    return np.ceil(np.maximum.accumulate(np.clip(scores, LOWEST_SCORE / 2, -LOWEST_SCORE)) * 4096)
