"""From the float embedder to the model's NETW and POOL sections.

Every activation is 0..127 with a step of its own for each channel, folded into the next layer's weights. Each
channel's rescaling is a 6-bit multiplier and a shift, which TFLite's reference kernels compute exactly too.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from edge_spkr.core.layers import ATTENTION_STEP, HEAD_ZERO, MULTIPLIER_BITS, LayerShape, QuantisedLayer, pack_network

from ..frontend.tables import join, quantise
from .network import EMBEDDING, INPUT_SPREAD, OUTPUT_STRIDE, POOLED_GAIN, Block, Embedder

MOST_INPUT_GAIN = 2  # of a pooled value, for each step of its channel
MOST_GROUP = 254  # before rounding
MOST_SUM = 1 << 24  # times the multiplier, this leaves room for the bias in 32 bits


@dataclass(frozen=True)
class Ranges:
    """What each channel's output reaches on typical training crops, and its mean."""

    peaks: list[np.ndarray]
    means: list[np.ndarray]
    word_peak: float
    statistics: np.ndarray  # [crop, pooled mean or deviation]


@torch.no_grad()
def measure_ranges(embedder: Embedder, inputs: np.ndarray, pooled: np.ndarray) -> Ranges:
    outputs = embedder.frames(torch.from_numpy(inputs))
    layers = zip(outputs.layers, embedder.shape.layers, strict=True)
    by_channel = [values.reshape(-1, layer.channels).T.numpy() for values, layer in layers]
    statistics = embedder.pool(outputs, torch.from_numpy(pooled[:, ::OUTPUT_STRIDE])).statistics.numpy()
    peaks = [np.quantile(x, 0.9999, axis=1) * 1.1 for x in by_channel]
    means = [np.array([inputs.mean() / INPUT_SPREAD]), *(x.mean(1) for x in by_channel)]
    word_peak = float(np.quantile(outputs.words.abs().numpy(), 0.9995))
    return Ranges([np.maximum(peak, np.median(peak) / 8 + 1e-6) for peak in peaks], means, word_peak, statistics)


def _heaviest_groups(weights: np.ndarray) -> np.ndarray:
    """For each output. Light groups, as kernels.h defines them, make the AVX2 kernel half as fast again."""
    if weights.shape[1] % 16:
        return np.zeros(len(weights))
    groups = weights.reshape(len(weights), -1, 4, 2, 2)
    return np.maximum(groups.clip(0).sum((2, 4)), (-groups).clip(0).sum((2, 4))).max((1, 2))


def _quantise_layer(
    shape: LayerShape,
    weights: np.ndarray,
    bias: np.ndarray,
    in_steps: np.ndarray,
    in_means: np.ndarray,
    out_steps: np.ndarray,
) -> QuantisedLayer:
    repeats = weights.shape[1] // len(in_steps)
    scaled = weights * np.tile(in_steps, repeats) / out_steps[:, None]
    wanted = np.maximum(np.abs(scaled).max(1) / 127, np.abs(scaled).sum(1) * 127 / MOST_SUM)
    wanted = np.maximum(wanted, _heaviest_groups(scaled) / MOST_GROUP)
    wanted = np.clip(np.maximum(wanted, np.abs(bias / out_steps) / (MOST_SUM / 2)), 2.0**-20, 0.49)
    shift = np.floor(np.log2((2**MULTIPLIER_BITS - 1) / wanted))
    multiplier = np.ceil(wanted * 2**shift)
    step = multiplier / 2**shift
    rounded = np.clip(np.round(scaled / step[:, None]), -127, 127)
    # Rounding shifts the mean output, as inputs are never negative; the bias takes that back.
    drift = (scaled / step[:, None] - rounded) @ np.tile(in_means / in_steps, repeats)
    whole_bias = np.round(bias / out_steps / step + drift)
    return QuantisedLayer(
        shape, rounded.astype(np.int8), *(x.astype(np.int64) for x in (whole_bias, multiplier, shift))
    )


def _fold(block: Block) -> tuple[LayerShape, np.ndarray, np.ndarray]:
    norm, layer = block.norm, block.layer
    assert norm.running_var is not None and norm.running_mean is not None
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    shape = LayerShape(
        layer.channels, layer.times, block.bins, block.padding, layer.time_stride, layer.bin_stride, layer.dilation
    )
    return (
        shape,
        (block.weight * gain[:, None]).double().numpy(),
        (norm.bias - norm.running_mean * gain).double().numpy(),
    )


def _projection(embedder: Embedder, steps: np.ndarray, statistics: np.ndarray) -> bytes:
    steps = np.tile(steps, 2)
    in_mean, in_spread = statistics.mean(0), np.maximum(statistics.std(0), steps / MOST_INPUT_GAIN)
    matrix = embedder.projection.weight.numpy() * POOLED_GAIN
    weights = matrix * in_spread
    weight_steps = np.abs(weights).max(1) / 127
    logits = (np.arange(128) - HEAD_ZERO) * ATTENTION_STEP
    return join(
        EMBEDDING,
        quantise(1 + 254 / (1 + np.exp(-logits)), 0, "u1"),
        np.zeros(EMBEDDING, "<i4"),  # with no bias, the typical voice is at the origin
        quantise(weight_steps, 24, "<i4"),  # standardised inputs are Q10, and the result Q18
        quantise(in_mean / steps, 7, "<i2"),
        quantise(steps / in_spread, 11, "<i2"),
        quantise(weights / weight_steps[:, None], 0, "i1"),
    )


@torch.no_grad()
def embedder_sections(embedder: Embedder, typical_inputs: np.ndarray, pooled: np.ndarray) -> dict[str, bytes]:
    ranges = measure_ranges(embedder, typical_inputs, pooled)
    steps = [np.array([1 / INPUT_SPREAD]), *(peak / 127 for peak in ranges.peaks)]
    layers = [
        _quantise_layer(*_fold(block), steps[index], ranges.means[index], steps[index + 1])  # type: ignore[arg-type]
        for index, block in enumerate(embedder.blocks)
    ]

    def head(linear: torch.nn.Linear, source: int, step: float) -> QuantisedLayer:
        weights, bias = linear.weight.double().numpy(), linear.bias.double().numpy() + HEAD_ZERO * step
        shape = LayerShape(len(bias), 1, 1, 0, 1, 1, 1)
        return _quantise_layer(
            shape, weights, bias, steps[source + 1], ranges.means[source + 1], np.full(len(bias), step)
        )

    word_layer = embedder.shape.word_layer
    heads = [
        head(embedder.attention, len(layers) - 1, ATTENTION_STEP),
        head(embedder.words, word_layer, ranges.word_peak / HEAD_ZERO),
    ]
    return {
        "NETW": pack_network(layers + heads, word_layer),
        "POOL": _projection(embedder, steps[-1], ranges.statistics),
    }
