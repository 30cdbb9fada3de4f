"""Models whose calibration never met the speakers that they are tried on."""

from __future__ import annotations

import pickle
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from edge_spkr.core.model import Model
from edge_spkr.errors import UsageError
from edge_spkr.evaluation.trials import TrialSet
from edge_spkr_tools.calibration.figures import held_out_folds
from edge_spkr_tools.calibration.gathering import Gathered

from ..work import Work

Rows = Iterator[list[object]]


@dataclass(frozen=True)
class Fold:
    model_file: Path
    rules: dict[str, np.ndarray]  # that model's, by mode
    speakers: frozenset[str]  # those left out of its fit


def evidence_of(work: Work, network: str) -> list[Gathered]:
    path = work.folder / f"{network}.evidence"
    if not path.is_file():
        raise UsageError(f"there is no {path}: run stage 6 first")
    return pickle.loads(path.read_bytes())


@cache
def folds_of(work: Work, network: str) -> list[Fold]:
    """Halves of the speakers, each with a rule fitted on the other half. With so few speakers the split matters, so
    there are several, one after another."""
    model, folds = Model.load(work.model(network)), []
    for number, half in enumerate(chain(*held_out_folds(evidence_of(work, network)))):
        folds.append(Fold(work.made(f"{network}-half{number}.spkr"), half.rules, frozenset(half.unmet)))
        folds[-1].model_file.write_bytes(half.model(model).data)
    return folds


def speaker_of(name: str) -> str:
    """Of a profile or a file, as stage 3 names them."""
    return Path(name).stem.partition("-")[0]


def among(trials: TrialSet, speakers: Collection[str]) -> TrialSet:
    takes = {name: own for name, own in trials.takes.items() if speaker_of(name) in speakers}
    files = {file for file in {trial.file for trial in trials.trials} if speaker_of(file) in speakers}
    return replace(trials, takes=takes, trials=[t for t in trials.trials if t.profile in takes and t.file in files])


def trial_folder(work: Work, name: str) -> TrialSet:
    is_spare = (work.data / "spare" / name).is_dir()
    return TrialSet.read(work.data / ("spare" if is_spare else "dev") / name)
