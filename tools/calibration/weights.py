"""Finds the weights of a score: by logistic regression, and then for the fewest refusals at a strict threshold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression

Groups = Sequence[np.ndarray]  # the rows of evidence in each condition

TAIL_WIDTH = 2.7  # the mean of the top 2.7 r of a normal tail lies near the score exceeded at the rate r
LEAST_IN_TAIL = 10
WATCHED = 15  # times as many strangers as are in the tail: those who score highest at the start
SOFTNESS = 0.025  # of the step from accepted to refused, as a cosine
PULL = 2  # towards the start: refusals hardly change near the optimum, and a few pairs of voices would steer it


class Tail(NamedTuple):
    strangers: np.ndarray  # rows of evidence
    admitted: float  # how many of them may get in


class Trade(NamedTuple):
    """Owners whose one threshold must clear each of these tails."""

    owners: Groups
    tails: Sequence[Tail]


def _stacked(groups: Groups) -> tuple[np.ndarray, np.ndarray]:
    """All rows, and each one's share. Conditions count alike, however many trials they have."""
    shares = np.concatenate([np.full(len(rows), 1 / max(len(rows), 1)) for rows in groups])
    return np.concatenate(groups), shares / shares.sum()


def logistic(owners: Groups, others: Groups, prior: float) -> tuple[float, np.ndarray]:
    """An offset and weights that give a log-likelihood ratio."""
    (own, own_shares), (other, other_shares) = _stacked(owners), _stacked(others)
    rows, spreads = np.concatenate([own, other]), other.std(0) + 1e-3
    fit = LogisticRegression(C=min(len(own), 3000) / prior, max_iter=300).fit(
        rows / spreads, np.arange(len(rows)) < len(own), np.append(own_shares * prior, other_shares * (1 - prior))
    )
    return float(fit.intercept_[0] - special.logit(prior)), fit.coef_[0] / spreads


def for_a_strict_threshold(start: np.ndarray, signs: np.ndarray, trades: Sequence[Trade]) -> np.ndarray:
    """A condition whose strangers score high costs the owners in all the others, which a regression does not see.

    The first weight stays as it is, and each other keeps to its sign."""

    def watched(tail: Tail) -> tuple[np.ndarray, int]:
        count = max(round(tail.admitted * TAIL_WIDTH), LEAST_IN_TAIL)
        return tail.strangers[np.argsort(tail.strangers @ start)[-WATCHED * count :]], count

    sides = [(*_stacked(trade.owners), [*map(watched, trade.tails)]) for trade in trades]

    def refused(free: np.ndarray) -> float:
        weights, total = np.append(start[0], free), 0.0
        for owners, shares, tails in sides:
            threshold = max(np.sort(rows @ weights)[-count:].mean() for rows, count in tails)
            total += shares @ special.expit((threshold - owners @ weights) / SOFTNESS)
        return total / len(sides) + PULL * float(np.sum((free - start[1:]) ** 2))

    bounds = [(0, 1.5) if sign > 0 else (-1.5, 0) for sign in signs[1:]]
    found = optimize.minimize(refused, start[1:], method="Nelder-Mead", bounds=bounds, options={"xatol": 2e-3})
    return np.append(start[0], found.x)
