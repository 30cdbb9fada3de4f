"""A CAM++ (Wang et al., 2023) of the published shape, with 7.18 M random weights: for timing, and nothing else."""

from __future__ import annotations

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

BANDS, PLANES, GROWTH, BOTTLENECK, SEGMENT, EMBEDDING = 80, 32, 32, 128, 100, 512
BLOCKS = (12, 1), (24, 2), (16, 2)  # layers, and their dilation


def _plane(inputs: int, size: int, band_stride: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, PLANES, size, (band_stride, 1), size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(PLANES))


def _activation(channels: int) -> nn.Module:
    return nn.Sequential(nn.BatchNorm1d(channels), nn.ReLU())


def _mixing(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(_activation(inputs), nn.Conv1d(inputs, outputs, 1, bias=False))


class _Residual(nn.Module):
    def __init__(self, band_stride: int) -> None:
        super().__init__()
        self.path = nn.Sequential(_plane(PLANES, 3, band_stride), nn.ReLU(), _plane(PLANES, 3, 1))
        self.shortcut = _plane(PLANES, 1, band_stride) if band_stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.path(x) + self.shortcut(x)).relu()


class _Masked(nn.Module):
    """Adds GROWTH channels, masked by the utterance's and the segment's means."""

    def __init__(self, inputs: int, dilation: int) -> None:
        super().__init__()
        self.narrow = nn.Sequential(_mixing(inputs, BOTTLENECK), _activation(BOTTLENECK))
        self.local = nn.Conv1d(BOTTLENECK, GROWTH, 3, padding=dilation, dilation=dilation, bias=False)
        hidden = BOTTLENECK // 2
        self.mask = nn.Sequential(
            nn.Conv1d(BOTTLENECK, hidden, 1), nn.ReLU(), nn.Conv1d(hidden, GROWTH, 1), nn.Sigmoid()
        )

    def forward(self, x: Tensor) -> Tensor:
        narrow = self.narrow(x)
        segments = functional.avg_pool1d(narrow, SEGMENT, ceil_mode=True)
        spread = segments[..., None].expand(-1, -1, -1, SEGMENT).flatten(2)[..., : x.shape[2]]
        return torch.cat([x, self.local(narrow) * self.mask(narrow.mean(2, keepdim=True) + spread)], 1)


class Cam(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        residuals = map(_Residual, (2, 1, 2, 1))
        self.planes = nn.Sequential(_plane(1, 3, 1), nn.ReLU(), *residuals, _plane(PLANES, 3, 2), nn.ReLU())
        channels = BOTTLENECK
        layers = [nn.Conv1d(PLANES * BANDS // 8, channels, 5, 2, 2, bias=False), _activation(channels)]
        for count, dilation in BLOCKS:
            layers += [_Masked(channels + n * GROWTH, dilation) for n in range(count)]
            channels = (channels + count * GROWTH) // 2
            layers.append(_mixing(2 * channels, channels))
        self.frames = nn.Sequential(*layers, _activation(channels))
        self.embedding = nn.Linear(2 * channels, EMBEDDING, bias=False)

    def forward(self, bands: Tensor) -> Tensor:
        x = self.frames(self.planes(bands.transpose(1, 2)[:, None]).flatten(1, 2))
        return self.embedding(torch.cat([x.mean(2), x.std(2)], 1))


def write_onnx(path: Path) -> Path:
    torch.manual_seed(0)
    example, axes = (torch.zeros(1, 300, BANDS),), {"feats": {1: "frames"}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(Cam().eval(), example, path, input_names=["feats"], dynamic_axes=axes, dynamo=False)
    return path
