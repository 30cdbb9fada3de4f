"""The core's layers, a frame at a time, against the same layers on XNNPACK with the whole utterance at once."""

from __future__ import annotations

import numpy as np

from edge_spkr._native import ffi, lib
from edge_spkr.core.frontend import analyse
from edge_spkr.core.layers import unpack_network
from edge_spkr.core.model import Model, check, kernel_sets

from .timing import SECONDS, Subject, Table, cpu_seconds


class CoreNetwork:
    def __init__(self, model: Model, rows: np.ndarray) -> None:
        self._model, self._rows = model, np.ascontiguousarray(rows)
        self._memory = ffi.new("uint64_t[]", lib.spkr_network_size(model.handle) // 8 + 1)
        layers = unpack_network(model.sections["NETW"])[0][-3:]
        self._outputs = [np.zeros((len(rows), layer.shape.channels), np.int8) for layer in layers]

    def run(self) -> list[np.ndarray]:
        """The last layer's frames, the attention, and the word features."""
        found, (rows, *outputs) = (
            ffi.new("spkr_network_outputs *"),
            (ffi.from_buffer("int8_t[]", array) for array in (self._rows, *self._outputs)),
        )
        arguments = self._memory, ffi.sizeof(self._memory), self._model.handle
        check(lib.spkr_network_run(*arguments, rows, len(self._rows), *outputs, found))
        counts = found.frame_count, found.frame_count, found.word_count
        return [array[:count] for array, count in zip(self._outputs, counts, strict=True)]


def measure(subject: Subject) -> Table:
    from edge_spkr.embedders.tflite_engine import TfliteEngine

    rows = analyse(subject.model, subject.samples)["network_input"].copy()
    interpreter, work = TfliteEngine(subject.model).interpreter, {}
    for kernels in kernel_sets():
        model = Model(subject.model.data)
        model.use_kernels(kernels)
        work[f"edge-spkr, {kernels}, streaming"] = CoreNetwork(model, rows).run
    work["LiteRT with XNNPACK, whole utterance"] = lambda: interpreter.run(rows[None, :, :, None])
    seconds = cpu_seconds(dict(work), 21)
    ours = next(iter(seconds.values()))
    table = [[name, f"{each / SECONDS * 1000:.3f}", f"{each / ours:.2f}"] for name, each in seconds.items()]
    return [["", "CPU ms a second of audio", "times ours"], *table]
