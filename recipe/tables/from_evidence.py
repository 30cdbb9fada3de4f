"""Tables that need no audio, but only the evidence that stage 6 kept."""

from __future__ import annotations

import numpy as np

from edge_spkr.core.header import VERDICTS
from edge_spkr.evaluation.metrics import eer, percent
from edge_spkr_tools.calibration.figures import default_rules
from edge_spkr_tools.calibration.hearing import KINDS

from ..work import Work
from .folds import Rows, evidence_of

CLASSICAL = ("vq", "gmm", "svm")


def unmet_kinds(work: Work) -> Rows:
    """Strangers in each kind of the calibration's own places, when no place with that trait is in the fit"""
    yield ["Kind", "Network", "Strangers accepted, one try", "Their visits that open", "Visits"]
    for network in work.networks:
        measured = evidence_of(work, network)
        for kind in KINDS:
            rules = default_rules([each for each in measured if kind not in each.traits])
            there = [(each.evidence, rules[each.mode]) for each in measured if each.evidence.place == kind]
            accepted = np.concatenate([each.accepted(rule)[each.kinds == "stranger"] for each, rule in there])
            verdicts = np.concatenate([each.visits("stranger", rule)["verdict"] for each, rule in there])
            opened = (verdicts == VERDICTS.index("accept")).any(1)
            rates = (percent(float(each.mean()), 3) for each in (accepted, opened))
            yield [f"`{kind}`", f"`{network}`", *rates, f"{len(opened):,}"]


def classical(work: Work) -> Rows:
    """The EER of each classical matcher's raw score. Both networks' files have the same ones."""
    yield ["Folder", *(f"`{name}`" for name in CLASSICAL)]
    for evidence in (each.evidence for each in evidence_of(work, work.networks[0]) if each.has_every_matcher):
        owners, strangers = (evidence.is_judged & (evidence.kinds == kind) for kind in ("owner", "stranger"))
        if not evidence.place:
            columns = map(evidence.column, CLASSICAL)
            yield [f"`{evidence.name}`", *(percent(eer(each[owners], each[strangers]), 1) for each in columns)]
