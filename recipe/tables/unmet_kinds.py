"""Whether the promise holds in a kind of place that the fit has not met. It needs only the evidence of stage 6."""

from __future__ import annotations

import numpy as np

from edge_spkr.core.header import VERDICTS
from edge_spkr.evaluation.metrics import percent
from edge_spkr_tools.calibration.figures import default_rules
from edge_spkr_tools.calibration.hearing import KINDS

from ..work import Work
from .folds import Rows, evidence_of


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
