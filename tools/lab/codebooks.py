"""Vector quantisation, with three ways to train a codebook."""

from __future__ import annotations

import numpy as np
from sklearn.cluster import KMeans

from .classifier import Classifier, Person, Setting, squared_distances, stretched, thinned

SWAPS = 150


def distortion(codebook: np.ndarray, frames: np.ndarray) -> float:
    return float(squared_distances(codebook, frames).min(0).mean())


def _refined(codebook: np.ndarray, frames: np.ndarray, passes: int) -> np.ndarray:
    """Lloyd's iterations. scikit-learn's would spend longer on checks than on these small problems."""
    for _ in range(passes):
        members = np.eye(len(codebook), dtype=frames.dtype)[squared_distances(frames, codebook).argmin(1)]
        counts = members.sum(0)[:, None]
        codebook = np.where(counts > 0, members.T @ frames / np.maximum(counts, 1), codebook)
    return codebook


def lbg(frames: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Splits the codewords that bear the most distortion, doubling their number each time."""
    rng, codebook = np.random.default_rng(seed), frames.mean(0, keepdims=True)
    while len(codebook) < size:
        distances = squared_distances(frames, codebook)
        burdens = np.bincount(distances.argmin(1), distances.min(1), len(codebook))
        split = codebook[np.argsort(-burdens)[: size - len(codebook)]]
        nudged = split + 0.01 * rng.standard_normal(split.shape).astype(frames.dtype)
        codebook = _refined(np.concatenate([codebook, nudged]), frames, 8)
    return codebook


def k_means(frames: np.ndarray, size: int, seed: int) -> np.ndarray:
    frames = stretched(frames, max(len(frames), size))
    return KMeans(size, init="random", n_init=1, random_state=seed).fit(frames).cluster_centers_


def local_search(frames: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Randomised local search: move one codeword to a random frame, refine, and keep the move if it helped."""
    rng = np.random.default_rng(seed)
    best = _refined(frames[rng.integers(len(frames), size=size)], frames, 2)
    least = distortion(best, frames)
    for _ in range(SWAPS):
        tried = best.copy()
        tried[rng.integers(size)] = frames[rng.integers(len(frames))]
        tried = _refined(tried, frames, 2)
        if (found := distortion(tried, frames)) < least:
            best, least = tried, found
    return best


TRAINERS = {"lbg": lbg, "k-means": k_means, "local-search": local_search}


class Vq(Classifier):
    """The log distortion of a background codebook, less that of the person's, as in the core."""

    def __init__(self, setting: Setting, people: list[Person]) -> None:
        train, size = TRAINERS[setting.system.codebook], setting.system.size
        self._world = lbg(thinned(setting.pooled(), 20_000), 2 * size, setting.seed)
        self._codebooks = np.array([train(person.frames, size, setting.seed) for person in people])
        self.shared, self.personal = [self._world], [self._codebooks]

    def score(self, frames: np.ndarray, claims: np.ndarray, prompt: str) -> np.ndarray:
        def log_distortion(codebooks: np.ndarray) -> np.ndarray:
            return np.log(np.maximum(squared_distances(codebooks, frames).min(-2), 1e-3)).mean(-1)

        return log_distortion(self._world) - log_distortion(self._codebooks[claims])
