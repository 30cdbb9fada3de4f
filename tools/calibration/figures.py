"""Error rates on speakers who were left out of the fit of the fusion and thresholds. The core gives every verdict."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from .evidence import Evidence, Rates, speaker_folds
from .gathering import Gathered
from .table import caution_for, conditions, fit_backend

SPLITS = 4
HEADER = ["Held-out speakers", "Mode", "Voice EER", "Strangers accepted", "Owners refused", "Wrong phrase accepted"]

Fold = tuple[np.ndarray, set[str]]  # a rule, and the speakers whom its fit has not met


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
    means = np.array([astuple(rates) for rates in each_split], float).mean(0).tolist()
    known: list[Any] = [None if np.isnan(mean) else mean for mean in means]
    return Rates(*known)


def held_out_rows(measured: Sequence[Gathered]) -> list[list[str]]:
    real: dict[str, list[Evidence]] = defaultdict(list)
    for each in measured:
        real[each.mode] += [] if each.evidence.place else [each.evidence]
    rows = [HEADER]
    for mode, sets in real.items():
        if splits := list(held_out_folds(measured, mode)):
            rows += [[each.name, mode, *held_out_rates(each, splits).cells()] for each in sets]
    return rows
