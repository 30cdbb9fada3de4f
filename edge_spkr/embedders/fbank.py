"""Kaldi's log-mel bands, which most published models take."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from ..core.header import RATE
from ..errors import missing_extra

Embed: TypeAlias = Callable[[np.ndarray], np.ndarray]
Window: TypeAlias = Literal["povey", "hamming", "hanning"]


def fbank(bands: int, window: Window, scale: float, subtract_mean: bool, extra: str) -> Embed:
    try:
        import kaldi_native_fbank as kaldi
    except ImportError:
        raise missing_extra("This embedder's front end", extra) from None
    options = kaldi.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type, options.mel_opts.num_bins = 0, window, bands

    def features(samples: np.ndarray) -> np.ndarray:
        online = kaldi.OnlineFbank(options)
        online.accept_waveform(RATE, (samples * scale).tolist())
        frames = np.array([online.get_frame(index) for index in range(online.num_frames_ready)])
        return frames - frames.mean(0) * subtract_mean

    return features
