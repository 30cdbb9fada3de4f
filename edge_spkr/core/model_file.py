"""A model's bytes, opened by the C core exactly as they were written."""

from __future__ import annotations

import io
from collections.abc import Callable

import numpy as np

from . import container
from ._native import ffi, lib
from .handles import set_up

_PIECE = 1 << 16


def read_in_place(read: Callable[[int], bytes], size: int) -> memoryview:
    """As the core wants a model: on a cache line, like the sections within it. No second copy is ever held."""
    block = np.zeros(size + 64, np.uint8)
    start = -block.ctypes.data % 64
    room = block[start : start + size].data
    for at in range(0, size, _PIECE):
        room[at : at + _PIECE] = read(_PIECE)
    return room


class ModelFile:
    def __init__(self, data: bytes | memoryview, subject: str = "the model") -> None:
        """A memoryview is from read_in_place, and is kept."""
        self._bytes = data if isinstance(data, memoryview) else read_in_place(io.BytesIO(data).read, len(data))
        arguments = ffi.from_buffer(self._bytes), len(data)
        self.handle, self._memory = set_up(
            "spkr_model", lib.spkr_model_size(), lib.spkr_model_open, *arguments, subject=subject
        )
        self.version, self.sections = container.version(data), container.unpack(self._bytes)
        self.identity = f"{lib.spkr_model_identity(self.handle):016x}"

    @property
    def data(self) -> bytes:
        return self._bytes.tobytes()

    @property
    def serial(self) -> int:
        """Of the shipped calibration that it has, or 0."""
        return int.from_bytes(self.sections.get("seri", b"")[:4], "little")
