"""Float frames that line up with the core's: 25 ms long, every 10 ms."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ..frontend.tables import BINS, FFT, PREEMPHASIS, WINDOW, WINDOWS

HOP = 160
TINY = 1e-12


def to_signal(samples: np.ndarray) -> np.ndarray:
    """With no offset and unit power, so that the recording's level does not matter."""
    signal = samples - samples.mean()
    return signal / (signal.std() + TINY)


def emphasised(signal: np.ndarray) -> np.ndarray:
    return np.append(signal[:1], signal[1:] - PREEMPHASIS * signal[:-1])


def frames_of(signal: np.ndarray, window: str = "rectangular") -> np.ndarray:
    return sliding_window_view(signal, WINDOW)[::HOP] * WINDOWS[window](WINDOW)


def power_spectra(signal: np.ndarray, window: str) -> np.ndarray:
    return np.abs(fft.rfft(frames_of(signal, window), FFT)[:, :BINS]) ** 2
