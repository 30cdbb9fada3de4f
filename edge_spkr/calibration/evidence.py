"""What the core found in a set of trials, kept so that any rule can be tried on it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.calibration_table import RESULT, judged
from ..core.header import EVIDENCE_NAMES, REASONS, VERDICTS
from ..evaluation.trials import TrialRun

_COLUMNS = ("results", "kinds", "claimed", "speaking")


@dataclass(frozen=True)
class Evidence:
    """The trials of one recording condition. Those of a refused enrolment are retries."""

    name: str
    results: np.ndarray  # spkr_result
    kinds: np.ndarray
    claimed: np.ndarray  # speakers
    speaking: np.ndarray
    place: str = ""  # the kind of simulated place. Such trials are made from others, so they add no support

    @classmethod
    def collect(cls, run: TrialRun, place: str = "") -> Evidence:
        """`run` uses a backend that never accepts."""
        trials, speakers = run.trials.trials, run.trials.speakers()
        results = np.zeros(len(trials), RESULT)
        results["verdict"] = VERDICTS.index("retry")
        results["reason"] = [
            REASONS.index(run.refusals[t.profile].reason) if t.profile in run.refusals else 0 for t in trials
        ]
        for indices, attempt in run.attempts():
            results[indices] = attempt.core_results()
        kinds, claimed, speaking = np.array([(t.kind, speakers[t.profile], speakers[t.file]) for t in trials]).T
        return cls(run.trials.name, results, kinds, claimed, speaking, place)

    @classmethod
    def joined(cls, sets: Sequence[Evidence]) -> Evidence:
        results, kinds, claimed, speaking = (
            np.concatenate([getattr(each, name) for each in sets]) for name in _COLUMNS
        )
        return cls(sets[0].name, results, kinds, claimed, speaking, sets[0].place)

    def where(self, chosen: np.ndarray) -> Evidence:
        return replace(self, **{name: getattr(self, name)[chosen] for name in _COLUMNS})

    def among(self, speakers: set[str]) -> Evidence:
        return self.where(np.isin(self.claimed, list(speakers)) & np.isin(self.speaking, list(speakers)))

    @property
    def is_judged(self) -> np.ndarray:
        """The audio was good enough for a verdict."""
        return np.equal(self.results["reason"], REASONS.index("uncalibrated"))

    def column(self, name: str) -> np.ndarray:
        return self.results["evidence_q12"][:, EVIDENCE_NAMES.index(name)] / 4096

    def of(self, kind: str) -> np.ndarray:
        """[judged trial, EVIDENCE_NAMES]"""
        return self.results["evidence_q12"][self.is_judged & (self.kinds == kind)] / 4096

    def scores(self, rule: np.ndarray, field: str = "score_q12") -> np.ndarray:
        return judged(self.results, rule)[field] / 4096

    def accepted(self, rule: np.ndarray, one_in: int = 0) -> np.ndarray:
        return np.equal(judged(self.results, rule, one_in)["verdict"], VERDICTS.index("accept"))


def speaker_folds(sets: Sequence[Evidence], count: int, seed: int = 0) -> list[set[str]]:
    """Even within each condition."""
    rng = np.random.default_rng(seed)
    shuffled: dict[str, None] = {}
    for each in sets:
        shuffled |= dict.fromkeys(rng.permutation(np.unique(each.claimed)))
    return [set(list(shuffled)[fold::count]) for fold in range(count)]
