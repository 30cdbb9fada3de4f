"""The voice source: what is left of speech once the vocal tract is filtered out; and prosody."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, signal

from ..frontend.tables import RATE, WINDOW, FrontendSpec, filter_weights
from .framing import HOP, TINY, emphasised, frames_of, power_spectra
from .prediction import inverse_filtered, predict

LOWEST_PITCH_HZ, HIGHEST_PITCH_HZ = 60, 450
VOICED_ABOVE = 0.5
GLOTTAL_ORDER = 4


def residual(sound: np.ndarray, order: int, window: str) -> np.ndarray:
    sound = emphasised(sound)
    return inverse_filtered(sound, predict(sound, order, window)[0])


def residual_phase(sound: np.ndarray, order: int, window: str) -> np.ndarray:
    """The cosine of the analytic residual's phase."""
    analytic = signal.hilbert(residual(sound, order, window), fft.next_fast_len(len(sound)))[: len(sound)]
    return analytic.real / (np.abs(analytic) + TINY)


def glottal_flow(sound: np.ndarray, order: int, window: str) -> np.ndarray:
    """Iterative adaptive inverse filtering (Alku, 1992): the glottis and the tract are estimated in turn."""

    def without(shape_of: np.ndarray, poles: int) -> np.ndarray:
        return inverse_filtered(sound, predict(shape_of, poles, window)[0])

    def integrated(pressure: np.ndarray) -> np.ndarray:
        return signal.lfilter([1], [1, -0.99], pressure)

    first = integrated(without(without(sound, 1), order))
    return integrated(without(integrated(without(first, GLOTTAL_ORDER)), order))


def mpdss(sound: np.ndarray, order: int, bands: int, window: str) -> np.ndarray:
    """One less the flatness of each mel band of the residual: near one where its harmonics stand out."""
    members = filter_weights(FrontendSpec("mfcc", bands, "rectangular"))
    members /= members.sum(1, keepdims=True)
    powers = power_spectra(residual(sound, order, window), window) + TINY
    return 1 - np.exp(np.log(powers) @ members.T) / (powers @ members.T)


def pitch(sound: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hz and periodicity, from the autocorrelation of 50 ms around each frame, corrected for its window."""
    shortest, longest, taper = RATE // HIGHEST_PITCH_HZ, RATE // LOWEST_PITCH_HZ, np.hanning(2 * WINDOW)
    low = signal.sosfilt(signal.butter(4, 1200, fs=RATE, output="sos"), sound)
    frames = sliding_window_view(np.pad(low, WINDOW // 2), 2 * WINDOW)[::HOP] * taper

    def correlation(rows: np.ndarray) -> np.ndarray:
        products = fft.irfft(np.abs(fft.rfft(rows, 1152)) ** 2)
        return products[:, shortest:longest] / (products[:, :1] + TINY)

    likeness, lags = correlation(frames) / correlation(taper[None]), np.arange(shortest, longest)
    best = (likeness - 0.04 * np.log2(lags)).argmax(1)  # of a period and its multiples, the shortest
    return RATE / lags[best], np.clip(likeness[np.arange(len(best)), best], 0, 1)


def prosody(sound: np.ndarray) -> np.ndarray:
    """Log pitch, carried across unvoiced frames; its slope; periodicity; log loudness; zero crossings a sample."""
    (hz, periodicity), frames = pitch(sound), frames_of(sound)
    voiced = np.flatnonzero(periodicity >= min(VOICED_ABOVE, periodicity.max()))
    contour = np.interp(np.arange(len(hz)), voiced, np.log(hz[voiced]))
    slope = np.clip(np.diff(contour, prepend=contour[0]), -0.1, 0.1)
    crossings = np.diff(np.signbit(frames)).mean(1)
    return np.column_stack([contour, slope, periodicity, np.log(frames.var(1) + 1e-6), crossings])
