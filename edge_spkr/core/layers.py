"""The model's NETW section: the int8 layers, then the attention head and the word head (docs/formats.md)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .header import BANDS

MULTIPLIER_BITS = 6
HEAD_ZERO = 64  # the heads give signed values, centred on this
ATTENTION_STEP = 0.1  # of the logit
_HEADER_WORDS = 16  # a cache line


class LayerShape(NamedTuple):
    channels: int
    times: int
    bins: int
    bin_padding: int
    time_stride: int
    bin_stride: int
    dilation: int

    def out_bins(self, in_bins: int) -> int:
        return (in_bins + 2 * self.bin_padding - self.bins) // self.bin_stride + 1


@dataclass(frozen=True)
class QuantisedLayer:
    """output = (weights @ inputs + bias) * multiplier / 2^shift, rounded, within 0..127."""

    shape: LayerShape
    weights: np.ndarray  # [channels, times * bins * input channels]
    bias: np.ndarray
    multiplier: np.ndarray
    shift: np.ndarray


def _rounding(shift: np.ndarray) -> np.ndarray:
    """TFLite rounds twice: after the multiplier, and after the rest of the shift."""
    return 2 ** (MULTIPLIER_BITS - 1) + 2 ** (shift - 1)


def _header(fields: Sequence[int]) -> np.ndarray:
    return np.pad(np.array(fields, "<i4"), (0, _HEADER_WORDS - len(fields)))


def pack_network(layers: list[QuantisedLayer], word_layer: int) -> bytes:
    parts = [_header([len(layers) - 2, word_layer + 1])]
    for layer in layers:
        offset = layer.bias * layer.multiplier + _rounding(layer.shift)
        parts.append(np.concatenate([_header(layer.shape), layer.multiplier, offset, layer.shift]).astype("<i4"))
        parts.append(layer.weights.reshape(layer.shape.channels // 16, 16, -1, 4).transpose(0, 2, 1, 3))
    return b"".join(part.tobytes() for part in parts)


def unpack_network(section: memoryview) -> tuple[list[QuantisedLayer], int]:
    """The layers followed by the two heads, and the index of the layer that the word head reads."""
    at = 0

    def take(count: int, dtype: str = "<i4") -> np.ndarray:
        nonlocal at
        values = np.frombuffer(section, dtype, count, at)
        at += values.nbytes
        return values

    count, word_layer = (take(_HEADER_WORDS)[:2] - [0, 1]).tolist()
    layers: list[QuantisedLayer] = []
    for source in (*range(-1, count), word_layer):
        shape = LayerShape(*take(_HEADER_WORDS)[: len(LayerShape._fields)].tolist())
        multiplier, offset, shift = take(3 * shape.channels).astype(np.int64).reshape(3, -1)
        inputs = shape.times * shape.bins * (layers[source].shape.channels if source >= 0 else 1)
        weights = take(shape.channels * inputs, "i1").reshape(-1, inputs // 4, 16, 4).transpose(0, 2, 1, 3)
        layers.append(
            QuantisedLayer(
                shape, weights.reshape(-1, inputs), (offset - _rounding(shift)) // multiplier, multiplier, shift
            )
        )
    return layers, word_layer


def context_frames(layers: list[QuantisedLayer]) -> tuple[int, int]:
    """The frames of silence that the core puts before a stream, and after it."""
    stride, before, span = 1, 0, 0
    for layer in layers[:-2]:
        reach = (layer.shape.times - 1) * layer.shape.dilation * stride
        stride, before, span = stride * layer.shape.time_stride, before + reach // 2, span + reach
    return before, span - before


def multiplies_a_second(layers: list[QuantisedLayer]) -> float:
    """The two heads are counted at the last layer's rate."""
    rate, bins, total = 100.0, BANDS, 0.0
    for layer in layers:
        rate, bins = rate / layer.shape.time_stride, layer.shape.out_bins(bins)
        total += rate * bins * layer.weights.size
    return total


def unpack_projection(section: memoryview, channels: int) -> tuple[np.ndarray, np.ndarray]:
    """The POOL section as a float matrix and bias, on the last layer's means followed by its deviations."""
    length, pooled = int.from_bytes(section[:4], "little"), 2 * channels
    fields: list[tuple] = [
        ("length", "<i4"),
        ("attention", "u1", 128),
        ("bias", "<i4", length),
        ("gain", "<i4", length),
    ]
    fields += [("centre", "<i2", pooled), ("input_gain", "<i2", pooled), ("weights", "i1", (length, pooled))]
    pool = np.frombuffer(section, np.dtype(fields))[0]
    matrix = pool["weights"] * (pool["gain"][:, None] / 2**24) * (pool["input_gain"] / 2**11)
    return matrix, pool["bias"] / 2**18 - matrix @ (pool["centre"] / 2**7)
