"""A tiny stand-in for a published speaker model."""

import numpy as np

from support.needs import need_module


def small_onnx(path, metadata, features="feats"):
    """The peaks of 80 bands, projected to 16 numbers, in the shape of a published model."""
    onnx = need_module("onnx")
    make, floats = onnx.helper, onnx.TensorProto.FLOAT
    weights = onnx.numpy_helper.from_array(np.random.default_rng(0).standard_normal((80, 16), np.float32), "weights")
    nodes = [
        make.make_node("ReduceMax", [features], ["peaks"], axes=[1], keepdims=0),
        make.make_node("MatMul", ["peaks", "weights"], ["embs"]),
    ]
    ends = [
        make.make_tensor_value_info(name, floats, shape)
        for name, shape in ((features, ["B", "T", 80]), ("embs", ["B", 16]))
    ]
    graph = make.make_graph(nodes, "small", ends[:1], ends[1:], [weights])
    model = make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 13)])
    make.set_model_props(model, metadata)
    onnx.save(model, path)
    return path
