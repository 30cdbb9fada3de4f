"""Reads the layers of a published x-vector model, from Espressif's .espdl or from ONNX."""

from __future__ import annotations

import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_spkr.errors import UsageError


class TeacherLayer(NamedTuple):
    weights: np.ndarray  # [outputs, inputs, taps] for a convolution, and [outputs, inputs] after the pooling
    bias: np.ndarray
    dilation: int


# Where esp-dl's schema (espdl.fbs) puts each field in its table's index.
_MODEL_GRAPH, _GRAPH_NODES, _GRAPH_TENSORS = 18, 4, 8
_NODE_INPUTS, _NODE_KIND, _NODE_ATTRIBUTES, _ATTRIBUTE_NAME, _ATTRIBUTE_INTEGERS = 4, 10, 14, 4, 26
_TENSOR_SHAPE, _TENSOR_TYPE, _TENSOR_NAME, _TENSOR_BYTES, _TENSOR_EXPONENTS = 4, 6, 16, 20, 30
_TYPES = {3: "i1", 5: "<i2", 6: "<i4", 7: "<i8"}
_HEADER_BYTES = _SIMD_BYTES = 16


def _read_espdl(data: bytes) -> list[TeacherLayer]:
    from flatbuffers import Table
    from flatbuffers.number_types import Int32Flags, Int64Flags

    body = data[_HEADER_BYTES:]

    def entries(table: Table, field: int) -> list[int]:
        offset = table.Offset(field)
        return [table.Vector(offset) + 4 * index for index in range(table.VectorLen(offset))]

    def tables(table: Table, field: int) -> list[Table]:
        return [Table(body, table.Indirect(entry)) for entry in entries(table, field)]

    def text(table: Table, field: int) -> bytes:
        return table.String(table.Pos + table.Offset(field))

    def integers(table: Table, field: int) -> np.ndarray:
        return table.GetVectorAsNumpy(Int64Flags, table.Offset(field))

    def values(tensor: Table) -> np.ndarray:
        """[outputs, inputs, taps]. Weights are stored in groups of as many outputs as fill a SIMD register."""
        shape, kind = integers(tensor, _TENSOR_SHAPE), np.dtype(_TYPES[tensor.GetSlot(_TENSOR_TYPE, 0, Int32Flags)])
        stored = np.frombuffer(body, kind, int(shape.prod()), tensor.Vector(tensor.Offset(_TENSOR_BYTES)))
        scales = 2.0 ** integers(tensor, _TENSOR_EXPONENTS)
        if len(shape) == 1:
            return stored * scales
        group = _SIMD_BYTES // kind.itemsize
        grouped = stored.reshape(shape[-1] // group, -1, shape[-2], group).transpose(0, 3, 2, 1)
        return grouped.reshape(shape[-1], shape[-2], -1) * scales[:, None, None]

    root = Table(body, int.from_bytes(body[:4], "little"))
    graph = Table(body, root.Indirect(root.Pos + root.Offset(_MODEL_GRAPH)))
    tensors = {text(tensor, _TENSOR_NAME): tensor for tensor in tables(graph, _GRAPH_TENSORS)}
    layers = []
    for node in tables(graph, _GRAPH_NODES):
        if (kind := text(node, _NODE_KIND)) not in (b"Conv", b"Gemm"):
            continue
        weights, bias = (values(tensors[node.String(entry)]) for entry in entries(node, _NODE_INPUTS)[1:])
        attributes = {text(each, _ATTRIBUTE_NAME): each for each in tables(node, _NODE_ATTRIBUTES)}
        dilation = integers(attributes[b"dilations"], _ATTRIBUTE_INTEGERS)[0] if kind == b"Conv" else 1
        layers.append(TeacherLayer(weights if kind == b"Conv" else weights[:, :, 0], bias, int(dilation)))
    return layers


def _read_onnx(data: bytes) -> list[TeacherLayer]:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        graph = onnx.load_from_string(data).graph
    except DecodeError:
        return []
    tensors = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    return [
        TeacherLayer(
            tensors[node.input[1]],
            tensors[node.input[2]],
            next((each.ints[0] for each in node.attribute if each.name == "dilations"), 1),
        )
        for node in graph.node
        if node.op_type in ("Conv", "Gemm")
    ]


def _is_x_vector(layers: list[TeacherLayer]) -> bool:
    if len(layers) < 3 or [layer.weights.ndim for layer in layers] != [3] * (len(layers) - 2) + [2, 2]:
        return False
    outputs = [len(layer.weights) for layer in layers]
    return [layer.weights.shape[1] for layer in layers[1:]] == [*outputs[:-3], 2 * outputs[-3], outputs[-2]]


def read_teacher(path: Path) -> list[TeacherLayer]:
    try:
        data = path.read_bytes()
        layers = _read_onnx(data) if path.suffix.lower() == ".onnx" else _read_espdl(data)
    except OSError as error:
        raise UsageError(f"cannot read the teacher {path}: {error.strerror}") from None
    except (struct.error, LookupError, TypeError, ValueError):
        layers = []
    if not _is_x_vector(layers):
        raise UsageError(
            f"{path} is not a whole x-vector model in .espdl or .onnx form: convolutions over time, mean and deviation "
            "pooling, and two linear layers, as in Espressif's sv_tdnn_tiny"
        )
    return layers
