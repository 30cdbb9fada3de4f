"""The classic networks, on single frames."""

from __future__ import annotations

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPClassifier

from ..training.classic import train_codebook
from .classifier import Classifier, Person, Setting, log_sum, squared_distances, stretched

FRAMES_EACH = 600  # the same for everyone, so that no class is likelier
EPOCHS = 25


def _labelled(setting: Setting, people: list[Person]) -> tuple[np.ndarray, np.ndarray]:
    """The background is one more class, after the people."""
    classes = [*(person.frames for person in people), setting.pooled()]
    frames = np.concatenate([stretched(frames, FRAMES_EACH) for frames in classes])
    return frames, np.repeat(np.arange(len(classes)), FRAMES_EACH)


class Mlp(Classifier):
    def __init__(self, setting: Setting, people: list[Person]) -> None:
        hidden = [4 * setting.system.size]
        self._network = MLPClassifier(
            hidden, alpha=0.01, learning_rate_init=0.003, max_iter=EPOCHS, random_state=setting.seed
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # it is stopped early on purpose
            self._network.fit(*_labelled(setting, people))
        self.shared, self.personal = self._network.coefs_[:1], self._network.coefs_[1:]

    def score(self, frames: np.ndarray, claims: np.ndarray, prompt: str) -> np.ndarray:
        logs = np.log(self._network.predict_proba(frames) + 1e-6).mean(0)
        return logs[claims] - logs.mean()


class Rbf(Classifier):
    """Normalised Gaussian units at k-means centres, and outputs fitted by least squares."""

    def __init__(self, setting: Setting, people: list[Person]) -> None:
        frames, labels = _labelled(setting, people)
        self._centres = train_codebook(frames, min(8 * setting.system.size, len(frames) // 10), setting.seed)
        self._width = squared_distances(self._centres, frames[::10]).min(0).mean() / 2 + 1e-6
        targets = np.eye(len(people) + 1, dtype=np.float32)[labels]
        self._outputs = Ridge(0.01, fit_intercept=False).fit(self._units(frames), targets).coef_
        self.shared, self.personal = [self._centres], [self._outputs]

    def _units(self, frames: np.ndarray) -> np.ndarray:
        logs = -squared_distances(frames, self._centres) / self._width
        return np.exp(np.maximum(logs - log_sum(logs, 1)[:, None], -20))

    def score(self, frames: np.ndarray, claims: np.ndarray, prompt: str) -> np.ndarray:
        return self._outputs[claims] @ self._units(frames).mean(0)


class Pnn(Classifier):
    """A probabilistic neural network: a Parzen density on the person's frames, against one on the background's."""

    def __init__(self, setting: Setting, people: list[Person]) -> None:
        count = 8 * setting.system.size
        self._world = stretched(setting.pooled(), 4 * count)
        self.patterns = np.array([stretched(person.frames, count) for person in people])
        self.shared, self.personal = [self._world], [self.patterns]

    @staticmethod
    def log_density(patterns: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """Less a constant. The kernels have a variance of one half."""
        return log_sum(-squared_distances(patterns, frames), -2).mean(-1) - np.log(patterns.shape[-2])

    def score(self, frames: np.ndarray, claims: np.ndarray, prompt: str) -> np.ndarray:
        own = np.array([self.log_density(self.patterns[claim], frames) for claim in claims])
        return own - self.log_density(self._world, frames)
