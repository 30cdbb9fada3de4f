"""The embedder in floating point. Every layer is a convolution over time and frequency, with no padding in time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..frontend.tables import BANDS

EMBEDDING, WORD_FEATURES, HEADS = 128, 32, 16
INPUT_SPREAD = 32.0


@dataclass(frozen=True)
class Layer:
    channels: int
    times: int = 1
    bins: int = 0  # 0 takes in every bin at once
    time_stride: int = 1
    bin_stride: int = 1
    dilation: int = 1


@dataclass(frozen=True)
class Shape:
    layers: tuple[Layer, ...] = (
        Layer(16, 4, 4, time_stride=2, bin_stride=2),
        Layer(32, 3, 3, bin_stride=2),
        Layer(32, 3, 3),
        Layer(48, 3, 3, bin_stride=2),
        Layer(192),
        Layer(192, 3),
        Layer(192, 3, time_stride=2),
        Layer(192, 3, dilation=2),
        Layer(384),
    )
    word_layer: int = 5  # the words are read off this layer

    def timing(self, last_layer: int) -> tuple[int, int]:
        """Input frames between a layer's outputs, and from the first frame that an output sees to its middle."""
        stride, span = 1, 0
        for layer in self.layers[: last_layer + 1]:
            span += (layer.times - 1) * layer.dilation * stride
            stride *= layer.time_stride
        return stride, span // 2


class Block(nn.Module):
    """Weights are a matrix in the core's order: time, bin, channel."""

    def __init__(self, layer: Layer, in_bins: int, in_channels: int) -> None:
        super().__init__()
        self.layer, self.in_bins, self.in_channels = layer, in_bins, in_channels
        self.bins, self.padding = (layer.bins, 1) if layer.bins else (in_bins, 0)
        self.out_bins = (in_bins + 2 * self.padding - self.bins) // layer.bin_stride + 1
        inputs = layer.times * self.bins * in_channels
        self.weight = nn.Parameter(torch.randn(layer.channels, inputs) / inputs**0.5)
        self.norm = nn.BatchNorm2d(layer.channels)

    def forward(self, x: Tensor) -> Tensor:
        layer = self.layer
        if not layer.bins:  # as one bin of many channels, which trains several times faster
            x = by_time(x).unsqueeze(1).permute(0, 3, 1, 2)
        kernel = self.weight.view(layer.channels, layer.times, layer.bins or 1, -1).permute(0, 3, 2, 1)
        x = functional.conv2d(
            x, kernel, None, (layer.bin_stride, layer.time_stride), (self.padding, 0), (1, layer.dilation)
        )
        return functional.relu(self.norm(x), inplace=True)


class Outputs(NamedTuple):
    layers: list[Tensor]  # [batch, channel, bin, time]
    words: Tensor  # [batch, time, WORD_FEATURES]
    attention: Tensor  # logits, [batch, time, HEADS]


class Embedder(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        blocks, bins, channels = [], BANDS, 1
        for layer in shape.layers:
            blocks.append(Block(layer, bins, channels))
            bins, channels = blocks[-1].out_bins, layer.channels
        self.blocks = nn.ModuleList(blocks)
        self.words = nn.Linear(shape.layers[shape.word_layer].channels, WORD_FEATURES)
        self.attention = nn.Linear(channels, HEADS)
        self.pooled_norm = nn.BatchNorm1d(2 * channels, affine=False)
        self.projection = nn.Linear(2 * channels, EMBEDDING, bias=False)
        self.embedding_norm = nn.BatchNorm1d(EMBEDDING, affine=False)

    def frames(self, network_input: Tensor) -> Outputs:
        """From the front end's [batch, time, BANDS] integers."""
        x, layers = (network_input.mT.contiguous() / INPUT_SPREAD).unsqueeze(3).permute(0, 3, 1, 2), []
        for block in self.blocks:
            x = block(x)
            layers.append(x)
        return Outputs(layers, self.words(by_time(layers[self.shape.word_layer])), self.attention(by_time(x)))

    def embed(self, outputs: Outputs, mask: Tensor | None = None) -> Tensor:
        """Each attention head weighs the frames for its own run of channels."""
        with torch.autocast("cpu", enabled=False):
            x = by_time(outputs.layers[-1]).float().unflatten(2, (HEADS, -1))
            weights = outputs.attention.float().sigmoid() + 1 / 255
            weights = weights if mask is None else weights * mask[:, :, None]
            weighted = x * (weights / weights.sum(1, keepdim=True)).unsqueeze(3)
            mean = weighted.sum(1)
            deviation = ((weighted * x).sum(1) - mean**2).clamp_min(1e-4).sqrt()
            pooled = torch.cat([mean.flatten(1), deviation.flatten(1)], 1)
            return self.embedding_norm(self.projection(self.pooled_norm(pooled)))


def by_time(x: Tensor) -> Tensor:
    return x.permute(0, 3, 2, 1).flatten(2)
