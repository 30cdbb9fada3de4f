"""Classifiers that turn a recording into one vector. Fusion at the model level joins several features' vectors."""

from __future__ import annotations

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from ..training.classic import Gmm
from .classifier import Classifier, Person, Setting
from .mixtures import GmmUbm, parameters, world_gmm

PIECE_FRAMES = 200
RANK, PASSES = 100, 6
PASSED_OVER = 100.0  # far below any SVM margin


def pieces(frames: np.ndarray) -> list[np.ndarray]:
    """Overlapping stretches about as long as an attempt."""
    return [
        frames[start : start + PIECE_FRAMES]
        for start in range(0, max(len(frames) - PIECE_FRAMES // 2, 1), PIECE_FRAMES // 2)
    ]


class Svm(Classifier):
    """A linear SVM on GMM supervectors: each person against a background cohort, or against the other people."""

    def __init__(self, setting: Setting, people: list[Person]) -> None:
        size, pooled = setting.system.size, setting.pooled()
        self._gmms = [(stream, world_gmm(pooled[:, stream], size, setting.seed)) for stream in setting.streams]
        examples = [(n, piece) for n, person in enumerate(people) for piece in pieces(person.frames)]
        with_cohort = setting.system.rivals == "cohort" or len(people) == 1
        examples += [(-1, frames[:PIECE_FRAMES]) for frames in setting.background if with_cohort]
        labels, vectors = np.array([n for n, _ in examples]), np.array([self._vector(piece) for _, piece in examples])
        kernel, planes = vectors @ vectors.T, []
        for n in range(len(people)):
            used = np.flatnonzero((labels == n) | (labels == -1) | (not with_cohort))
            svm = SVC(kernel="precomputed", class_weight="balanced").fit(kernel[np.ix_(used, used)], labels[used] == n)
            planes.append(np.append(svm.dual_coef_[0] @ vectors[used[svm.support_]], svm.intercept_))
        self._planes = np.array(planes)
        self.shared, self.personal = [part for _, gmm in self._gmms for part in parameters(gmm)], [self._planes]

    def _vector(self, frames: np.ndarray) -> np.ndarray:
        return (
            np.concatenate([gmm.supervector(frames[:, stream]) for stream, gmm in self._gmms]) / len(self._gmms) ** 0.5
        )

    def score(self, frames: np.ndarray, claims: np.ndarray, prompt: str) -> np.ndarray:
        return self._planes[claims] @ np.append(self._vector(frames), 1)


class GmmAndSvm(Classifier):
    def __init__(self, setting: Setting, people: list[Person]) -> None:
        self.gmm, self.svm = GmmUbm(setting, people), Svm(setting, people)
        self.shared, self.personal = self.gmm.shared + self.svm.shared, self.gmm.personal + self.svm.personal


class Serial(GmmAndSvm):
    """The GMM picks one of the claims, and the SVM's score confirms it. The others rank below every pick."""

    def score(self, frames: np.ndarray, claims: np.ndarray, prompt: str) -> np.ndarray:
        picks = self.gmm.score(frames, claims, prompt)
        return self.svm.score(frames, claims, prompt) - PASSED_OVER * (picks < picks.max())


class Parallel(GmmAndSvm):
    """Both must vote yes, so the score is the lesser one, each in deviations above background speakers' scores."""

    def __init__(self, setting: Setting, people: list[Person]) -> None:
        super().__init__(setting, people)
        everyone = np.arange(len(people))
        strangers = np.array([self._both(frames[-PIECE_FRAMES:], everyone) for frames in setting.background[:100]])
        self._mean, self._spread = strangers.mean((0, 2))[:, None], strangers.std((0, 2))[:, None] + 1e-9

    def _both(self, frames: np.ndarray, claims: np.ndarray) -> np.ndarray:
        return np.array([self.gmm.score(frames, claims, ""), self.svm.score(frames, claims, "")])

    def score(self, frames: np.ndarray, claims: np.ndarray, prompt: str) -> np.ndarray:
        return ((self._both(frames, claims) - self._mean) / self._spread).min(0)


class TotalVariability:
    """A recording's means are the UBM's plus `loadings` @ its i-vector, in the UBM's deviations. Trained by EM."""

    def __init__(self, ubm: Gmm, recordings: list[np.ndarray], rank: int, seed: int) -> None:
        self.ubm = ubm
        self._use(0.1 * np.random.default_rng(seed).standard_normal((*ubm.means.shape, rank)))
        counts, sums = map(np.array, zip(*map(self._statistics, recordings), strict=True))
        for _ in range(PASSES):
            covariances = np.linalg.inv(self._precisions(counts))
            means = np.einsum("urs,us->ur", covariances, sums @ self.loadings.reshape(-1, rank))
            moments = covariances + means[:, :, None] * means[:, None, :]
            weighted = (counts.T @ moments.reshape(len(counts), -1)).reshape(-1, rank, rank) + 1e-6 * np.eye(rank)
            loadings = (sums.T @ means).reshape(self.loadings.shape) @ np.linalg.inv(weighted)
            self._use(loadings @ np.linalg.cholesky(moments.mean(0)))  # keeps the prior standard, and speeds EM
        self.centre = np.mean([self.extract(frames) for frames in recordings[:300]], axis=0)

    def _use(self, loadings: np.ndarray) -> None:
        self.loadings, self._squares = loadings, loadings.swapaxes(1, 2) @ loadings

    def _statistics(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        counts, sums, _ = self.ubm.statistics(frames)
        return counts, ((sums - counts[:, None] * self.ubm.means) / np.sqrt(self.ubm.variances)).ravel()

    def _precisions(self, counts: np.ndarray) -> np.ndarray:
        return np.tensordot(counts, self._squares, 1) + np.eye(self.loadings.shape[2])

    def extract(self, frames: np.ndarray) -> np.ndarray:
        counts, sums = self._statistics(frames)
        return np.linalg.solve(self._precisions(counts), sums @ self.loadings.reshape(len(sums), -1))


class Ivector(Classifier):
    """The cosine between centred i-vectors."""

    def __init__(self, setting: Setting, people: list[Person]) -> None:
        rank, pooled = max(min(RANK, len(setting.background) // 2), 2), setting.pooled()
        self._spaces = []
        for stream in setting.streams:
            ubm = world_gmm(pooled[:, stream], setting.system.size, setting.seed)
            recordings = [frames[:, stream] for frames in setting.background]
            self._spaces.append((stream, TotalVariability(ubm, recordings, rank, setting.seed)))
        self._enrolled = np.array([self._vector(person.frames) for person in people])
        self.shared = [part for _, space in self._spaces for part in (*parameters(space.ubm), space.loadings)]
        self.personal = [self._enrolled]

    def _vector(self, frames: np.ndarray) -> np.ndarray:
        return normalize([space.extract(frames[:, stream]) - space.centre for stream, space in self._spaces]).ravel()

    def score(self, frames: np.ndarray, claims: np.ndarray, prompt: str) -> np.ndarray:
        return self._enrolled[claims] @ self._vector(frames)
