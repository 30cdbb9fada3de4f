"""Linear prediction, a frame to a row. A polynomial is [1, a1, ...], the inverse filter A(z)."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ..frontend.tables import FFT, RATE, WINDOW
from .framing import HOP, TINY, frames_of

FORMANTS = 5
WIDEST_FORMANT_HZ = 600
_GRID = 1024


def levinson(correlations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Polynomials and reflection coefficients, for all frames at once."""
    polynomials, reflections = np.zeros_like(correlations), np.zeros_like(correlations[:, 1:])
    polynomials[:, 0], error = 1, correlations[:, 0] * (1 + 1e-9) + TINY
    for n in range(1, correlations.shape[1]):
        reflections[:, n - 1] = k = -(polynomials[:, :n] * correlations[:, n:0:-1]).sum(1) / error
        polynomials[:, 1 : n + 1] += k[:, None] * polynomials[:, n - 1 :: -1]
        error = error * (1 - k**2)
    return polynomials, reflections


def predict(signal: np.ndarray, order: int, window: str) -> tuple[np.ndarray, np.ndarray]:
    return levinson(fft.irfft(np.abs(fft.rfft(frames_of(signal, window), FFT)) ** 2)[:, : order + 1])


def cepstra(polynomials: np.ndarray, count: int) -> np.ndarray:
    """Of 1 / A(z), from c1."""
    return -2 * fft.irfft(np.log(np.abs(fft.rfft(polynomials, _GRID))))[:, 1 : count + 1]


def line_frequencies(polynomials: np.ndarray) -> np.ndarray:
    """In radians. They lie where the phase of an all-pass filter, which only rises, passes a multiple of pi."""
    order, radians = polynomials.shape[1] - 1, np.linspace(0, np.pi, _GRID // 2 + 1)
    turns = ((order + 1) * radians + 2 * np.unwrap(np.angle(fft.rfft(polynomials, _GRID)))) / np.pi
    return np.array([np.interp(np.arange(1, order + 1), row, radians) for row in turns])


def formants(polynomials: np.ndarray) -> np.ndarray:
    """The lowest sharp resonances, in Hz. Where a frame has too few, the rest stand at the top of the band."""
    order = polynomials.shape[1] - 1
    companions = np.tile(np.eye(order, k=-1), (len(polynomials), 1, 1))
    companions[:, 0] = -polynomials[:, 1:]
    poles = np.linalg.eigvals(companions)
    hz, widths = np.angle(poles) * RATE / (2 * np.pi), -np.log(np.abs(poles) + TINY) * RATE / np.pi
    return np.sort(np.where((hz > 90) & (widths < WIDEST_FORMANT_HZ), hz, RATE / 2))[:, :FORMANTS]


def inverse_filtered(signal: np.ndarray, polynomials: np.ndarray) -> np.ndarray:
    """Each sample goes through the filter of the frame that is centred nearest to it."""
    nearest = np.clip((np.arange(len(signal)) - (WINDOW - HOP) // 2) // HOP, 0, len(polynomials) - 1)
    pasts = sliding_window_view(np.pad(signal, (polynomials.shape[1] - 1, 0)), polynomials.shape[1])
    return np.einsum("nk,nk->n", pasts, polynomials[:, ::-1][nearest])
