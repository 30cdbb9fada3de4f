"""Chooses a file's reader. libsndfile starts quickly, so it reads what it can, and FFmpeg the rest."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO

from ..errors import AudioError
from . import ffmpeg, libsndfile
from .decoded import Decoded

MOST_JOINED = 200
# Both readers stop at the end of the first of these, in silence, when several recordings are joined in one file.
_OPENINGS = [re.compile(each) for each in (rb"OggS\0\x02\0{8}", rb"fLaC[\0\x80]\0\0\x22", rb"(?s)RIFF.{4}WAVEfmt ")]
_OPENING_BYTES = 16
_SHORTEST_RECORDING_BYTES = 128  # the tracks of one Ogg recording open closer together than this
_SEARCH_BYTES = 1 << 18


def _places_of(opening: re.Pattern[bytes], file: BinaryIO, size: int) -> Iterator[int]:
    for at in range(0, size, _SEARCH_BYTES):
        file.seek(at)
        yield from (at + found.start() for found in opening.finditer(file.read(_SEARCH_BYTES + _OPENING_BYTES)))


def _tag_bytes(head: bytes) -> int:
    """Of an ID3 tag at the start, whose pictures FFmpeg would hold in memory twice. Its size has 7 bits to a byte."""
    if not head.startswith(b"ID3"):
        return 0
    return 10 + sum((byte & 0x7F) << shift for byte, shift in zip(head[6:10], (21, 14, 7, 0), strict=False))


def _recordings(file: BinaryIO) -> list[range]:
    """The bytes of each."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    head = file.read(_OPENING_BYTES)
    starts = [_tag_bytes(head)]
    if opening := next((each for each in _OPENINGS if each.match(head)), None):
        for before, place in pairwise(_places_of(opening, file, size)):
            if place - before >= _SHORTEST_RECORDING_BYTES:
                starts.append(place)
            if len(starts) > MOST_JOINED:
                raise AudioError(f"the file joins more than {MOST_JOINED} recordings; convert it to one")
    return [range(start, end) for start, end in pairwise([*starts, size])]


def decode_damaged(file: BinaryIO) -> Decoded:
    return ffmpeg.decode(file, _recordings(file))


def decode(file: BinaryIO) -> Decoded:
    recordings = _recordings(file)
    return (libsndfile.decode(file) if len(recordings) == 1 else None) or ffmpeg.decode(file, recordings)
