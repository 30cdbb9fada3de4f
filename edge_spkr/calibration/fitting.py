"""Fits fusion weights and thresholds to the core's evidence. Training and on-site calibration share it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from .._native import ffi, lib
from ..core.calibration_table import EVIDENCE_NAMES, MATCHERS, RULE, THRESHOLD_RATES
from ..errors import UsageError
from ..evaluation.trials import TrialRun
from ..results import LOWEST_SCORE

OWNER_PRIOR = 0.03  # low, so that the fit attends to the scores near a strict threshold
ERRORS_FOR_SUPPORT = 10  # a rate counts as measured if the trials would show this many false accepts at it
SAFETY = 1.5  # thresholds aim this many times below the rate asked for, for rooms not seen
SPEAKER_ERRORS = 1.5  # and this many standard errors higher, for voices not seen
BALANCING_ROUNDS = 6
WRONG_PHRASE_RATE = 0.005  # of the owner's recordings of other words, through both checks
WRONG_WORDS_RATE = 0.02  # and through the word check alone

CONDITIONS = ("one", "shortness", "enrolled_shortness", "noisiness", "enrolled_noisiness", "narrowband", "clarity")
VOICE_EVIDENCE = {
    "network": ("cosine", "cohort_mean", "normalised"),
    "outside": ("outside_cosine", "outside_cohort_mean", "outside_normalised"),
    "vq": ("vq", "clear_vq"),
    "gmm": ("gmm",),
    "svm": ("svm",),
    "dtw": ("dtw_fit",),
    "hmm": ("hmm_fit",),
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

    @property
    def say(self) -> float:
        return 0.3 if self.simulated else 1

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


def _as_examples(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With each one's share. Of many trials, the low-scoring ones hardly move a fit, so every tenth stands for them."""
    closeness = rows[:, EVIDENCE_NAMES.index("normalised")]
    is_close = closeness >= np.sort(closeness)[-min(len(rows), max(len(rows) // 10, 2500))]
    kept = is_close | (np.arange(len(rows)) % 10 == 0)
    return rows[kept], np.where(is_close[kept], 1, 10) / len(rows)


class Regression:
    """Weights whose sum is a log-likelihood ratio: of the owners of `sets`, against trials of another kind."""

    def __init__(
        self, sets: Sequence[Evidence], against: Sequence[np.ndarray], names: Sequence[str], prior: float
    ) -> None:
        owners = [each.of("owner") for each in sets]
        others, self._other_shares = zip(*map(_as_examples, against), strict=True)
        self._columns, self._prior = [EVIDENCE_NAMES.index(name) for name in names], prior
        self._x = np.concatenate([*owners, *others])[:, self._columns]
        # Each condition counts alike, however many trials it has.
        shares = np.concatenate(
            [np.full(len(rows), each.say / max(len(rows), 1)) for each, rows in zip(sets, owners, strict=True)]
        )
        self._owner_shares, self._is_owner = shares / shares.sum(), np.arange(len(self._x)) < len(shares)
        # A condition that hardly varies in this data gets hardly any weight, as it may vary widely in use.
        spread = np.where(
            np.isin(names, CONDITIONS), np.where(np.equal(names, "one"), 1e-3, 0.5), self._x.std(0) + 1e-3
        )
        real_owners = sum(len(rows) for each, rows in zip(sets, owners, strict=True) if not each.simulated)
        self._ridge = np.diag(spread**2) * prior * max(0.3 / max(real_owners, 1), 3e-4)
        self._weights = np.zeros(len(names))

    def fit(self, says: np.ndarray) -> np.ndarray:
        """`says` weighs each array of `against`. Newton's method, from the last fit."""
        x, is_owner, ridge, prior = self._x, self._is_owner, self._ridge, self._prior
        others = np.concatenate([shares * say for shares, say in zip(self._other_shares, says, strict=True)])
        shares = np.append(self._owner_shares * prior, others / others.sum() * (1 - prior))
        offset = np.log(prior / (1 - prior))

        def loss(w: np.ndarray) -> float:
            return float(shares @ np.logaddexp(0, np.where(is_owner, -1, 1) * (x @ w + offset)) + w @ ridge @ w / 2)

        for _ in range(40):
            chance = 0.5 + 0.5 * np.tanh((x @ self._weights + offset) / 2)
            gradient = x.T @ (shares * (chance - is_owner)) + ridge @ self._weights
            step = np.linalg.solve((x.T * (shares * chance * (1 - chance))) @ x + ridge, gradient)
            if gradient @ step < 1e-7:
                break
            before = loss(self._weights)
            while loss(self._weights - step) > before and np.abs(step).max() > 1e-9:
                step /= 2
            self._weights -= step
        full = np.zeros(len(EVIDENCE_NAMES))
        full[self._columns] = np.round(self._weights * 4096) / 4096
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


def safe_thresholds(strangers: np.ndarray, speakers: int) -> np.ndarray:
    """For THRESHOLD_RATES. False accepts come from a few pairs of like voices, so speakers count and trials do not."""
    spread = np.subtract(*np.quantile(strangers, [0.975, 0.84]))
    return tail_scores(strangers, THRESHOLD_RATES / SAFETY) + SPEAKER_ERRORS * spread / speakers**0.5


def fit_voice(
    rule: np.ndarray, sets: Sequence[Evidence], also: Sequence[Evidence], mode: str, names: Sequence[str]
) -> None:
    """One threshold serves every condition, so those whose strangers score highest get more say, round by round."""
    own, also = ([each for each in group if len(each.of("stranger")) >= 3] for group in (sets, also))
    if not any(len(each.of("owner")) for each in own):
        raise UsageError(
            "too few trials could be scored to set a threshold; give more speakers, or more speech of each"
        )
    strangers, speakers = [each.of("stranger") for each in (*own, *also)], [len(set(each.claimed)) for each in own]
    # An answer to a challenge is much like a phrase, so those owners count too.
    regression = Regression([*sets, *also] if mode == "challenge" else sets, strangers, names, OWNER_PRIOR)
    says = np.array([each.say for each in own] + [0.3 * each.say for each in also])
    least = 0.3 * says * (np.arange(len(says)) < len(own)) / says[: len(own)].sum() + 1e-3
    for _ in range(BALANCING_ROUNDS + 1):
        weights = regression.fit(says)
        scores = [rows @ weights for rows in strangers]
        needs = np.array(
            [
                *map(safe_thresholds, scores, speakers),
                *(tail_scores(each, THRESHOLD_RATES) for each in scores[len(own) :]),
            ]
        )
        says = says * np.exp(np.clip((needs[:, 2] - np.average(needs[:, 2], weights=says)) / 2, -0.7, 0.7))
        says = np.maximum(says / says.sum(), least)
    thresholds = needs.max(0)
    if supported_one_in([*own, *also]) < 1000:  # the default rate is a guess here, so it errs well on the strict side
        thresholds[2:] += max(max(each.max() for each in scores) + 2 - thresholds[2], 2)
    rule["voice_weights_q12"] = weights * 4096
    rule["thresholds_q12"] = np.ceil(np.maximum.accumulate(np.clip(thresholds, LOWEST_SCORE / 2, -LOWEST_SCORE)) * 4096)


def word_evidence(mode: str, matchers: Sequence[str]) -> list[str]:
    measures = ("fit", "order", "margin") if mode == "challenge" else ("fit", "order")
    return [f"{matcher}_{measure}" for matcher in ("dtw", "hmm") if matcher in matchers for measure in measures]


def fit_words(rule: np.ndarray, sets: Sequence[Evidence], mode: str, matchers: Sequence[str]) -> None:
    sets = [each for each in sets if len(each.of("wrong-phrase"))]
    wrong_phrases = [each.of("wrong-phrase") for each in sets]
    names = ["one", "noisiness", "enrolled_noisiness", *word_evidence(mode, matchers)]
    weights = Regression(sets, wrong_phrases, names, 0.3).fit(np.array([each.say for each in sets]))
    needed = [0.0]  # never less than even odds
    for wrong in wrong_phrases:
        scores, voice_matches = wrong @ weights, wrong @ rule["voice_weights_q12"] > rule["thresholds_q12"][2]
        needed.append(np.quantile(scores, 1 - WRONG_WORDS_RATE, method="higher") + 0.01)
        needed.append(
            np.quantile(np.where(voice_matches, scores, 0), 1 - WRONG_PHRASE_RATE / 3, method="higher") + 0.01
        )
    rule["word_weights_q12"] = weights * 4096
    rule["word_threshold_q12"] = max(needed) * 4096


def fit_rule(
    sets: Sequence[Evidence], mode: str, voice: Sequence[str], words: Sequence[str] = (), also: Sequence[Evidence] = ()
) -> np.ndarray:
    """`voice` names keys of VOICE_EVIDENCE, and `words` the word matchers. The thresholds must hold on `also` too."""
    rule = np.zeros((), RULE)
    # Alone on free speech, a classical matcher mostly hears the channel, and a fit to the conditions would follow that.
    conditions = CONDITIONS if words or {"network", "outside"} & set(voice) else ("one", "narrowband")
    fit_voice(rule, sets, also, mode, [*conditions, *(name for key in voice for name in VOICE_EVIDENCE[key])])
    running = {*voice, *words, *(["network"] if words else [])}
    rule["matchers"] = sum(MATCHERS.get(key, 0) for key in running)
    rule["rarest_one_in"] = max(supported_one_in([*sets, *also]), 1)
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
    rng = np.random.default_rng(seed)
    shuffled: dict[str, None] = {}
    for each in sets:
        shuffled |= dict.fromkeys(rng.permutation(np.unique(each.claimed)))
    return [set(list(shuffled)[fold::count]) for fold in range(count)]
