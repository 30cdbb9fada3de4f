"""The embedder in floating point. Every layer is a convolution over time and frequency, with no padding in time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..frontend.tables import BANDS

EMBEDDING, WORD_FEATURES, HEADS = 128, 32, 16
_HAS_BFLOAT16 = torch.cpu._is_avx512_bf16_supported()
INPUT_SPREAD = 32.0
SHARE_FRAMES = 4  # input frames in each share of the embedding
OUTPUT_STRIDE = 2  # and between the outputs of every layer after the first
_SHARE_OUTPUTS = SHARE_FRAMES // OUTPUT_STRIDE
POOLED_GAIN = 2.0
SPEECH_HEAD = 0  # this attention head also learns whether a frame is speech


def low_precision(like: Tensor) -> torch.autocast:
    """For work on this tensor's device. bfloat16 doubles the speed where it is built in, and is slow elsewhere."""
    if like.is_cuda:
        return torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.autocast("cpu", torch.bfloat16, enabled=_HAS_BFLOAT16)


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
    layers: tuple[Layer, ...]
    word_layer: int  # the words are read off this layer

    def context(self, last_layer: int) -> tuple[int, int]:
        """The input frames that an output of a layer sees before its middle, and after."""
        stride, before, span = 1, 0, 0
        for layer in self.layers[: last_layer + 1]:
            reach = (layer.times - 1) * layer.dilation * stride
            stride, before, span = stride * layer.time_stride, before + reach // 2, span + reach
        return before, span - before


SHAPES = {
    "small": Shape(
        (Layer(256, 6, time_stride=2), Layer(224, 3), Layer(224, 3, dilation=2), Layer(224), Layer(640)), word_layer=2
    ),
    "large": Shape(
        (
            Layer(32, 4, bins=4, time_stride=2, bin_stride=2),
            Layer(32, 3, bins=3),
            Layer(48, 3, bins=3, bin_stride=2),
            Layer(48, 3, bins=3),
            Layer(64, 3, bins=3, bin_stride=2),
            Layer(384, 3),
            Layer(384, 3, dilation=2),
            Layer(384, 3, dilation=3),
            Layer(384, 3),
            Layer(384),
            Layer(640),
        ),
        word_layer=5,
    ),
}


class Block(nn.Module):
    """Weights are a matrix in the core's order: time, bin, channel."""

    def __init__(self, layer: Layer, in_bins: int, in_channels: int) -> None:
        super().__init__()
        self.layer, self.in_bins, self.in_channels = layer, in_bins, in_channels
        self.bins, self.padding = (layer.bins, 1) if layer.bins else (in_bins, 0)
        self.out_bins = (in_bins + 2 * self.padding - self.bins) // layer.bin_stride + 1
        inputs = layer.times * self.bins * in_channels
        self.weight = nn.Parameter(torch.randn(layer.channels, inputs) / inputs**0.5)
        self.norm = nn.BatchNorm1d(layer.channels)

    def forward(self, x: Tensor) -> Tensor:
        """From [batch, time, bins * channels] to the same."""
        layer = self.layer
        if layer.bins:
            kernel = self.weight.view(layer.channels, layer.times, layer.bins, -1).permute(0, 3, 1, 2)
            x = x.unflatten(2, (self.in_bins, -1)).permute(0, 3, 1, 2)
            strides = (layer.time_stride, layer.bin_stride)
            x = functional.conv2d(x, kernel, None, strides, (0, self.padding), (layer.dilation, 1)).permute(0, 2, 3, 1)
        else:  # as one matrix product, which trains several times faster
            reach = (layer.times - 1) * layer.dilation
            taps = [
                x[:, at : x.shape[1] - reach + at : layer.time_stride] for at in range(0, reach + 1, layer.dilation)
            ]
            x = functional.linear(torch.cat(taps, 2) if reach else x, self.weight)
        return self.norm(x.reshape(-1, layer.channels)).relu().view(len(x), x.shape[1], -1)


class Outputs(NamedTuple):
    """Each is [batch, time, value], and time t is centred on input frame t * OUTPUT_STRIDE."""

    layers: list[Tensor]  # these alone have context at their ends
    word_layer: Tensor
    words: Tensor
    attention: Tensor  # logits


class Pooled(NamedTuple):
    embedding: Tensor
    statistics: Tensor  # means, then deviations
    shares: Tensor  # [batch, share, EMBEDDING], as the teacher's


class Embedder(nn.Module):
    centre: Tensor  # of the pooled statistics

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
        nn.init.zeros_(self.attention.weight)  # every frame counts alike until there is a reason
        nn.init.constant_(self.attention.bias, 2)
        self.projection = nn.Linear(2 * channels, EMBEDDING)
        self.register_buffer("centre", torch.full((2 * channels,), 0.45))

    def frames(self, network_input: Tensor) -> Outputs:
        """From the front end's [batch, time, BANDS] integers, with silence around them as the core puts it."""
        before, after = self.shape.context(len(self.blocks))
        x, layers = functional.pad(network_input / INPUT_SPREAD, (0, 0, before, after)), []
        for block in self.blocks:
            x = block(x)
            layers.append(x)
        first = (before - self.shape.context(self.shape.word_layer)[0]) // OUTPUT_STRIDE
        word_layer = layers[self.shape.word_layer][:, first : first + x.shape[1]]
        return Outputs(layers, word_layer, self.words(word_layer), self.attention(x))

    def pool(self, outputs: Outputs, mask: Tensor) -> Pooled:
        """Each attention head weighs the frames for its own run of channels. `mask` is [batch, time]."""
        x = outputs.layers[-1].float().unflatten(2, (HEADS, -1))
        weights = (outputs.attention.float().sigmoid() + 1 / 255) * (mask[:, :, None] + 1e-6)
        weights = (weights / weights.sum(1, keepdim=True)).unsqueeze(3)
        mean = (x * weights).sum(1, keepdim=True)
        squares = (x - mean).square()
        variance = (squares * weights).sum(1, keepdim=True)
        statistics = torch.cat([mean.flatten(1), (variance + 1e-4).sqrt().flatten(1)], 1)
        terms = torch.cat([x.flatten(2), (squares * (variance + 0.01).rsqrt()).flatten(2)], 2)
        terms = terms[:, : terms.shape[1] // _SHARE_OUTPUTS * _SHARE_OUTPUTS].unflatten(1, (-1, _SHARE_OUTPUTS)).mean(2)
        shares = self.projection((terms - self.centre) * POOLED_GAIN)
        with torch.autocast("cuda" if x.is_cuda else "cpu", enabled=False):
            centred = (statistics - self.centre) * POOLED_GAIN
            return Pooled(
                functional.linear(centred, self.projection.weight), statistics, shares
            )  # no bias, as the core
