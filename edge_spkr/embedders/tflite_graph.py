"""Writes a model's network as a standard .tflite file. Field and operator numbers are those of TFLite's schema.fbs."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._native import lib
from ..core.layers import ATTENTION_STEP, HEAD_ZERO, QuantisedLayer, unpack_network, unpack_projection
from ..core.model import Model
from ..errors import missing_extra

# Each operator's code, version, and type of options.
_OPERATORS = {
    "add": (0, 1, 11), "concatenate": (2, 1, 10), "convolve": (3, 3, 1), "dequantise": (6, 2, 0), "dense": (9, 1, 8),
    "sigmoid": (14, 1, 0), "multiply": (18, 1, 21), "reshape": (22, 1, 0), "pad": (34, 2, 22), "subtract": (41, 1, 28),
    "divide": (42, 1, 29), "maximum": (55, 1, 39), "sum": (74, 1, 27), "root": (75, 1, 0),
}  # fmt: skip
_TYPES = {"float32": 0, "int32": 2, "int8": 9}
_VALID_PADDING = _RELU = np.int8(1)
_NOMINAL_FRAMES = 300


class _Graph:
    """Tables are lists of fields in the schema's order, with None for one left out. Tuples are vectors of tables."""

    def __init__(self) -> None:
        self.tensors: list[list] = []
        self.operators: list[list] = []
        self.buffers: list[list] = [[]]
        self.used: list[str] = []

    def tensor(self, name: str, dtype: str, shape: list[int], scales: Any = None, buffer: int = 0) -> int:
        quantisation = None if scales is None else [None, None, np.array(scales, "<f4"), np.zeros(len(scales), "<i8")]
        nominal = np.array([_NOMINAL_FRAMES if size < 0 else size for size in shape], "<i4")
        self.tensors.append(
            [nominal, np.int8(_TYPES[dtype]), np.int32(buffer), name, quantisation, None, None, np.array(shape, "<i4")]
        )
        return len(self.tensors) - 1

    def constant(self, values: Any, dtype: str = "float32", scales: Any = None) -> int:
        values = np.array(values, dtype)
        self.buffers.append([np.frombuffer(values.tobytes(), np.uint8)])
        return self.tensor(f"constant {len(self.buffers)}", dtype, list(values.shape), scales, len(self.buffers) - 1)

    def apply(self, operator: str, inputs: list[int], output: int, options: list | None = None) -> int:
        if operator not in self.used:
            self.used.append(operator)
        kind = _OPERATORS[operator][2]
        ends = [np.array(ids, "<i4") for ids in (inputs, [output])]
        self.operators.append(
            [np.int32(self.used.index(operator)), *ends, np.int8(kind), (options or []) if kind else None]
        )
        return output

    def serialise(self, source: int, outputs: list[int]) -> bytes:
        try:
            import flatbuffers
        except ImportError:
            raise missing_extra("TFLite", "tflite") from None
        codes = tuple(
            [np.int8(code), None, np.int32(version), np.int32(code)]
            for code, version, _ in map(_OPERATORS.__getitem__, self.used)
        )
        subgraph = [tuple(self.tensors), np.array([source], "<i4"), np.array(outputs, "<i4"), tuple(self.operators)]
        builder = flatbuffers.Builder(1 << 20)
        builder.Finish(
            _write(builder, [np.int32(3), codes, (subgraph,), "edge-spkr embedder", tuple(self.buffers)]), b"TFL3"
        )
        return bytes(builder.Output())


def _write(builder: Any, value: Any) -> int:
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        builder.Prep(16, value.nbytes)  # kernels expect aligned weights
        return builder.CreateNumpyVector(value)
    written = [item if item is None or isinstance(item, np.integer) else _write(builder, item) for item in value]
    if isinstance(value, tuple):
        builder.StartVector(4, len(written), 4)
        for offset in reversed(written):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()
    builder.StartObject(len(written))
    for slot, item in enumerate(written):
        if isinstance(item, np.integer):
            (builder.PrependInt8Slot if item.itemsize == 1 else builder.PrependInt32Slot)(slot, int(item), None)
        elif item is not None:
            builder.PrependUOffsetTRelativeSlot(slot, item, 0)
    return builder.EndObject()


def _convolve(graph: _Graph, source: int, layer: QuantisedLayer, name: str) -> int:
    """Activations are [1, time, bin, channel] with a scale of one, so weights' scales are the core's multipliers."""
    shape, (_, _, bins, channels) = layer.shape, graph.tensors[source][0].tolist()
    if shape.bin_padding:
        margins = graph.constant([[0, 0], [0, 0], [shape.bin_padding] * 2, [0, 0]], "int32")
        source = graph.apply(
            "pad",
            [source, margins],
            graph.tensor(f"padded for {name}", "int8", [1, -1, bins + 2 * shape.bin_padding, channels], [1]),
        )
    scales = layer.multiplier / 2.0**layer.shift
    weights = graph.constant(layer.weights.reshape(shape.channels, shape.times, shape.bins, channels), "int8", scales)
    output = graph.tensor(name, "int8", [1, -1, shape.out_bins(bins), shape.channels], [1])
    options = [
        _VALID_PADDING,
        np.int32(shape.bin_stride),
        np.int32(shape.time_stride),
        _RELU,
        np.int32(1),
        np.int32(shape.dilation),
    ]
    return graph.apply("convolve", [source, weights, graph.constant(layer.bias, "int32", scales)], output, options)


def _pool(graph: _Graph, model: Model, frames: int, attention: int, channels: int, heads: int) -> int:
    """The core's pooling and projection, in float, over every frame."""
    run = channels // heads

    def apply(operator: str, shape: list[int], *inputs: int, options: list | None = None) -> int:
        return graph.apply(
            operator, list(inputs), graph.tensor(f"{operator} {len(graph.tensors)}", "float32", shape), options
        )

    def reshaped(source: int, shape: list[int]) -> int:
        return apply("reshape", shape, source, graph.constant(shape, "int32"))

    def over_time(source: int, width: int) -> int:
        return apply("sum", [heads, width], source, graph.constant([0], "int32"))

    each, every, pooled = [-1, heads, 1], [-1, heads, run], [heads, run]
    x = reshaped(apply("dequantise", [1, -1, 1, channels], frames), every)
    logits = apply(
        "subtract", each, reshaped(apply("dequantise", [1, -1, 1, heads], attention), each), graph.constant([HEAD_ZERO])
    )
    weights = apply("sigmoid", each, apply("multiply", each, logits, graph.constant([ATTENTION_STEP])))
    weights = apply("add", each, weights, graph.constant([1 / 254]))
    weighted, total = apply("multiply", every, x, weights), over_time(weights, 1)
    mean = apply("divide", pooled, over_time(weighted, run), total)
    mean_square = apply("divide", pooled, over_time(apply("multiply", every, weighted, x), run), total)
    variance = apply(
        "maximum",
        pooled,
        apply("subtract", pooled, mean_square, apply("multiply", pooled, mean, mean)),
        graph.constant([0]),
    )
    both = apply("concatenate", [2 * heads, run], mean, apply("root", pooled, variance))
    matrix, bias = unpack_projection(model.sections["POOL"], channels)
    inputs = [reshaped(both, [1, 2 * channels]), graph.constant(matrix), graph.constant(bias)]
    return graph.apply("dense", inputs, graph.tensor("embedding", "float32", [1, len(bias)]))


def build(model: Model, *, pooled: bool) -> bytes:
    """The outputs are "frames", "attention" and "words", after "embedding" if `pooled`."""
    layers, word_layer = unpack_network(model.sections["NETW"])
    graph = _Graph()
    chain = [graph.tensor("network_input", "int8", [1, -1, lib.SPKR_BANDS, 1], [1])]
    for index, layer in enumerate(layers[:-2]):
        chain.append(_convolve(graph, chain[-1], layer, "frames" if index == len(layers) - 3 else f"layer {index}"))
    outputs = [
        chain[-1],
        _convolve(graph, chain[-1], layers[-2], "attention"),
        _convolve(graph, chain[word_layer + 1], layers[-1], "words"),
    ]
    if pooled:
        outputs.insert(
            0, _pool(graph, model, outputs[0], outputs[1], layers[-3].shape.channels, layers[-2].shape.channels)
        )
    return graph.serialise(chain[0], outputs)
