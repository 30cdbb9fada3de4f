"""Gaussian mixtures: one trained for each person, or a background one adapted to each."""

from __future__ import annotations

import numpy as np

from ..training.classic import Gmm, train_gmm
from .classifier import Classifier, Person, Setting, log_sum, stretched

TOP_MIXTURES = 5
FRAMES_A_MIXTURE = 50


def world_gmm(frames: np.ndarray, mixtures: int, seed: int) -> Gmm:
    return train_gmm(frames, max(min(mixtures, len(frames) // FRAMES_A_MIXTURE), 1), seed, passes=10)


def parameters(gmm: Gmm) -> list[np.ndarray]:
    return [gmm.weights, gmm.means, gmm.variances]


def log_likelihood(gmm: Gmm, frames: np.ndarray) -> float:
    return float(log_sum(gmm.log_densities(frames), 1).mean())


class OwnGmm(Classifier):
    """Each person's has as many mixtures as their speech can fill, up to `size`."""

    def __init__(self, setting: Setting, people: list[Person]) -> None:
        size, seed = setting.system.size, setting.seed
        self._world = world_gmm(setting.pooled(), size, seed)
        self._own = [world_gmm(stretched(p.frames, max(len(p.frames), 2)), size, seed) for p in people]
        self.shared, self.personal = parameters(self._world), [part for gmm in self._own for part in parameters(gmm)]

    def score(self, frames: np.ndarray, claims: np.ndarray, prompt: str) -> np.ndarray:
        own = np.array([log_likelihood(self._own[claim], frames) for claim in claims])
        return own - log_likelihood(self._world, frames)


class GmmUbm(Classifier):
    """MAP adaptation of the means, and scoring on each frame's best mixtures, as in the core."""

    def __init__(self, setting: Setting, people: list[Person]) -> None:
        self.ubm = world_gmm(setting.pooled(), setting.system.size, setting.seed)
        self.offsets = np.array([self.ubm.offsets(person.frames) for person in people], np.float32)
        deviations = np.sqrt(self.ubm.variances)
        self._slopes = (self.offsets / deviations).astype(np.float32)
        self._bases = (self._slopes * self.ubm.means + self.offsets**2 / 2).sum(2).astype(np.float32)
        self.shared, self.personal = parameters(self.ubm), [self.offsets]

    def score(self, frames: np.ndarray, claims: np.ndarray, prompt: str) -> np.ndarray:
        densities, times = self.ubm.log_densities(frames), np.arange(len(frames))
        top = np.argsort(densities, axis=1)[:, -TOP_MIXTURES:].T
        slopes = self._slopes[claims]
        gains = (slopes.reshape(-1, frames.shape[1]) @ frames.T).reshape(*slopes.shape[:2], -1)[:, top, times]
        adapted = densities[times, top] + gains - self._bases[claims][:, top]
        return log_sum(adapted, 1).mean(1) - log_sum(densities[times, top], 0).mean()
