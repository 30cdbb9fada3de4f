"""Runs the model's layers on TFLite in place of the C kernels. The core still does all else."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np

from ..audio.sources import Audio
from ..core.frontend import analyse
from ..core.layers import context_frames, unpack_network
from ..core.model import Model
from ..errors import missing_extra
from . import tflite_graph


def interpreter_module() -> Any:
    if np.lib.NumpyVersion(np.__version__) < "2.0.0":  # under NumPy 2, tflite-runtime imports and then fails
        try:
            from tflite_runtime import interpreter

            return interpreter
        except ImportError:
            pass
    try:
        from ai_edge_litert import interpreter as litert
    except ImportError:
        raise missing_extra("TFLite", "tflite") from None
    return litert


class Interpreter:
    """A graph with one input, whose shape may change from call to call."""

    def __init__(self, content: bytes, *, reference_kernels: bool = False) -> None:
        module = interpreter_module()
        kernels = module.OpResolverType.BUILTIN_REF if reference_kernels else module.OpResolverType.AUTO
        self._graph = module.Interpreter(model_content=content, num_threads=1, experimental_op_resolver_type=kernels)
        self.input, self.outputs = self._graph.get_input_details()[0], self._graph.get_output_details()
        self._shape: tuple[int, ...] | None = None
        self._turn = threading.Lock()

    def run(self, values: np.ndarray) -> list[np.ndarray]:
        with self._turn:
            return self._run(values)

    def _run(self, values: np.ndarray) -> list[np.ndarray]:
        if values.shape != self._shape:
            self._shape = None
            self._graph.resize_tensor_input(self.input["index"], values.shape)
            self._graph.allocate_tensors()
            self._shape = values.shape
        self._graph.set_tensor(self.input["index"], values)
        self._graph.invoke()
        return [self._graph.get_tensor(output["index"]) for output in self.outputs]


class TfliteEngine:
    def __init__(self, model: Model, *, reference_kernels: bool = False) -> None:
        self._model, self._silence = model, context_frames(unpack_network(model.sections["NETW"])[0])
        self.interpreter = Interpreter(tflite_graph.build(model, pooled=False), reference_kernels=reference_kernels)

    def run(self, audio: Audio) -> list[np.ndarray]:
        """The frames, attention and words, each as [row, value]."""
        heard = analyse(self._model, audio.samples, audio.sample_rate)["network_input"]
        before, after = self._silence
        arrays = self.interpreter.run(np.pad(heard, [(before, after + (not len(heard))), (0, 0)])[None, :, :, None])
        return [array[0, :, 0] for array in arrays]
