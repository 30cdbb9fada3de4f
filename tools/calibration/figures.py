"""Error rates on speakers who were left out of the fit of the fusion and thresholds. The core gives every verdict."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edge_spkr.calibration.evidence import Evidence, speaker_folds
from edge_spkr.evaluation.metrics import eer, percent

from .gathering import Gathered
from .table import caution_for, conditions, fit_backend

SPLITS = 4
HEADER = ["Held-out speakers", "Mode", "Voice EER", "Strangers accepted", "Owners refused", "Wrong phrase accepted"]

Fold = tuple[np.ndarray, set[str]]  # a rule, and the speakers whom its fit has not met


class Rates(NamedTuple):
    """NaN where there are no trials."""

    eer: float
    strangers_accepted: float
    owners_refused: float
    wrong_phrase_accepted: float

    @classmethod
    def of(cls, judged: Sequence[tuple[Evidence, np.ndarray]]) -> Rates:
        """Each set of trials comes with the rule that judges it."""
        kinds = np.concatenate([evidence.kinds for evidence, _ in judged])
        scores = np.concatenate([evidence.scores(rule) for evidence, rule in judged])
        accepts = np.concatenate([evidence.accepted(rule) for evidence, rule in judged])
        owners, strangers, wrong = (kinds == kind for kind in ("owner", "stranger", "wrong-phrase"))
        shares = [accepts[chosen].mean() if chosen.any() else np.nan for chosen in (strangers, owners, wrong)]
        voice = eer(scores[owners], scores[strangers]) if owners.any() and strangers.any() else np.nan
        return cls(voice, float(shares[0]), float(1 - shares[1]), float(shares[2]))

    def cells(self) -> list[str]:
        return [
            percent(None if np.isnan(rate) else rate, digits) for rate, digits in zip(self, (2, 3, 1, 2), strict=True)
        ]


def held_out_folds(measured: Sequence[Gathered], mode: str) -> Iterator[list[Fold]]:
    """For each of several splits of the speakers into halves."""
    # Half the speakers have a quarter of the pairs. They get the margins of the whole fit, which is the one judged.
    whole = caution_for(mode)
    caution = whole._replace(least_support=whole.least_support // 4, speaker_errors=whole.speaker_errors / 2**0.5)
    for seed in range(SPLITS):
        halves = speaker_folds([each.evidence for each in measured if not each.evidence.place], 2, seed)
        folds = []
        for fitting, testing in (halves, halves[::-1]):
            half = [replace(each, evidence=each.evidence.among(fitting)) for each in measured]
            if any(len(each.of("stranger")) >= 3 and len(each.of("owner")) for each in conditions(half, mode)):
                folds.append((fit_backend(half, mode, "default", caution), testing))
        if folds:
            yield folds


def held_out_rates(evidence: Evidence, splits: Sequence[list[Fold]]) -> Rates:
    each_split = [Rates.of([(evidence.among(unmet), rule) for rule, unmet in folds]) for folds in splits]
    return Rates(*np.mean(each_split, 0).tolist())


def held_out_rows(measured: Sequence[Gathered]) -> list[list[str]]:
    real: dict[str, list[Evidence]] = defaultdict(list)
    for each in measured:
        real[each.mode] += [] if each.evidence.place else [each.evidence]
    rows = [HEADER]
    for mode, sets in real.items():
        if splits := list(held_out_folds(measured, mode)):
            rows += [[each.name, mode, *held_out_rates(each, splits).cells()] for each in sets]
    return rows
