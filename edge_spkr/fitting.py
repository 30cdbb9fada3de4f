"""Fits fusion weights and thresholds to the core's evidence. Training and on-site calibration share it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from ._native import ffi, lib
from .calibration_table import EVIDENCE_NAMES, MATCHERS, RULE, THRESHOLD_RATES
from .results import LOWEST_SCORE
from .trials import TrialRun

OWNER_PRIOR = 0.03  # low, so that the fit attends to the scores near a strict threshold
ERRORS_FOR_SUPPORT = 10  # a rate counts as measured if the trials would show this many false accepts at it
SAFETY = 3  # thresholds aim this many times below the rate asked for, for rooms and voices not seen
WRONG_PHRASE_RATE = 0.005  # of the owner's recordings of other words, through both checks
WRONG_WORDS_RATE = 0.01  # and through the word check alone

CONDITIONS = ("one", "shortness", "enrolled_shortness", "noisiness", "enrolled_noisiness", "narrowband")
VOICE_EVIDENCE = {
    "network": ("cosine", "cohort_mean", "normalised"),
    "outside": ("outside_cosine", "outside_cohort_mean", "outside_normalised"),
    "vq": ("vq",),
    "gmm": ("gmm",),
    "svm": ("svm",),
    "dtw": ("dtw_fit", "dtw_order"),
    "hmm": ("hmm_fit", "hmm_order"),
}


@dataclass(frozen=True)
class Evidence:
    """What the matchers found in the trials of one recording condition."""

    name: str
    values: np.ndarray  # [trial, EVIDENCE_NAMES]
    kinds: np.ndarray
    judged: np.ndarray  # the audio was good enough for a verdict
    claimed: np.ndarray  # speakers
    speaking: np.ndarray
    simulated: bool = False  # made from other trials, so it adds no support

    @classmethod
    def collect(cls, run: TrialRun, name: str | None = None) -> Evidence:
        """`run` uses the evidence backend. Trials of a refused enrolment are left out."""
        trials, speakers = run.trials.trials, run.trials.speakers()
        values, reasons = np.zeros((len(trials), len(EVIDENCE_NAMES)), np.int32), np.full(len(trials), -1)
        for indices, attempt in run.attempts():
            attempt.finish()
            for claim, index in enumerate(indices):
                result = attempt.core_result(claim)
                values[index], reasons[index] = np.frombuffer(ffi.buffer(result.evidence_q12), np.int32), result.reason
        columns = np.array([(trial.kind, speakers[trial.profile], speakers[trial.file]) for trial in trials]).T
        found = cls(
            name or run.trials.name,
            values / 4096,
            columns[0],
            reasons == lib.SPKR_UNCALIBRATED,
            columns[1],
            columns[2],
            name is not None,
        )
        return found.where(reasons >= 0)

    def where(self, chosen: np.ndarray) -> Evidence:
        return replace(
            self,
            **{field: getattr(self, field)[chosen] for field in ("values", "kinds", "judged", "claimed", "speaking")},
        )

    def among(self, speakers: set[str]) -> Evidence:
        return self.where(np.isin(self.claimed, list(speakers)) & np.isin(self.speaking, list(speakers)))

    def column(self, name: str) -> np.ndarray:
        return self.values[:, EVIDENCE_NAMES.index(name)]

    def of(self, kind: str) -> np.ndarray:
        return self.values[self.judged & (self.kinds == kind)]


def logistic_weights(sets: Sequence[Evidence], against: str, names: Sequence[str], prior: float) -> np.ndarray:
    """Weights whose sum is a log-likelihood ratio. Each condition counts alike, however many trials it has."""
    columns = [EVIDENCE_NAMES.index(name) for name in names]
    usable = [each for each in sets if len(each.of("owner")) and len(each.of(against))]
    groups = [
        (each.of(kind)[:, columns], kind == "owner", 0.3 if each.simulated else 1)
        for each in usable
        for kind in ("owner", against)
    ]
    x = np.concatenate([rows for rows, _, _ in groups])
    is_owner = np.concatenate([np.full(len(rows), owner) for rows, owner, _ in groups])
    shares = np.concatenate(
        [np.full(len(rows), say * (prior if owner else 1 - prior) / len(rows)) for rows, owner, say in groups]
    )
    shares /= shares.sum()
    # A condition that hardly varies in this data gets hardly any weight, as it may vary widely in use.
    spread = np.array(
        [{"one": 1e-3}.get(name, 0.5 if name in CONDITIONS else x[:, i].std() + 1e-3) for i, name in enumerate(names)]
    )
    owners = sum(len(each.of("owner")) for each in usable if not each.simulated)
    ridge = np.diag(spread**2) * prior * max(0.3 / max(owners, 1), 2e-4)

    def loss(w: np.ndarray) -> float:
        return float(shares @ np.logaddexp(0, np.where(is_owner, -1, 1) * (x @ w + offset)) + w @ ridge @ w / 2)

    offset, weights = np.log(prior / (1 - prior)), np.zeros(len(columns))
    for _ in range(40):
        chance = 0.5 + 0.5 * np.tanh((x @ weights + offset) / 2)
        gradient = x.T @ (shares * (chance - is_owner)) + ridge @ weights
        step = np.linalg.solve((x.T * (shares * chance * (1 - chance))) @ x + ridge, gradient)
        if gradient @ step < 1e-9:
            break
        before = loss(weights)
        while loss(weights - step) > before and np.abs(step).max() > 1e-9:
            step /= 2
        weights -= step
    full = np.zeros(len(EVIDENCE_NAMES))
    full[columns] = np.round(weights * 4096) / 4096
    return full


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
    return sum(len(each.of("stranger")) for each in sets if not each.simulated) // ERRORS_FOR_SUPPORT


def fit_thresholds(sets: Sequence[Evidence], weights: np.ndarray) -> np.ndarray:
    """For THRESHOLD_RATES, each the highest that any condition needs."""
    strangers = [each.of("stranger") @ weights for each in sets if len(each.of("stranger")) >= 10]
    thresholds = np.max([tail_scores(scores, THRESHOLD_RATES / SAFETY) for scores in strangers], axis=0)
    if supported_one_in(sets) < 1000:  # the default rate is a guess here, so it errs well on the strict side
        thresholds[2:] += max(max(scores.max() for scores in strangers) + 2 - thresholds[2], 2)
    return np.maximum.accumulate(np.clip(thresholds, LOWEST_SCORE / 2, -LOWEST_SCORE))


def word_evidence(mode: str, matchers: Sequence[str]) -> list[str]:
    measures = ("fit", "order", "margin") if mode == "challenge" else ("fit", "order")
    return [f"{matcher}_{measure}" for matcher in ("dtw", "hmm") if matcher in matchers for measure in measures]


def fit_words(rule: np.ndarray, sets: Sequence[Evidence], mode: str, matchers: Sequence[str]) -> None:
    weights = logistic_weights(
        sets, "wrong-phrase", ["one", "noisiness", "enrolled_noisiness", *word_evidence(mode, matchers)], 0.3
    )
    needed = [0.0]  # never less than even odds
    for wrong in filter(len, (each.of("wrong-phrase") for each in sets)):
        scores, voice_matches = wrong @ weights, wrong @ rule["voice_weights_q12"] > rule["thresholds_q12"][2]
        needed.append(np.quantile(scores, 1 - WRONG_WORDS_RATE, method="higher") + 0.01)
        needed.append(
            np.quantile(np.where(voice_matches, scores, 0), 1 - WRONG_PHRASE_RATE / SAFETY, method="higher") + 0.01
        )
    rule["word_weights_q12"] = weights * 4096
    rule["word_threshold_q12"] = max(needed) * 4096


def fit_rule(
    sets: Sequence[Evidence], mode: str, voice: Sequence[str], words: Sequence[str] = (), also: Sequence[Evidence] = ()
) -> np.ndarray:
    """`voice` names keys of VOICE_EVIDENCE, and `words` the word matchers. The thresholds must hold on `also` too."""
    rule = np.zeros((), RULE)
    weights = logistic_weights(
        sets, "stranger", [*CONDITIONS, *(name for key in voice for name in VOICE_EVIDENCE[key])], OWNER_PRIOR
    )
    rule["matchers"] = sum(MATCHERS.get(key, 0) for key in {*voice, *words, *(["network"] if words else [])})
    rule["rarest_one_in"] = max(supported_one_in([*sets, *also]), 1)
    rule["voice_weights_q12"] = weights * 4096
    rule["thresholds_q12"] = np.ceil(fit_thresholds([*sets, *also], weights) * 4096)
    if words:
        fit_words(rule, sets, mode, words)
    return rule


def accepted(evidence: Evidence, rule: np.ndarray) -> np.ndarray:
    """At the default rate."""
    voice_matches = evidence.values @ rule["voice_weights_q12"] > rule["thresholds_q12"][2]
    words_match = evidence.values @ rule["word_weights_q12"] >= rule["word_threshold_q12"]
    return evidence.judged & voice_matches & words_match & bool(rule["matchers"])


def speaker_folds(sets: Sequence[Evidence], count: int, seed: int = 0) -> list[set[str]]:
    """Even within each condition."""
    rng, shuffled = np.random.default_rng(seed), {}
    for each in sets:
        shuffled |= dict.fromkeys(rng.permutation(np.unique(each.claimed)))
    return [set(list(shuffled)[fold::count]) for fold in range(count)]
