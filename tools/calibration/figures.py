"""Error rates on speakers who were left out of the fit of the score and thresholds. The core gives every verdict."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from typing import Any, NamedTuple

import numpy as np

from edge_spkr.core.calibration_table import read_table
from edge_spkr.core.header import MODES
from edge_spkr.core.model import Model
from edge_spkr.errors import UsageError

from .evidence import Evidence, Rates, speaker_folds
from .gathering import Gathered
from .table import DEFAULT_WORDS, conditions, fit_voices, with_words

SPLITS = 4
HEADER = ["Held-out speakers", "Mode", "Voice EER", "Strangers accepted", "Owners refused", "Wrong phrase accepted"]


class Fold(NamedTuple):
    rules: dict[str, np.ndarray]  # of the default backend, by mode
    unmet: set[str]  # the speakers who took no part in their fit

    def model(self, shipped: Model) -> Model:
        table = read_table(shipped)
        for mode, rule in self.rules.items():
            table["rules"][MODES.index(mode), 0] = rule
        return shipped.with_sections({"calb": table.tobytes()})


def default_rules(measured: Sequence[Gathered], share: float = 1.0) -> dict[str, np.ndarray]:
    """For the modes that the trials cover. `share` is as in `fit_voice`."""
    voices = fit_voices(measured, ("network",), share)
    covered = [mode for mode in MODES if any(len(each.of("owner")) for each in conditions(measured, mode))]
    return {mode: with_words(voices[mode], measured, mode, DEFAULT_WORDS[mode]) for mode in covered}


def held_out_folds(measured: Sequence[Gathered], splits: int = SPLITS) -> Iterator[list[Fold]]:
    """For each of several splits of the speakers into halves. A half with too few trials gives no fold."""
    for seed in range(splits):
        halves, folds = speaker_folds([each.evidence for each in measured if not each.evidence.place], 2, seed), []
        for fitting, testing in (halves, halves[::-1]):
            half = [replace(each, evidence=each.evidence.among(fitting)) for each in measured]
            try:
                folds.append(Fold(default_rules(half, share=0.5), testing))
            except UsageError:
                continue
        if folds:
            yield folds


def held_out_rates(evidence: Evidence, mode: str, splits: Sequence[list[Fold]]) -> Rates:
    judged = (
        [(evidence.among(each.unmet), each.rules[mode]) for each in folds if mode in each.rules] for folds in splits
    )
    means = np.array([astuple(Rates.of(each)) for each in judged if each], float).mean(0).tolist()
    known: list[Any] = [None if np.isnan(mean) else mean for mean in means]
    return Rates(*known)


def held_out_rows(measured: Sequence[Gathered]) -> list[list[str]]:
    real: dict[str, list[Evidence]] = defaultdict(list)
    for each in measured:
        real[each.mode] += [] if each.evidence.place else [each.evidence]
    splits, rows = list(held_out_folds(measured)), [HEADER]
    for mode, sets in real.items():
        if any(mode in fold.rules for folds in splits for fold in folds):
            rows += [[each.name, mode, *held_out_rates(each, mode, splits).cells()] for each in sets]
    return rows
