"""What a phone or a conferencing microphone does to sound, imitated on its spectrogram."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d

from ..calibration.backgrounds import Rng

_STFT, _HOP = 512, 160
_BLOCK_BINS, _BLOCK_FRAMES = 8, 3  # a codec keeps or drops this much at once
# Each takes [bin, frame] of complex values, and two settings from 0 to 1.
Effect = Callable[[np.ndarray, np.ndarray, Rng], np.ndarray]


def _power(spectra: np.ndarray) -> np.ndarray:
    return np.square(np.abs(spectra)) + 1e-12


def _envelope(spectra: np.ndarray) -> np.ndarray:
    return uniform_filter1d(_power(spectra), 17, axis=0).clip(1e-12)


def _noise_suppressed(spectra: np.ndarray, settings: np.ndarray, _: Rng) -> np.ndarray:
    power = _power(spectra)
    noise = uniform_filter1d(power, 16, axis=1).min(1, keepdims=True)
    return spectra * np.sqrt(np.maximum(1 - (1.5 + 8 * settings[0]) * noise / power, 10 ** (-1 - 2 * settings[1])))


def _coarsely_quantised(spectra: np.ndarray, settings: np.ndarray, rng: Rng) -> np.ndarray:
    """A speech codec's noise follows the speech's own envelope."""
    noise = rng.standard_normal((*spectra.shape, 2), np.float32).view(np.complex64)[..., 0]
    return spectra + noise * np.sqrt(_envelope(spectra) * 10 ** (-0.6 - 1.2 * settings[0]) / 2)


def _with_holes(spectra: np.ndarray, settings: np.ndarray, rng: Rng) -> np.ndarray:
    """A music codec at a low bit rate drops what it takes to be inaudible."""
    bins, frames = spectra.shape
    whims = rng.standard_normal((bins // _BLOCK_BINS + 1, frames // _BLOCK_FRAMES + 1))
    whims = whims.repeat(_BLOCK_BINS, 0).repeat(_BLOCK_FRAMES, 1)[:bins, :frames]
    audible = _power(spectra).mean(0) * 10 ** (-4.5 + 2.5 * settings[0] + 0.6 * whims)
    return np.where(_envelope(spectra) > audible, spectra, spectra * 10 ** (-0.75 - settings[1]))


def _levelled(spectra: np.ndarray, settings: np.ndarray, _: Rng) -> np.ndarray:
    """Automatic gain control, which follows the last quarter of a second."""
    loudness = uniform_filter1d(_power(spectra).sum(0), 27, origin=11)
    return spectra * (loudness / loudness.max() + 1e-3) ** (-0.35 * settings[0])


# How often a device has each, in the order that sound passes through them.
EFFECTS: dict[Effect, float] = {_noise_suppressed: 0.08, _levelled: 0.05, _coarsely_quantised: 0.07, _with_holes: 0.1}


class Processing:
    """One device's effects, which are mostly none. `harshness` scales how often it has each."""

    def __init__(self, rng: Rng, harshness: float) -> None:
        self._effects = {each: rng.random(2) for each, chance in EFFECTS.items() if rng.random() < chance * harshness}

    def __call__(self, samples: np.ndarray, rng: Rng) -> np.ndarray:
        if not self._effects:
            return samples
        window = torch.hann_window(_STFT)
        spectra = torch.stft(torch.from_numpy(samples).float(), _STFT, _HOP, window=window, return_complex=True).numpy()
        for effect, settings in self._effects.items():
            spectra = effect(spectra, settings, rng)
        return torch.istft(
            torch.from_numpy(spectra).to(torch.complex64), _STFT, _HOP, window=window, length=len(samples)
        ).numpy()
