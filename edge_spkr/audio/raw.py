"""Files of bare samples, whose format the user gives."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from ..errors import UsageError
from .decoded import Decoded

# By arecord's names: the type, and the shift that makes it fill 32 bits.
ENCODINGS = {"S16_LE": ("<i2", 0), "S24_LE": ("<i4", 8), "S32_LE": ("<i4", 0), "FLOAT_LE": ("<f4", 0)}


@dataclass(frozen=True)
class RawFile:
    path: str
    encoding: str
    sample_rate: int
    channels: int = 1

    @classmethod
    def parse(cls, path: str | os.PathLike[str], layout: str) -> RawFile:
        encoding, *numbers = (part.strip() for part in layout.split(","))
        known = {name.replace("_", ""): name for name in ENCODINGS}.get(encoding.upper().replace("_", ""))
        if not known or len(numbers) not in (1, 2) or not all(each.isdecimal() and int(each) for each in numbers):
            raise UsageError(
                f"--raw is ENCODING,RATE[,CHANNELS], as in S16_LE,16000; the encodings are {', '.join(ENCODINGS)}"
            )
        return cls(os.fspath(path), known, *map(int, numbers))

    def decode(self, file: BinaryIO) -> Decoded:
        kind, shift = ENCODINGS[self.encoding]
        width = np.dtype(kind).itemsize * self.channels

        def blocks() -> Iterator[np.ndarray]:
            file.seek(0)
            while count := len(data := file.read(width * self.sample_rate)) // width:
                block = np.frombuffer(data, kind, count * self.channels).reshape(count, -1)
                yield block << shift if shift else block

        return Decoded(self.sample_rate, self.channels, file.seek(0, os.SEEK_END) // width, blocks)
