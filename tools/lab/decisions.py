"""Identification from trial scores. A recording chooses among the profiles that the trial list tries it against."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edge_spkr.evaluation.metrics import eer

from .grid import Costs


@dataclass(frozen=True)
class Rates:
    eer: float
    identified: float
    closed_set_cost: float
    open_set_cost: float  # at the best threshold


def rates(scores: np.ndarray, is_owner: np.ndarray, groups: list[np.ndarray], costs: Costs) -> Rates:
    """`groups` holds the trials of each recording. It plays a stranger too, with its own profiles taken away."""
    best = [[scores[group][is_owner[group] == kind].max(initial=-np.inf) for kind in (True, False)] for group in groups]
    own, other = np.array(best).T
    strangers, (own, other) = other[np.isfinite(other)], (own[np.isfinite(own)], other[np.isfinite(own)])
    thresholds = np.append(np.unique(scores), np.inf)

    def reaching(values: np.ndarray) -> np.ndarray:
        return len(values) - np.searchsorted(np.sort(values), thresholds)

    right, wrong = reaching(own[own > other]) / len(own), reaching(other[own <= other]) / len(own)
    owner_cost = costs.wrong_name * wrong + costs.owner_missed * (1 - right - wrong)
    stranger_cost = costs.stranger_named * reaching(strangers) / len(strangers)
    open_set = costs.owner_share * owner_cost + (1 - costs.owner_share) * stranger_cost
    error_rate = eer(scores[is_owner], scores[~is_owner])
    return Rates(error_rate, float(right[0]), costs.wrong_name * float(wrong[0]), float(open_set.min()))
