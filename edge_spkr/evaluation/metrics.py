"""Error rates of scored trials."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..results import Result
from .trials import TrialSet

OWNER_PRIOR = 0.01  # for minDCF, with equal costs
RESAMPLINGS = 300


class ErrorCurve:
    """Misses against false accepts, at every threshold that separates two scores."""

    def __init__(self, owners: np.ndarray, others: np.ndarray) -> None:
        self._scores, ranks = np.unique(np.concatenate([owners, others]), return_inverse=True)
        self._owner_ranks, self._other_ranks = ranks[: len(owners)], ranks[len(owners) :]

    def rates(
        self, owner_weights: np.ndarray | None = None, other_weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        def below(ranks: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
            counts = np.cumsum(np.bincount(ranks + 1, weights, len(self._scores) + 1))
            return counts / counts[-1]

        return below(self._owner_ranks, owner_weights), 1 - below(self._other_ranks, other_weights)

    def eer(self, owner_weights: np.ndarray | None = None, other_weights: np.ndarray | None = None) -> float:
        misses, false_accepts = self.rates(owner_weights, other_weights)
        return float(np.interp(0, misses - false_accepts, misses))

    def min_dcf(self) -> float:
        misses, false_accepts = self.rates()
        return float(np.min(misses + false_accepts * (1 - OWNER_PRIOR) / OWNER_PRIOR))


def eer(owners: np.ndarray, others: np.ndarray) -> float:
    return ErrorCurve(owners, others).eer()


@dataclass(frozen=True)
class Outcomes:
    """Trials and their results, as columns."""

    kinds: np.ndarray
    verdicts: np.ndarray
    scores: np.ndarray
    word_scores: np.ndarray | None
    speech_seconds: np.ndarray
    claimed: np.ndarray  # the profile's speaker
    speaking: np.ndarray
    results: list[Result]

    @classmethod
    def of(cls, trials: TrialSet, results: list[Result]) -> Outcomes:
        speakers = trials.speakers()
        has_words = any(result.word_score is not None for result in results)
        return cls(
            np.array([trial.kind for trial in trials.trials]),
            np.array([result.verdict for result in results]),
            np.array([result.score for result in results]),
            np.array([r.score if r.word_score is None else r.word_score for r in results]) if has_words else None,
            np.array([result.speech_seconds for result in results]),
            np.array([speakers[trial.profile] for trial in trials.trials]),
            np.array([speakers[trial.file] for trial in trials.trials]),
            results,
        )

    def share(self, kind: str, verdict: str) -> float | None:
        of_kind = self.kinds == kind
        return float(np.mean(self.verdicts[of_kind] == verdict)) if of_kind.any() else None

    def curve(self, scores: np.ndarray | None, against: str) -> ErrorCurve | None:
        owners, others = self.kinds == "owner", self.kinds == against
        return (
            ErrorCurve(scores[owners], scores[others]) if scores is not None and owners.any() and others.any() else None
        )

    def summary(self) -> dict[str, Any]:
        """Rates are fractions, and None where there are no trials to measure them on."""
        voice, words = self.curve(self.scores, "stranger"), self.curve(self.word_scores, "wrong-phrase")
        scored = min(self.results, key=lambda result: result.threshold)
        owners = [result for result, kind in zip(self.results, self.kinds, strict=True) if kind == "owner"]
        return {
            "trials": {kind: int(np.sum(self.kinds == kind)) for kind in ("owner", "stranger", "wrong-phrase")},
            "eer": voice and voice.eer(),
            "min_dcf": voice and voice.min_dcf(),
            "word_eer": words and words.eer(),
            "threshold": scored.threshold,
            "word_threshold": scored.word_threshold,
            "false_accept_rate": self.share("stranger", "accept"),
            "wrong_phrase_accept_rate": self.share("wrong-phrase", "accept"),
            "false_reject_rate": self.share("owner", "reject"),
            "retry_rate": self.share("owner", "retry"),
            "owner_refusal_reasons": dict(Counter(result.reason for result in owners if not result).most_common()),
        }

    def intervals(self) -> dict[str, tuple[float, float]]:
        """95% intervals from resampling speakers, since trials that share a speaker are not independent."""
        names, indices = np.unique(np.concatenate([self.claimed, self.speaking]), return_inverse=True)
        claimed, speaking = indices.reshape(2, -1)
        owners, strangers, accepted = self.kinds == "owner", self.kinds == "stranger", self.verdicts == "accept"
        curve, rng, drawn = self.curve(self.scores, "stranger"), np.random.default_rng(0), []
        for _ in range(RESAMPLINGS if curve else 0):
            copies = rng.multinomial(len(names), np.full(len(names), 1 / len(names)))
            owner_weights, stranger_weights = (
                copies[claimed[owners]],
                copies[claimed[strangers]] * copies[speaking[strangers]],
            )
            if curve and owner_weights.any() and stranger_weights.any():
                false_accepts = np.average(accepted[strangers], weights=stranger_weights)
                drawn.append(
                    (
                        curve.eer(owner_weights, stranger_weights),
                        false_accepts,
                        np.average(~accepted[owners], weights=owner_weights),
                    )
                )
        bounds = np.percentile(drawn, [2.5, 97.5], axis=0).T if drawn else []
        return {
            name: (float(low), float(high))
            for name, (low, high) in zip(("eer", "false_accepts", "refusals"), bounds, strict=False)
        }


def percent(rate: float | None, digits: int = 2) -> str:
    return "n/a" if rate is None else f"{100 * rate:.{digits}f}%"


def summary_lines(summary: dict[str, Any]) -> list[tuple[str, str]]:
    counts = summary["trials"]

    def of(rate: str, kind: str, digits: int = 2) -> str:
        errors = round((summary[rate] or 0) * counts[kind])
        return f"{percent(summary[rate], digits)} ({errors:,} of {counts[kind]:,} {kind} trials)"

    lines = [
        ("Voice EER", percent(summary["eer"])),
        (
            "Voice minDCF",
            "n/a" if summary["min_dcf"] is None else f"{summary['min_dcf']:.3f} (owner prior {OWNER_PRIOR})",
        ),
        ("Threshold", f"{summary['threshold']:.2f}"),
        ("False accepts", of("false_accept_rate", "stranger", 3)),
        ("False rejects", of("false_reject_rate", "owner")),
        ("Retries", of("retry_rate", "owner")),
    ]
    if summary["word_threshold"] is not None:
        lines += [("Words EER", percent(summary["word_eer"])), ("Words threshold", f"{summary['word_threshold']:.2f}")]
    if counts["wrong-phrase"]:
        lines.append(("Wrong phrase accepted", of("wrong_phrase_accept_rate", "wrong-phrase", 3)))
    if reasons := summary["owner_refusal_reasons"]:
        lines.append(
            (
                "Owners refused for",
                ", ".join(f"{reason.replace('_', ' ')} {count:,}" for reason, count in reasons.items()),
            )
        )
    return lines
