"""The front end's log filterbank in floating point, with no code of the product's."""

import numpy as np


def log_bands_db(samples):
    """From samples with a full scale of one, in decibels above a 16-bit step."""
    padded = np.append(samples[0], samples).astype(float) * 32768
    frames = np.lib.stride_tricks.sliding_window_view(padded, 401)[::160]
    frames = frames - frames[:, 1:].mean(1, keepdims=True)
    return bands_of(frames[:, 1:] - 0.97 * frames[:, :-1])


def bands_of(emphasised_frames):
    power = np.abs(np.fft.rfft(emphasised_frames * np.hamming(400), 512)[:, :256]) ** 2
    mel = np.log1p(np.arange(256) * 31.25 / 700)
    edges = np.linspace(np.log1p(20 / 700), np.log1p(7600 / 700), 66)
    filters = np.array([np.interp(mel, edges[n : n + 3], [0, 1, 0]) for n in range(64)])
    return 10 * np.log10(power @ filters.T + 1e-30)
