"""Finds the weights of a score: by logistic regression, and then for the fewest refusals at a strict threshold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Groups = Sequence[np.ndarray]  # the rows of evidence in each condition

TAIL_WIDTH = 2.7  # the mean of the top 2.7 r of a normal tail lies near the score exceeded at the rate r
LEAST_IN_TAIL = 10
CANDIDATES = 12  # times as many as are in the tail are watched, and chosen afresh now and then
ROUNDS, ROUNDS_A_CHOICE, STEP = 400, 50, 0.03
LIMIT_SOFTNESS, OWNER_SOFTNESS = 0.08, 0.4  # in standard deviations of the strangers' scores


class Tail(NamedTuple):
    """The threshold must lie `margin` standard deviations above the score that these strangers exceed at `rate`."""

    strangers: np.ndarray
    rate: float
    margin: float


def _stacked(groups: Groups, says: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All rows, and each one's share. A condition counts by its say, however many trials it has."""
    shares = np.concatenate(
        [np.full(len(rows), say / max(len(rows), 1)) for rows, say in zip(groups, says, strict=True)]
    )
    return np.concatenate(groups), shares / shares.sum()


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(x / 2)


def logistic(owners: Groups, others: Groups, says: np.ndarray, prior: float, ridge: np.ndarray) -> np.ndarray:
    """Weights whose sum is a log-likelihood ratio, by Newton's method."""
    (own, own_shares), (other, other_shares) = _stacked(owners, says), _stacked(others, says)
    x, shares = np.concatenate([own, other]), np.append(own_shares * prior, other_shares * (1 - prior))
    is_owner, offset, weights = np.arange(len(x)) < len(own), np.log(prior / (1 - prior)), np.zeros(x.shape[1])

    def loss(w: np.ndarray) -> float:
        return float(shares @ np.logaddexp(0, np.where(is_owner, -1, 1) * (x @ w + offset)) + ridge @ w**2 / 2)

    for _ in range(40):
        chance = _sigmoid(x @ weights + offset)
        gradient = x.T @ (shares * (chance - is_owner)) + ridge * weights
        step = np.linalg.solve((x.T * (shares * chance * (1 - chance))) @ x + np.diag(ridge), gradient)
        if gradient @ step < 1e-7:
            break
        before = loss(weights)
        while loss(weights - step) > before and np.abs(step).max() > 1e-9:
            step /= 2
        weights -= step
    return weights


def _highest(rows: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    return rows[np.argpartition(rows @ weights, -count)[-count:]] if count < len(rows) else rows


def for_a_strict_threshold(
    start: np.ndarray,
    signs: np.ndarray,
    scales: np.ndarray,
    owners: Groups,
    says: np.ndarray,
    tails: Sequence[Tail],
    pull: float,
) -> np.ndarray:
    """One threshold must clear the strangers of every condition, so a condition whose strangers score high costs the
    owners in all the others. This lowers such conditions, by gradient descent on the share of owners refused.

    A weight keeps to its sign, where that is 1 or -1. `scales` are typical spreads of the evidence."""
    spread = np.mean([(tail.strangers @ start).std() for tail in tails]) + 1e-9
    first = start * scales / spread
    own, shares = _stacked([rows / scales for rows in owners], says)
    counts = [max(round(len(tail.strangers) * tail.rate * TAIL_WIDTH), LEAST_IN_TAIL) for tail in tails]
    margins = np.array([tail.margin for tail in tails])
    anchor, weights = np.abs(first).argmax(), first.copy()
    velocity, energy = np.zeros_like(first), np.zeros_like(first)
    for done in range(ROUNDS):
        if done % ROUNDS_A_CHOICE == 0:
            watched = [
                _highest(t.strangers, weights / scales, CANDIDATES * n) / scales
                for t, n in zip(tails, counts, strict=True)
            ]
        tops = np.array([_highest(rows, weights, n).mean(0) for rows, n in zip(watched, counts, strict=True)])
        heights = tops @ weights + margins
        binding = np.exp((heights - heights.max()) / LIMIT_SOFTNESS)
        threshold = binding @ tops / binding.sum()
        refused = _sigmoid((heights.max() - own @ weights) / OWNER_SOFTNESS)
        slopes = shares * refused * (1 - refused) / OWNER_SOFTNESS
        gradient = slopes.sum() * threshold - slopes @ own + pull * (weights - first)
        gradient[anchor] = 0  # or it would sharpen the sigmoid and not improve the order
        velocity += 0.1 * (gradient - velocity)
        energy += (gradient**2 - energy) / min(done + 1, 50)
        weights -= STEP * (1 - done / ROUNDS) * velocity / (np.sqrt(energy) + 1e-9)
        weights[weights * signs < 0] = 0
    return weights / scales
