"""A model's bytes, opened by the C core exactly as they were written."""

from __future__ import annotations

import numpy as np

from . import container
from ._native import ffi, lib
from .handles import set_up


class ModelFile:
    def __init__(self, data: bytes, subject: str = "the model") -> None:
        block = np.empty(len(data) + 64, np.uint8)
        start = -block.ctypes.data % 64  # on a cache line, as the sections are within the file
        self._bytes = block[start : start + len(data)]
        self._bytes[:] = np.frombuffer(data, np.uint8)
        arguments = ffi.from_buffer(self._bytes), len(data)
        self.handle, self._memory = set_up(
            "spkr_model", lib.spkr_model_size(), lib.spkr_model_open, *arguments, subject=subject
        )
        self.version, self.sections = container.version(data), container.unpack(self._bytes.data)
        self.identity = f"{lib.spkr_model_identity(self.handle):016x}"

    @property
    def data(self) -> bytes:
        return self._bytes.tobytes()

    @property
    def serial(self) -> int:
        """Of the shipped calibration that it has, or 0."""
        return int.from_bytes(self.sections.get("seri", b"")[:4], "little")
