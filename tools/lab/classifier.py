"""What every classifier is given, and must give."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from .grid import System

MOST_BACKGROUND_FRAMES = 60_000


@dataclass(frozen=True)
class Setting:
    system: System
    background: list[np.ndarray]  # the frames of each background speaker
    streams: list[slice]  # the columns that are modelled apart: several only for fusion at the model level
    seed: int

    def pooled(self) -> np.ndarray:
        return thinned(np.concatenate(self.background), MOST_BACKGROUND_FRAMES)


@dataclass(frozen=True)
class Person:
    takes: list[np.ndarray]
    texts: list[str]

    @property
    def frames(self) -> np.ndarray:
        return np.concatenate(self.takes)


class Classifier(ABC):
    """Made from a Setting and the people to enrol."""

    shared: list[np.ndarray]  # the parameters that serve everyone
    personal: list[np.ndarray]  # and those of all the enrolled people together

    @abstractmethod
    def score(self, frames: np.ndarray, claims: np.ndarray, prompt: str) -> np.ndarray:
        """For each claimed person; higher is more alike."""


def thinned(frames: np.ndarray, most: int) -> np.ndarray:
    return frames[:: -(-len(frames) // most)]


def stretched(frames: np.ndarray, count: int) -> np.ndarray:
    """Exactly this many, evenly dropped or repeated."""
    return frames[np.arange(count) * len(frames) // count]


def squared_distances(points: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """[..., point, frame], where `points` may have leading axes."""
    flat = points.reshape(-1, points.shape[-1])
    augmented = np.column_stack([-2 * frames, np.ones_like(frames[:, 0]), (frames**2).sum(1)])
    distances = np.column_stack([flat, (flat**2).sum(1), np.ones_like(flat[:, 0])]) @ augmented.T
    return distances.reshape(*points.shape[:-1], len(frames))


def log_sum(logs: np.ndarray, axis: int) -> np.ndarray:
    """As scipy's logsumexp, in a third of the time."""
    top = logs.max(axis, keepdims=True)
    return np.log(np.exp(np.maximum(logs - top, -40)).sum(axis)) + top.squeeze(axis)
