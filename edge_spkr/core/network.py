"""The core's layers alone, to check or time another engine against them."""

from __future__ import annotations

import numpy as np

from ._native import ffi, lib
from .handles import check
from .layers import unpack_network
from .model import Model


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
