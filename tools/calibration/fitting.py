"""Fits the voice's weights and thresholds to the core's evidence. Training and `calibrate` share it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from edge_spkr.core.calibration_table import DEFAULT_KNOT, RULE, THRESHOLD_RATES
from edge_spkr.core.header import EVIDENCE_NAMES, MATCHERS
from edge_spkr.errors import UsageError

from . import thresholds
from .evidence import Evidence
from .thresholds import Promise, some
from .weights import Tail, Trade, for_a_strict_threshold, logistic

OWNER_PRIOR = 0.03  # low, so that a regression attends to the scores near a strict threshold
ERRORS_FOR_SUPPORT = 10  # a rate counts as measured if the trials would show this many false accepts at it
LEAST_SUPPORT = 1000  # trials that cannot measure one in so many get a far stricter threshold

# Each matcher's terms, with the weights that a fit starts from. A weight keeps its sign.
VOICE_TERMS: dict[str, dict[str, float]] = {
    "network": {"cosine": 1, "crowding": -0.34, "enrolled_crowding": -0.34, "length": -0.025, "repetition": -0.09},
    "channel": {"lost_bands": -0.1, "steady_sound": -0.05, "odd_speed": -0.05},  # for a network that hears it
    "outside": {"outside_cosine": 0.6, "outside_crowding": -0.6},
    "vq": {"vq": 1, "clear_vq": 1},
    "gmm": {"gmm": 1},
    "svm": {"svm": 1},
}
LEARNED_WEIGHT = -0.015  # against the cosine's: a profile that has learned is a little more like everyone in its place


def _columns(names: Sequence[str]) -> list[int]:
    return [EVIDENCE_NAMES.index(name) for name in names]


def _sides(sets: Sequence[Evidence], against: str, names: Sequence[str]) -> list[list[np.ndarray]]:
    return [[some(each.of(kind))[:, _columns(names)] for each in sets] for kind in ("owner", against)]


def regress(sets: Sequence[Evidence], against: str, signs: dict[str, float], prior: float) -> np.ndarray:
    """A weight for each of EVIDENCE_NAMES. A term whose weight has the wrong sign is left out; 0 allows either."""
    names, weights = list(signs), np.zeros(len(EVIDENCE_NAMES))
    while names:
        owners, others = _sides(sets, against, names)
        offset, found = logistic(owners, others, prior)
        wrongness = -found * np.concatenate(others).std(0) * [signs[name] for name in names]
        if wrongness.max() <= 0:
            weights[_columns(["one", *names])] = offset, *found
            break
        del names[wrongness.argmax()]
    return weights


def _trade(promise: Promise, names: Sequence[str]) -> Trade:
    owners, strangers = _sides(promise.conditions, "stranger", names)
    pools = [(np.concatenate([strangers[n] for n in each.conditions]), each.allowance) for each in promise.limits]
    tails = [
        Tail(rows, len(rows) * allowance * THRESHOLD_RATES[DEFAULT_KNOT]) for rows, allowance in pools if len(rows)
    ]
    return Trade(owners[: promise.own], tails)


def voice_weights(promises: Sequence[Promise], terms: dict[str, float]) -> np.ndarray:
    """One set for all the promises, scaled to give a log-likelihood ratio."""
    sets, names = [each for promise in promises for each in promise.conditions[: promise.own]], list(terms)
    # Alone, a classical matcher mostly hears the channel, and no weights make that safe.
    if not any(name.endswith("cosine") for name in names):
        return regress(sets, "stranger", terms, OWNER_PRIOR)
    start = np.array([*terms.values()]) / terms[names[0]]
    direction = for_a_strict_threshold(start, np.sign(start), [_trade(promise, names) for promise in promises])
    owners, strangers = ([rows @ direction[:, None] for rows in side] for side in _sides(sets, "stranger", names))
    offset, (slope,) = logistic(owners, strangers, OWNER_PRIOR)
    weights = np.zeros(len(EVIDENCE_NAMES))
    weights[_columns(["one", *names])] = offset, *direction * max(slope, 0)
    weights[EVIDENCE_NAMES.index("learned")] = LEARNED_WEIGHT * weights[EVIDENCE_NAMES.index("cosine")]
    return weights


def supported_one_in(sets: Sequence[Evidence]) -> int:
    """Simulated places are made from the real trials, so they add nothing."""
    return sum(len(each.of("stranger")) for each in sets if not each.place) // ERRORS_FOR_SUPPORT


def _usable(sets: Sequence[Evidence]) -> list[Evidence]:
    return [each for each in sets if len(each.of("stranger")) >= (100 if each.place else 3)]


def promise_over(own: Sequence[Evidence], also: Sequence[Evidence] = ()) -> Promise:
    if not any(len(each.of("owner")) for each in _usable(own)):
        raise UsageError(
            "too few trials could be scored to set a threshold; give more speakers, or more speech of each"
        )
    return Promise.over(_usable(own), _usable(also))


def fit_voice(promises: Sequence[Promise], voice: Sequence[str], share: float = 1.0) -> list[np.ndarray]:
    """A rule for each promise, with no word check. `voice` names keys of VOICE_TERMS.

    `share` is how much of the speakers these are, when the fit stands in for one on them all."""
    weights = voice_weights(promises, {name: weight for key in voice for name, weight in VOICE_TERMS[key].items()})
    rules = [np.zeros((), RULE) for _ in promises]
    for rule, promise in zip(rules, promises, strict=True):
        rule["matchers"] = sum(MATCHERS.get(key, 0) for key in {*voice, "network"})
        rule["voice_weights_q12"] = np.round(weights * 4096)
        rule["rarest_one_in"] = max(supported_one_in(promise.conditions) / share**2, 1)
        margin = max(thresholds.unseen_margin(promise, rule) * share**0.5, thresholds.least_margin(rule))
        needed = thresholds.thresholds(promise, rule, margin)
        if rule["rarest_one_in"] < LEAST_SUPPORT:
            highest = max(thresholds.stranger_scores(each, rule).max() for each in promise.conditions)
            needed[DEFAULT_KNOT:] += max(highest + 2 - needed[DEFAULT_KNOT], 2)
        rule["thresholds_q12"] = thresholds.as_thresholds_q12(needed)
        rule["visit_margin_q12"] = np.ceil(thresholds.visit_margin(promise, rule, margin) * 4096)
    return rules


def with_the_words_of(worded: np.ndarray, voice: np.ndarray) -> np.ndarray:
    """The word check of the first rule, and the voice of the second."""
    rule = voice.copy()
    rule["word_weights_q12"], rule["word_threshold_q12"] = worded["word_weights_q12"], worded["word_threshold_q12"]
    for name in ("dtw", "hmm"):
        if any(weight for term, weight in zip(EVIDENCE_NAMES, worded["word_weights_q12"], strict=True) if name in term):
            rule["matchers"] |= MATCHERS[name]
    return rule
