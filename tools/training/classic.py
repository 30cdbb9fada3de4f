"""Trains the background models of the classical matchers: a codebook, two GMMs, and the SVM's cohort."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.cluster import MiniBatchKMeans

from ..frontend.tables import join, quantise

UBM_MIXTURES, SVM_MIXTURES, CODEWORDS, SVM_COHORT = 256, 16, 128, 96
RELEVANCE = 8
VARIANCE_FLOOR = 0.05  # of the features' unit variance; it also keeps the fixed-point tables in range


@dataclass(frozen=True)
class Gmm:
    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def quadratic(self) -> tuple[np.ndarray, np.ndarray]:
        """Log densities as constant + rows @ [x, x^2]."""
        constant = np.log(self.weights) - 0.5 * (
            self.means**2 / self.variances + np.log(2 * np.pi * self.variances)
        ).sum(1)
        return constant, np.hstack([self.means / self.variances, -0.5 / self.variances])

    def log_densities(self, frames: np.ndarray) -> np.ndarray:
        constant, rows = self.quadratic()
        return np.hstack([frames, frames**2]) @ rows.T.astype(frames.dtype) + constant.astype(frames.dtype)

    def statistics(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each mixture: its share of the frames, and their sum and sum of squares."""
        totals = np.zeros((len(self.weights), 1 + 2 * frames.shape[1]))
        for chunk in np.array_split(frames, len(frames) // 2000 + 1):
            densities = self.log_densities(chunk)
            posteriors = softmax(np.maximum(densities, densities.max(1, keepdims=True) - 30), axis=1)  # no denormals
            totals += posteriors.T @ np.hstack([np.ones_like(chunk[:, :1]), chunk, chunk**2])
        return totals[:, 0], totals[:, 1 : 1 + frames.shape[1]], totals[:, 1 + frames.shape[1] :]

    def offsets(self, frames: np.ndarray) -> np.ndarray:
        """How far MAP adaptation moves each mean, in its deviations."""
        counts, sums, _ = self.statistics(frames)
        return (sums - counts[:, None] * self.means) / (counts[:, None] + RELEVANCE) / np.sqrt(self.variances)

    def supervector(self, frames: np.ndarray) -> np.ndarray:
        vector = (self.offsets(frames) * np.sqrt(self.weights)[:, None]).ravel()
        return vector / np.linalg.norm(vector)

    def section(self) -> bytes:
        constant, rows = self.quadratic()
        rows_q8 = quantise(rows / np.log(2), 8, "<i2")
        # The constant takes up the rows' rounding, as it is felt at the mixture's own frames.
        drift = ((rows / np.log(2) - rows_q8 / 256) * np.hstack([self.means, self.means**2 + self.variances])).sum(1)
        tables = [
            quantise(x, bits, "<i2")
            for x, bits in ((self.means, 8), (self.variances**-0.5, 8), (self.weights**0.5, 15))
        ]
        return join(len(self.weights), RELEVANCE, quantise(constant / np.log(2) + drift, 16, "<i4"), rows_q8, *tables)


def train_codebook(frames: np.ndarray, size: int, seed: int) -> np.ndarray:
    return MiniBatchKMeans(size, n_init=1, batch_size=4096, random_state=seed).fit(frames).cluster_centers_


def train_gmm(frames: np.ndarray, mixtures: int, seed: int, passes: int = 15) -> Gmm:
    """EM in chunks; scikit-learn's own holds several frames-by-mixtures arrays, and is many times slower."""
    means = train_codebook(frames, mixtures, seed).astype(float)
    gmm = Gmm(np.full(mixtures, 1 / mixtures), means, np.tile(frames.var(0) * 0.7 + 1e-6, (mixtures, 1)))
    for _ in range(passes):
        counts, sums, squares = gmm.statistics(frames)
        counts = counts[:, None] + 1e-3
        variances = np.maximum(squares / counts - (sums / counts) ** 2, VARIANCE_FLOOR * frames.var(0) + 1e-9)
        gmm = Gmm(counts[:, 0] / counts.sum(), sums / counts, variances)
    return gmm


@dataclass(frozen=True)
class Background:
    codebook: np.ndarray
    ubm: Gmm
    svm_gmm: Gmm
    svm_cohort: np.ndarray

    @classmethod
    def train(cls, frames: np.ndarray, cohort_frames: list[np.ndarray], envelopes: np.ndarray, seed: int) -> Background:
        svm_gmm = train_gmm(frames, SVM_MIXTURES, seed)
        cohort = np.array([svm_gmm.supervector(each) for each in cohort_frames[:SVM_COHORT]])
        mixtures = int(np.clip(len(frames) // 200, 8, UBM_MIXTURES))
        return cls(train_codebook(envelopes, CODEWORDS, seed), train_gmm(frames, mixtures, seed), svm_gmm, cohort)

    def sections(self) -> dict[str, bytes]:
        words_q4 = quantise(self.codebook, 4, "i1")
        return {
            "VQBG": join(len(words_q4), (words_q4.astype(int) ** 2).sum(1).astype("<i4"), words_q4),
            "UBM ": self.ubm.section(),
            "SVMG": self.svm_gmm.section(),
            "SVMC": join(*self.svm_cohort.shape, quantise(self.svm_cohort, 9, "i1")),
        }
