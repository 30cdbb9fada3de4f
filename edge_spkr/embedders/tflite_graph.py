"""Writes a model's network as a standard .tflite file, through the classes generated from TFLite's schema.

They come from the `tflite` package, as LiteRT's own copy has no build for a 32-bit Raspberry Pi.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.header import BANDS
from ..core.layers import ATTENTION_STEP, HEAD_ZERO, QuantisedLayer, unpack_network, unpack_projection
from ..core.model import Model
from ..errors import missing_extra

try:
    import flatbuffers
    import tflite as schema
except ImportError:
    raise missing_extra("TFLite", "tflite") from None

# Each operator's name in the schema, its version, and the name of its options if it has any.
_OPERATORS = {
    "add": ("ADD", 1, "Add"),
    "concatenate": ("CONCATENATION", 1, "Concatenation"),
    "convolve": ("CONV_2D", 3, "Conv2D"),
    "dense": ("FULLY_CONNECTED", 1, "FullyConnected"),
    "dequantise": ("DEQUANTIZE", 2, None),
    "divide": ("DIV", 1, "Div"),
    "maximum": ("MAXIMUM", 1, "MaximumMinimum"),
    "multiply": ("MUL", 1, "Mul"),
    "pad": ("PAD", 2, "Pad"),
    "reshape": ("RESHAPE", 1, None),
    "root": ("SQRT", 1, None),
    "sigmoid": ("LOGISTIC", 1, None),
    "subtract": ("SUB", 1, "Sub"),
    "sum": ("SUM", 1, "Reducer"),
}
_NOMINAL_FRAMES = 300
_SCHEMA_VERSION = 3


@dataclass
class _Table:
    """Its kind and its fields have the schema's names. A list is a vector of tables."""

    kind: str
    fields: dict[str, Any]


def _table(kind: str, **fields: Any) -> _Table:
    return _Table(kind, fields)


def _write(builder: Any, value: Any) -> Any:
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        builder.Prep(16, value.nbytes)  # kernels expect aligned weights
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        offsets = [_write(builder, item) for item in value]
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()
    if not isinstance(value, _Table):
        return value
    written = {name: _write(builder, field) for name, field in value.fields.items()}
    getattr(schema, f"{value.kind}Start")(builder)
    for name, field in written.items():
        getattr(schema, f"{value.kind}Add{name}")(builder, field)
    return getattr(schema, f"{value.kind}End")(builder)


def _integers(values: list[int]) -> np.ndarray:
    return np.array(values, "<i4")


class _Graph:
    def __init__(self) -> None:
        self.shapes: list[list[int]] = []  # of the tensors
        self._tensors: list[_Table] = []
        self._operators: list[_Table] = []
        self._buffers = [_table("Buffer")]  # the first is empty by convention
        self._used: list[str] = []

    def tensor(self, name: str, dtype: str, shape: list[int], scales: Any = None, buffer: int = 0) -> int:
        nominal = _integers([_NOMINAL_FRAMES if size < 0 else size for size in shape])
        kind = getattr(schema.TensorType, dtype.upper())
        tensor = _table("Tensor", Name=name, Type=kind, Shape=nominal, ShapeSignature=_integers(shape), Buffer=buffer)
        if scales is not None:
            tensor.fields["Quantization"] = _table(
                "QuantizationParameters", Scale=np.array(scales, "<f4"), ZeroPoint=np.zeros(len(scales), "<i8")
            )
        self.shapes.append(shape)
        self._tensors.append(tensor)
        return len(self._tensors) - 1

    def constant(self, values: Any, dtype: str = "float32", scales: Any = None) -> int:
        values = np.array(values, dtype)
        self._buffers.append(_table("Buffer", Data=np.frombuffer(values.tobytes(), np.uint8)))
        return self.tensor(f"constant {len(self._buffers)}", dtype, list(values.shape), scales, len(self._buffers) - 1)

    def apply(self, name: str, inputs: list[int], output: int, **options: int) -> int:
        if name not in self._used:
            self._used.append(name)
        operator = _table(
            "Operator", OpcodeIndex=self._used.index(name), Inputs=_integers(inputs), Outputs=_integers([output])
        )
        if kind := _OPERATORS[name][2]:
            operator.fields["BuiltinOptionsType"] = getattr(schema.BuiltinOptions, f"{kind}Options")
            operator.fields["BuiltinOptions"] = _table(f"{kind}Options", **options)
        self._operators.append(operator)
        return output

    def serialise(self, source: int, outputs: list[int]) -> bytes:
        used = [(getattr(schema.BuiltinOperator, _OPERATORS[name][0]), _OPERATORS[name][1]) for name in self._used]
        codes = [_table("OperatorCode", BuiltinCode=code, DeprecatedBuiltinCode=code, Version=v) for code, v in used]
        graph = _table(
            "SubGraph",
            Tensors=self._tensors,
            Operators=self._operators,
            Inputs=_integers([source]),
            Outputs=_integers(outputs),
        )
        model = _table("Model", Version=_SCHEMA_VERSION, OperatorCodes=codes, Subgraphs=[graph], Buffers=self._buffers)
        builder = flatbuffers.Builder(1 << 20)
        builder.Finish(_write(builder, model), b"TFL3")
        return bytes(builder.Output())


def _convolve(graph: _Graph, source: int, layer: QuantisedLayer, name: str) -> int:
    """Activations are [1, time, bin, channel] with a scale of one, so weights' scales are the core's multipliers."""
    shape, (_, _, bins, channels) = layer.shape, graph.shapes[source]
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
    return graph.apply(
        "convolve",
        [source, weights, graph.constant(layer.bias, "int32", scales)],
        output,
        Padding=schema.Padding.VALID,
        FusedActivationFunction=schema.ActivationFunctionType.RELU,
        StrideW=shape.bin_stride,
        StrideH=shape.time_stride,
        DilationHFactor=shape.dilation,
    )


def _pool(graph: _Graph, model: Model, frames: int, attention: int, channels: int, heads: int) -> int:
    """The core's pooling and projection, in float, over every frame."""
    run = channels // heads

    def apply(operator: str, shape: list[int], *inputs: int) -> int:
        return graph.apply(operator, list(inputs), graph.tensor(f"{operator} {len(graph.shapes)}", "float32", shape))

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
    chain = [graph.tensor("network_input", "int8", [1, -1, BANDS, 1], [1])]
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
