"""Reads WAV, FLAC, Ogg, Opus and the like, a second at a time."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from ..errors import AudioError
from .decoded import Decoded

_UNKNOWN_LENGTH = 2**62
_MP3_STARTS = (b"ID3", b"\xff")


class Damaged(AudioError):
    """libsndfile stops at the first fault, as at the end of a FLAC file that was cut short."""


class _MendedWav(io.RawIOBase):
    """A file with two faults of arecord's WAV headers put right.

    A recorder that was killed, or that wrote to a pipe, never went back to fill in the length. And S24_LE is written as
    24 bits, though each sample lies at the bottom of 32."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.spare_bits = file, 0
        self._patches: dict[int, bytes] = {}
        size, at, start = file.seek(0, io.SEEK_END), 12, self._at(0, 12)
        while start[:4] == b"RIFF" and start[8:] == b"WAVE" and at + 8 <= size:
            tag, length = struct.unpack("<4sI", self._at(at, 8))
            end = at + 8 + length + length % 2
            if tag == b"fmt " and end <= size and length >= 16:
                channels, width, bits = struct.unpack("<2xH8xHH", self._at(at + 8, 16))
                if (bits, width) == (24, 4 * channels):
                    self._patches[at + 22], self.spare_bits = struct.pack("<H", 32), 8
            if tag == b"data":
                following = self._at(end, 8)
                is_chunk = following[:4].rstrip().isalnum() and end + int.from_bytes(following[4:], "little") <= size
                if not is_chunk and following[:3] not in (b"ID3", b"TAG") and end != size:
                    self._patches |= {4: struct.pack("<I", size - 8), at + 4: struct.pack("<I", size - at - 8)}
                break
            at = end

    def _at(self, at: int, count: int) -> bytes:
        self._file.seek(at)
        return self._file.read(count)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        start, data = self._file.tell(), self._file.read(len(buffer))
        buffer[: len(data)] = data
        for at, patch in self._patches.items():
            for index, byte in enumerate(patch, at - start):
                if 0 <= index < len(data):
                    buffer[index : index + 1] = bytes([byte])
        return len(data)


def decode(file: BinaryIO) -> Decoded | None:
    """None if it is for another reader."""
    file.seek(0)
    if file.read(3).startswith(_MP3_STARTS):  # it would guess the length from the first frame, and stop there
        return None
    try:
        import soundfile
    except OSError:
        raise AudioError("reading audio files needs libsndfile: sudo apt install libsndfile1") from None

    class Stream(soundfile.SoundFile):
        def seekable(self) -> bool:  # or it seeks after each read, which fails if the length is unknown
            return False

    def opened() -> Stream:
        mended.seek(0)
        return Stream(mended)

    def blocks() -> Iterator[np.ndarray]:
        try:
            with opened() as sound:
                kind = "int32" if sound.subtype.startswith("PCM") else "float32"
                while len(block := sound.read(sound.samplerate, kind, always_2d=True)):
                    yield block << mended.spare_bits if mended.spare_bits else block
        except soundfile.LibsndfileError as error:
            raise Damaged(f"the audio is damaged ({error.error_string.rstrip('.')})") from None

    mended = _MendedWav(file)
    try:
        with opened() as sound:
            return Decoded(sound.samplerate, sound.channels, sound.frames * (sound.frames < _UNKNOWN_LENGTH), blocks)
    except soundfile.LibsndfileError:
        return None
