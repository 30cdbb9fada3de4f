"""Fits fusion weights and thresholds to the core's evidence. Training and on-site calibration share it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from edge_spkr.core.calibration_table import RULE, THRESHOLD_RATES
from edge_spkr.core.header import EVIDENCE_NAMES, LOWEST_SCORE, MATCHERS, REASONS
from edge_spkr.errors import UsageError

from .evidence import Evidence
from .weights import Tail, for_a_strict_threshold, logistic

OWNER_PRIOR = 0.03  # low, so that a regression attends to the scores near a strict threshold
WORDS_PRIOR = 0.3
MOST_REGRESSED = 3000  # strangers of one condition
SIMULATED_SAY = 0.1  # of a real condition's, in a fit
DEFAULT_RATE = 2  # its place in THRESHOLD_RATES
ERRORS_FOR_SUPPORT = 10  # a rate counts as measured if the trials would show this many false accepts at it
LEAST_VISITS, LEAST_VISIT_MARGIN = 500, 0.2
WRONG_PHRASE_RATE = 0.003  # of the owner's recordings of other words, through both checks
NEAR_MISS_RATE = 0.025  # and of those with one word wrong, missing or extra
WRONG_WORDS_RATE = 0.03  # of other words, through the word check alone

# Each term with the sign that its weight may have, or 0 for either. Worse audio must never make the score more
# trusting, since in use it may be far worse than any in the fit.
CONDITIONS = {
    "shortness": 0,
    "enrolled_shortness": -1,
    "noisiness": 0,
    "enrolled_noisiness": -1,
    "narrowband": -1,
    "odd_speed": -1,
    "lost_bands": -1,
    "steady_sound": -1,
    "not_speech": -1,
}
CONDITION_SCALE = 0.25  # stands in for their spread, so that one which hardly varies here gets hardly any weight
SHORTNESS_SCALE = 0.03  # a short enrolment and a long one differ by only a tenth
VOICE_EVIDENCE = {
    "network": {"cosine": 1, "cohort_mean": -1},
    "outside": {"outside_cosine": 1, "outside_cohort_mean": -1},
    "vq": {"vq": 1, "clear_vq": 1},
    "gmm": {"gmm": 1},
    "svm": {"svm": 1},
}
WORD_EVIDENCE = {"fit": 1, "order": -1, "missing": -1, "extra": -1, "margin": 1}


class Caution(NamedTuple):
    """How many strangers each group of trials may let in, as a multiple of the rate asked for."""

    real: float = 2 / 3  # below 1, for rooms not seen
    speaker_errors: float = 1.75  # standard errors added on real trials, for voices not seen
    all_places: float = 2 / 3
    worst_kind: float = 3  # of place
    other_mode: float = 1
    least_support: int = 1000  # trials that cannot measure one in so many get a far stricter threshold
    pull: float = 0.01  # of the weights toward those of the logistic regression


USUAL_CAUTION = Caution()


class Limit(NamedTuple):
    """These strangers may get in at `allowance` times the rate asked for, with the threshold `margin` standard
    deviations lower."""

    strangers: Evidence
    allowance: float
    margin: float = 0.0


def _limits(own: Sequence[Evidence], also: Sequence[Evidence], caution: Caution) -> list[Limit]:
    """False accepts come from a few pairs of like voices, so in the margin speakers count and trials do not."""
    folders, kinds = defaultdict(list), defaultdict(list)
    for each in (each.where(each.kinds == "stranger") for each in own if each.place):
        folders[each.name].append(each)
        kinds[each.name, each.place].append(each)
    return [
        *(
            Limit(each, caution.real, caution.speaker_errors / len(set(each.claimed)) ** 0.5)
            for each in own
            if not each.place
        ),
        *(Limit(Evidence.joined(places), caution.all_places) for places in folders.values()),
        *(Limit(Evidence.joined(places), caution.worst_kind) for places in kinds.values()),
        *(Limit(each, caution.other_mode) for each in also),
    ]


def _says(sets: Sequence[Evidence]) -> np.ndarray:
    return np.array([SIMULATED_SAY if each.place else 1 for each in sets])


def _columns(groups: Sequence[np.ndarray], names: Sequence[str]) -> list[np.ndarray]:
    return [rows[:, [EVIDENCE_NAMES.index(name) for name in names]] for rows in groups]


def _regress(sets: Sequence[Evidence], against: str, signs: dict[str, int], prior: float) -> np.ndarray:
    """A weight for each of EVIDENCE_NAMES. A term whose weight comes out with the wrong sign is left out."""
    owners, others = [each.of("owner") for each in sets], [each.of(against) for each in sets]
    others = [rows[:: 1 + len(rows) // MOST_REGRESSED] for rows in others]
    real_owners = sum(len(rows) for each, rows in zip(sets, owners, strict=True) if not each.place)
    names, weights = ["one", *signs], np.zeros(len(EVIDENCE_NAMES))
    while True:
        spreads = np.concatenate(_columns(others, names)).std(0) + 1e-3
        spreads = np.where(np.isin(names, list(CONDITIONS)), 2 * CONDITION_SCALE, spreads)
        ridge = spreads**2 * prior * max(0.3 / max(real_owners, 1), 3e-4)
        found = logistic(_columns(owners, names), _columns(others, names), _says(sets), prior, ridge)
        wrongness = found * spreads * [-signs.get(name, 0) for name in names]
        if wrongness.max() <= 0:
            weights[[EVIDENCE_NAMES.index(name) for name in names]] = found
            return weights
        del names[wrongness.argmax()]


def _voice_weights(own: Sequence[Evidence], limits: Sequence[Limit], voice: Sequence[str], pull: float) -> np.ndarray:
    measures = {name: sign for key in voice for name, sign in VOICE_EVIDENCE[key].items()}
    weights = _regress(own, "stranger", measures, OWNER_PRIOR)
    # Alone, a classical matcher mostly hears the channel, and a fit to the conditions would follow that.
    if not {"network", "outside"} & set(voice) or not weights[1:].any():
        return weights
    signs, strangers = measures | CONDITIONS, [each.of("stranger") for each in own]
    names, places = list(signs), [EVIDENCE_NAMES.index(name) for name in signs]
    spreads = np.mean([rows.std(0) for rows in _columns(strangers, names)], 0) + 1e-3
    scales = np.where(np.isin(names, list(CONDITIONS)), CONDITION_SCALE, spreads)
    scales[names.index("enrolled_shortness")] = SHORTNESS_SCALE
    owners = [each.of("owner") for each in own]
    rate = THRESHOLD_RATES[DEFAULT_RATE]
    tails = [Tail(each.strangers.of("stranger")[:, places], rate * each.allowance, each.margin) for each in limits]
    direction = for_a_strict_threshold(
        weights[places], np.array([*signs.values()]), scales, _columns(owners, names), _says(own), tails, pull
    )
    # A line through that score makes it a log-likelihood ratio again.
    lined = [
        [
            np.stack([np.ones(len(rows)), rows[:, places] @ direction], 1)[:: 1 + len(rows) // MOST_REGRESSED]
            for rows in side
        ]
        for side in (owners, strangers)
    ]
    offset, slope = logistic(lined[0], lined[1], _says(own), OWNER_PRIOR, np.array([1e-9, 1e-5]))
    weights[EVIDENCE_NAMES.index("one")], weights[places] = offset, direction * slope
    return weights


def tail_scores(scores: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """The scores exceeded at these rates: counted where there are enough trials, else along a normal tail."""
    deviate = np.vectorize(lambda rate: -NormalDist().inv_cdf(rate))
    ordered = np.sort(scores)[::-1]
    top = ordered[: max(len(ordered) // 20, min(len(ordered), 30))]
    slope, base = np.polyfit(deviate((np.arange(len(top)) + 0.5) / len(ordered)), top, 1)
    # Counting gives way to the line at the fifth-highest score, and the line may not start below it.
    edge = min(5 / len(ordered), 0.5)
    counted = np.quantile(ordered, 1 - np.maximum(rates, edge)) + slope * np.maximum(deviate(rates) - deviate(edge), 0)
    return np.maximum(counted, base + slope * deviate(rates))


def supported_one_in(sets: Sequence[Evidence]) -> int:
    return sum(len(each.of("stranger")) for each in sets if not each.place) // ERRORS_FOR_SUPPORT


def stranger_scores(evidence: Evidence, rule: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of those who were judged; and THRESHOLD_RATES as shares of them, since the others do not get in anyway."""
    strangers = evidence.where(evidence.kinds == "stranger")
    return strangers.scores(rule)[strangers.is_judged], np.minimum(THRESHOLD_RATES / strangers.is_judged.mean(), 0.4)


def _needed_thresholds(limit: Limit, rule: np.ndarray) -> np.ndarray:
    scores, rates = stranger_scores(limit.strangers, rule)
    return _with_margin(scores, rates * limit.allowance, limit.margin)


def upper_spread(scores: np.ndarray) -> float:
    """The standard deviation, as the upper tail shows it."""
    return float(np.subtract(*np.quantile(scores, [0.975, 0.84])))


def _with_margin(scores: np.ndarray, rates: np.ndarray, margin: float) -> np.ndarray:
    return tail_scores(scores, np.minimum(rates, 0.4)) + margin * upper_spread(scores)


def _visit_margin(limits: Sequence[Limit], rule: np.ndarray) -> float:
    """What a visit adds to the threshold. A stranger's tries are alike, so that is far less than three separate
    chances need.

    It is 0, which judges each try alone, if the trials hold too few visits."""
    voice_alone = rule.copy()
    voice_alone["matchers"], voice_alone["visit_margin_q12"] = MATCHERS["network"], 1
    single, whole = list[float](), list[float]()
    for limit in limits:
        visits = limit.strangers.visits("stranger", voice_alone)
        scores = visits["score_q12"][(visits["objection"] == REASONS.index("match")).all(1)] / 4096
        if len(scores) >= LEAST_VISITS:
            for needed, tries in ((single, scores[:, 0]), (whole, scores.max(1))):
                needed.append(_with_margin(tries, THRESHOLD_RATES * limit.allowance, limit.margin)[DEFAULT_RATE])
    return max(max(whole) - max(single), LEAST_VISIT_MARGIN) if whole else 0.0


def fit_voice(
    rule: np.ndarray,
    sets: Sequence[Evidence],
    also: Sequence[Evidence],
    voice: Sequence[str],
    caution: Caution = USUAL_CAUTION,
) -> None:
    own, also = (
        [each for each in group if len(each.of("stranger")) >= (100 if each.place else 3)] for group in (sets, also)
    )
    if not any(len(each.of("owner")) for each in own):
        raise UsageError(
            "too few trials could be scored to set a threshold; give more speakers, or more speech of each"
        )
    limits = _limits(own, also, caution)
    rule["voice_weights_q12"] = np.round(_voice_weights(own, limits, voice, caution.pull) * 4096)
    thresholds = np.max([_needed_thresholds(limit, rule) for limit in limits], 0)
    if supported_one_in([*own, *also]) < caution.least_support:
        highest = max(stranger_scores(each, rule)[0].max() for each in (*own, *also))
        thresholds[DEFAULT_RATE:] += max(highest + 2 - thresholds[DEFAULT_RATE], 2)
    rule["thresholds_q12"] = np.ceil(np.maximum.accumulate(np.clip(thresholds, LOWEST_SCORE / 2, -LOWEST_SCORE)) * 4096)
    rule["visit_margin_q12"] = np.ceil(_visit_margin(limits, rule) * 4096)


def fit_words(rule: np.ndarray, sets: Sequence[Evidence], mode: str, matchers: Sequence[str]) -> None:
    """A condition with "near" in its name holds near misses, which may pass more often than other words may."""
    sets = [each for each in sets if len(each.of("wrong-phrase"))]
    measures = {name: sign for name, sign in WORD_EVIDENCE.items() if name != "margin" or mode == "challenge"}
    signs = {f"{matcher}_{name}": sign for matcher in matchers for name, sign in measures.items()}
    weights = _regress(
        sets, "wrong-phrase", {"noisiness": 0, "enrolled_noisiness": 0, "other_talk": 0, **signs}, WORDS_PRIOR
    )
    rule["word_weights_q12"] = np.round(weights * 4096)
    simulated, needed = [each for each in sets if each.place], [0.0]  # never less than even odds
    for each in [each for each in sets if not each.place] + ([Evidence.joined(simulated)] if simulated else []):
        wrong = each.where(each.kinds == "wrong-phrase")
        scores = wrong.scores(rule, "word_score_q12")
        through_both = np.where(wrong.scores(rule) * 4096 > rule["thresholds_q12"][DEFAULT_RATE], scores, 0)
        limits = [(through_both, WRONG_PHRASE_RATE), (scores, WRONG_WORDS_RATE)]
        limits = [(through_both, NEAR_MISS_RATE)] if "near" in each.name and not each.place else limits
        needed += [np.quantile(each_scores, 1 - rate, method="higher") + 0.01 for each_scores, rate in limits]
    rule["word_threshold_q12"] = max(needed) * 4096


def fit_rule(
    sets: Sequence[Evidence],
    mode: str,
    voice: Sequence[str],
    words: Sequence[str] = (),
    also: Sequence[Evidence] = (),
    caution: Caution = USUAL_CAUTION,
) -> np.ndarray:
    """`voice` names keys of VOICE_EVIDENCE, and `words` the word matchers. The thresholds must hold on `also` too."""
    rule = np.zeros((), RULE)
    rule["matchers"] = sum(MATCHERS.get(key, 0) for key in {*voice, *words, "network"})
    fit_voice(rule, sets, also, voice, caution)
    rule["rarest_one_in"] = max(supported_one_in([*sets, *also]), 1)
    if words:
        fit_words(rule, sets, mode, words)
    return rule
