"""A published x-vector model as a teacher. It tells each 40 ms of a crop its share of the crop's embedding.

Pooling is a mean over time of two terms, h and (h - mean)^2 / deviation. A frame's share is the crop's embedding, plus
what the frame's own terms would change in it if the ReLU after the pooling were on as often as it is on average. So
the shares' mean is the embedding, and their variation is one that a student with a linear head can follow.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from scipy import linalg
from torch import Tensor
from torch.nn import functional

from edge_spkr.core.header import HOP

from ..frontend.tables import FFT, RATE, WINDOW
from .network import EMBEDDING, SHARE_FRAMES, low_precision
from .teacher_files import read_teacher

WHITENING = 0.2  # the power of its variance that each direction is divided by; a half would level them all


def _kaldi_filters(bands: int) -> Tensor:
    mel = 1127 * np.log1p(np.append(np.arange(FFT // 2 + 1) * RATE / FFT, 20) / 700)
    edges = np.linspace(mel[-1], mel[-2], bands + 2)
    return torch.tensor(np.maximum(1 - np.abs(mel[:-1, None] - edges[1:-1]) / (edges[1] - edges[0]), 0)).float()


class Teacher:
    def __init__(self, path: Path, device: str = "cpu") -> None:
        def tensor(values: np.ndarray | Tensor) -> Tensor:
            return torch.asarray(values, dtype=torch.float32, device=device, copy=True)

        layers = read_teacher(path)
        self._layers = [(tensor(weights), tensor(bias), dilation) for weights, bias, dilation in layers]
        self._filters = tensor(_kaldi_filters(layers[0].weights.shape[1]))
        self._window = tensor(torch.hamming_window(WINDOW, periodic=False))
        self._out, self._out_bias, _ = self._layers[-1]
        self._slopes = tensor(
            torch.zeros(len(self._out), layers[-2].weights.shape[1])
        )  # of the embedding, by the terms

    def log_bands(self, samples: Tensor) -> Tensor:
        """Kaldi's, from [crop, sample] with a full scale of one."""
        frames = (samples * 32768).unfold(1, WINDOW, HOP)
        frames = frames - frames.mean(2, keepdim=True)
        frames = frames - 0.97 * torch.cat([frames[..., :1], frames[..., :-1]], 2)
        spectrum = torch.fft.rfft(frames * self._window, FFT)
        return ((spectrum.real.square() + spectrum.imag.square()) @ self._filters).clamp_min(1.2e-7).log()

    @torch.no_grad()
    def hidden(self, samples: np.ndarray, is_speech: np.ndarray) -> tuple[Tensor, Tensor]:
        """The layer after the pooling, as [crop, 1, value], and what each share changes in the pooled terms.

        `is_speech` is [crop, share], and only those shares are pooled.
        """
        weights = torch.from_numpy(is_speech).to(self._out).repeat_interleave(SHARE_FRAMES, 1).unsqueeze(1)
        weights /= weights.sum(2, keepdim=True).clamp_min(1)
        x = self.log_bands(torch.from_numpy(samples).to(self._out))[:, : weights.shape[2]]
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
        return hidden, torch.cat([offsets, squares / deviation - deviation], 2)

    def shares(self, samples: np.ndarray, is_speech: np.ndarray) -> np.ndarray:
        """[crop, share, value]"""
        hidden, changes = self.hidden(samples, is_speech)
        return (functional.linear(hidden, self._out, self._out_bias) + changes @ self._slopes.T).cpu().numpy()

    def aim(self, hidden: Tensor, learned: np.ndarray | None) -> None:
        """From here on, shares have the student's length, a mean of zero and a mean variance of one.

        `hidden` is [crop, value] for a sample of crops. The directions kept are the principal ones or, given a
        student's embeddings of the same crops, those that it has learned.
        """
        embeddings = functional.linear(hidden, self._out, self._out_bias).double().cpu().numpy()
        centre = embeddings.mean(0)
        variances, directions = (each[..., ::-1] for each in np.linalg.eigh(np.cov(embeddings.T)))
        whitening = (directions * variances.clip(variances[0] / 1e3) ** -WHITENING).T
        whitened = (embeddings - centre) @ whitening.T
        kept = np.eye(EMBEDDING, len(centre)) if learned is None else linalg.polar(learned.T @ whitened)[0]
        matrix = torch.from_numpy(kept @ whitening / (whitened @ kept.T).std()).to(self._out)
        self._out = matrix @ self._out
        self._out_bias = matrix @ (self._out_bias - torch.from_numpy(centre).to(self._out))
        self._slopes = self._out * (hidden > 0).float().mean(0) @ self._layers[-2][0]


def pooled(shares: np.ndarray, is_speech: np.ndarray) -> np.ndarray:
    return (shares * is_speech[..., None]).sum(-2) / np.maximum(is_speech.sum(-1, keepdims=True, dtype=np.float32), 1)
