"""Features that model hearing: PLP (Hermansky, 1990) and PNCC (Kim and Stern, 2016)."""

from __future__ import annotations

import numpy as np
from scipy import fft, signal
from scipy.ndimage import uniform_filter1d

from ..frontend.tables import BINS, FFT, RATE, FrontendSpec, filter_weights
from .framing import TINY, emphasised, power_spectra
from .prediction import cepstra, levinson


def _critical_bands(count: int) -> np.ndarray:
    """[count, BINS]: the masking curve on the Bark scale, weighted for equal loudness."""
    bark = 6 * np.arcsinh(np.arange(BINS) * RATE / FFT / 600)
    centres = np.linspace(0, bark[-1], count)[:, None]
    masking = 10 ** np.minimum(0, np.minimum(bark - centres + 0.5, -2.5 * (bark - centres - 0.5)))
    squared = (2 * np.pi * 600 * np.sinh(centres / 6)) ** 2
    return masking * (squared + 56.8e6) * squared**2 / ((squared + 6.3e6) ** 2 * (squared + 0.38e9))


def plp_polynomials(sound: np.ndarray, bands: int, order: int, window: str) -> np.ndarray:
    loudness = np.cbrt(power_spectra(sound, window) @ _critical_bands(bands).T)
    loudness[:, 0], loudness[:, -1] = loudness[:, 1], loudness[:, -2]  # the outer bands reach past the spectrum
    return levinson(fft.irfft(loudness)[:, : min(order, bands - 1) + 1])[0]


def plp(sound: np.ndarray, bands: int, order: int, count: int, window: str) -> np.ndarray:
    return cepstra(plp_polynomials(sound, bands, order, window), count)


def lower_envelope(powers: np.ndarray) -> np.ndarray:
    """Rises slowly and falls fast."""
    envelope, level = np.empty_like(powers), 0.9 * powers[0]
    for frame, power in enumerate(powers):
        envelope[frame] = level = level + np.where(power >= level, 0.001, 0.5) * (power - level)
    return envelope


def _temporally_masked(powers: np.ndarray) -> np.ndarray:
    """What follows a louder sound, such as its echo, is held down."""
    masked, peak = np.empty_like(powers), np.zeros(powers.shape[1])
    for frame, power in enumerate(powers):
        masked[frame] = np.where(power >= 0.85 * peak, power, 0.2 * peak)
        peak = np.maximum(0.85 * peak, power)
    return masked


def pncc(sound: np.ndarray, bands: int, count: int, window: str) -> np.ndarray:
    powers = power_spectra(emphasised(sound), window) @ filter_weights(FrontendSpec("gfcc", bands)).T + TINY
    medium = np.maximum(uniform_filter1d(powers, 5, axis=0, mode="nearest"), TINY)
    noise = lower_envelope(medium)
    above_noise = np.maximum(medium - noise, 0)
    floor = lower_envelope(above_noise)
    kept = np.where(medium >= 2 * noise, np.maximum(_temporally_masked(above_noise), floor), floor)
    cleaned = powers * np.maximum(uniform_filter1d(kept / medium, 9, axis=1, mode="nearest"), 0)
    level = signal.lfilter([0.001], [1, -0.999], cleaned.mean(1), zi=[0.999 * cleaned.mean()])[0]
    return fft.dct((cleaned / (level[:, None] + TINY)) ** (1 / 15), norm="ortho")[:, :count]
