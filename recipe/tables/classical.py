"""The classical matchers, which both networks' files share."""

from __future__ import annotations

import numpy as np

from edge_spkr.attempt import Scoring
from edge_spkr.core.model import Model
from edge_spkr.evaluation.metrics import eer, percent
from edge_spkr_tools.calibration.evidence import Evidence
from edge_spkr_tools.calibration.excerpts import some_of
from edge_spkr_tools.calibration.gathering import Run, gathering

from ..work import Work
from .folds import Rows, trial_folder

MATCHERS = ("vq", "gmm", "svm")


def classical(work: Work) -> Rows:
    """The EER of each classical matcher's raw score, on part of each folder"""
    yield ["Folder", *(f"`{name}`" for name in MATCHERS), "Owners' trials"]
    scoring = Scoring(gathering(Model.load(work.model("small")), classical=True))
    for name in ("free", "pin"):
        whole = trial_folder(work, name)
        evidence = Evidence.collect(Run(some_of(whole, np.random.default_rng(0)), scoring, whole.mode))
        owners, strangers = (evidence.is_judged & (evidence.kinds == kind) for kind in ("owner", "stranger"))
        rates = (percent(eer(each[owners], each[strangers]), 1) for each in map(evidence.column, MATCHERS))
        yield [f"`{name}`", *rates, owners.sum()]
