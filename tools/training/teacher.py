"""A published x-vector model as a teacher. It tells each 40 ms of a crop its share of the crop's embedding.

Pooling is a mean over time of two terms, h and (h - mean)^2 / deviation. A frame's share is the crop's embedding, plus
what the frame's own terms would change in it if the ReLU after the pooling were on as often as it is on average. So
the shares' mean is the embedding, and their variation is one that a student with a linear head can follow.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edge_spkr.core.header import HOP

from ..frontend.tables import FFT, RATE, WINDOW
from .network import EMBEDDING, SHARE_FRAMES, low_precision
from .teacher_files import read_teacher

WHITENING = 0.25  # the power of its variance that each direction is divided by; a half would level them all


def _kaldi_filters(bands: int) -> Tensor:
    mel = 1127 * np.log1p(np.append(np.arange(FFT // 2 + 1) * RATE / FFT, 20) / 700)
    edges = np.linspace(mel[-1], mel[-2], bands + 2)
    return torch.tensor(np.maximum(1 - np.abs(mel[:-1, None] - edges[1:-1]) / (edges[1] - edges[0]), 0)).float()


class Teacher:
    def __init__(self, path: Path) -> None:
        layers = read_teacher(path)
        self._layers = [(torch.tensor(w).float(), torch.tensor(b).float(), dilation) for w, b, dilation in layers]
        self._filters = _kaldi_filters(layers[0].weights.shape[1])
        self._window = torch.hamming_window(WINDOW, periodic=False)
        self._out, self._out_bias, _ = self._layers[-1]
        self._slopes = torch.zeros(len(self._out), layers[-2].weights.shape[1])  # of the embedding, by the terms
        self._times_on = torch.zeros(self._out.shape[1])
        self._crops_heard = 0

    def log_bands(self, samples: Tensor) -> Tensor:
        """Kaldi's, from [crop, sample] with a full scale of one."""
        frames = (samples * 32768).unfold(1, WINDOW, HOP)
        frames = frames - frames.mean(2, keepdim=True)
        frames = frames - 0.97 * torch.cat([frames[..., :1], frames[..., :-1]], 2)
        spectrum = torch.fft.rfft(frames * self._window, FFT)
        return ((spectrum.real.square() + spectrum.imag.square()) @ self._filters).clamp_min(1.2e-7).log()

    @torch.no_grad()
    def shares(self, samples: np.ndarray, is_speech: np.ndarray) -> np.ndarray:
        """[crop, share, value]. `is_speech` is [crop, share], and only those shares are pooled."""
        weights = torch.from_numpy(is_speech).float().repeat_interleave(SHARE_FRAMES, 1).unsqueeze(1)
        weights /= weights.sum(2, keepdim=True).clamp_min(1)
        x = self.log_bands(torch.from_numpy(samples))[:, : weights.shape[2]]
        x = x - weights @ x
        with low_precision(x):
            for kernel, bias, dilation in self._layers[:-2]:
                reach = (kernel.shape[2] - 1) * dilation
                taps = functional.pad(x, (0, 0, reach // 2, reach - reach // 2))
                x = torch.cat([taps[:, at : at + x.shape[1]] for at in range(0, reach + 1, dilation)], 2)
                x = functional.linear(x, kernel.mT.flatten(1), bias).relu_()
        x = x.float()
        mean = weights @ x
        squares = x.sub_(mean).square()
        deviation = (weights @ squares + 1e-5).sqrt()
        offsets, squares = (each.unflatten(1, (-1, SHARE_FRAMES)).mean(2) for each in (x, squares))
        hidden = functional.linear(torch.cat([mean, deviation], 2), *self._layers[-2][:2]).relu_()
        self._times_on += (hidden > 0).sum((0, 1))
        self._crops_heard += len(hidden)
        changes = torch.cat([offsets, squares / deviation - deviation], 2) @ self._slopes.T
        return (functional.linear(hidden, self._out, self._out_bias) + changes).numpy()

    def reduce_to_principal_directions(self, embeddings: np.ndarray) -> None:
        """From here on, shares have the student's length, a mean of zero and a mean variance of one."""
        centre = embeddings.mean(0)
        variances, directions = np.linalg.eigh(np.cov(embeddings.T))
        variances, directions = (
            variances[::-1][:EMBEDDING].clip(variances[-1] / 1e3),
            directions[:, ::-1][:, :EMBEDDING],
        )
        gains = variances**-WHITENING
        matrix = np.zeros((EMBEDDING, len(centre)), np.float32)
        matrix[: len(gains)] = (directions * gains).T / np.sqrt(np.mean(variances * gains**2))
        self._out = torch.from_numpy(matrix) @ self._out
        self._out_bias = torch.from_numpy(matrix) @ (self._out_bias - torch.from_numpy(centre))
        self._slopes = self._out * (self._times_on / self._crops_heard) @ self._layers[-2][0]


def pooled(shares: np.ndarray, is_speech: np.ndarray) -> np.ndarray:
    return (shares * is_speech[..., None]).sum(-2) / np.maximum(is_speech.sum(-1, keepdims=True, dtype=np.float32), 1)
