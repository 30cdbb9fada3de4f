"""What may be done to any feature: deltas, silence removal, scaling, and a PCA or probabilistic PCA transform."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.ndimage import correlate1d
from sklearn.decomposition import PCA

from edge_spkr.core.frontend import analyse

from ..corpus.voices import plain_frontend
from ..frontend.tables import BINS, FFT, RATE
from .framing import TINY, frames_of, power_spectra, to_signal
from .grid import System

DELTA_TAPS = {"regression": np.arange(-2, 3) / 10, "differencing": np.array([-1, 0, 0, 0, 1]) / 4}
LOUD_RANGE_DB = 30
SPEECH_CENTROID_HZ = (150, 3500)
LEAST_FRAMES = 10


def with_deltas(frames: np.ndarray, orders: int, method: str) -> np.ndarray:
    parts = [frames]
    for _ in range(orders):
        parts.append(correlate1d(parts[-1], DELTA_TAPS[method], axis=0, mode="nearest"))
    return np.hstack(parts)


def speech_mask(samples: np.ndarray, method: str) -> np.ndarray:
    """A recording in which hardly anything passes is kept whole, so that every trial gets a score."""
    if method == "core":
        frames = analyse(plain_frontend(), samples)
        kept = frames["speech"] & frames["active"]
    else:
        sound = to_signal(samples)
        decibels = 10 * np.log10(frames_of(sound).var(1) + TINY)
        floor, peak = np.percentile(decibels, [10, 98])
        kept = (decibels > max(peak - LOUD_RANGE_DB, floor + (peak - floor) / 5)) | (method == "none")
        if method == "energy-centroid":
            powers = power_spectra(sound, "hamming") + TINY
            centroid_hz = powers @ np.arange(BINS) / powers.sum(1) * RATE / FFT
            kept &= (centroid_hz > SPEECH_CENTROID_HZ[0]) & (centroid_hz < SPEECH_CENTROID_HZ[1])
    return kept if kept.sum() >= LEAST_FRAMES else np.ones_like(kept)


def projection(frames: np.ndarray, method: str, dimensions: int) -> np.ndarray:
    """A matrix on centred frames. Probabilistic PCA gives the latent variable's posterior mean."""
    if method == "none":
        return np.eye(frames.shape[1])
    pca = PCA(min(dimensions, frames.shape[1]), svd_solver="full").fit(frames)
    variances = pca.explained_variance_ + TINY
    return pca.components_.T * (np.sqrt(variances - pca.noise_variance_) / variances if method == "ppca" else 1)


def fit_processing(
    system: System, statics: list[np.ndarray], masks: list[np.ndarray]
) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """From background recordings. The result takes a recording's statics and mask to what the classifiers see."""

    def selected(frames: np.ndarray, mask: np.ndarray) -> np.ndarray:
        frames = with_deltas(frames, system.deltas, system.delta_method)[mask]
        return frames - frames.mean(0) if system.subtract_mean else frames

    typical = np.concatenate(list(map(selected, statics, masks)))[::3].astype(float)
    mean, spread = typical.mean(0), typical.std(0) + 1e-6
    matrix = projection((typical - mean) / spread, system.transform, system.dimensions) / spread[:, None]
    matrix /= np.sqrt(((typical - mean) @ matrix).var(0).mean()) + TINY  # the classifiers expect unit variance
    return lambda frames, mask: ((selected(frames, mask) - mean) @ matrix).astype(np.float32)
