"""Reads and writes the sections of a model file (docs/formats.md). The C core checks what is inside them."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Mapping

_HEADER = struct.Struct("<4sIIII")
_ENTRY = struct.Struct("<4sII")
VERSIONS = {b"ESPM": 3, b"ESPA": 3, b"ESPP": 2}  # of models, amendments and profiles
_ALIGNMENT = 64  # a cache line, so that wide loads of weights never straddle two


def pack(given: Mapping[str, bytes | memoryview | None], magic: bytes = b"ESPM", version: int = 0) -> bytes:
    """Sections that are None are left out."""
    sections = {tag: content for tag, content in given.items() if content is not None}
    start = _HEADER.size + _ENTRY.size * len(sections)
    table, body = bytearray(), bytearray()
    for tag, content in sections.items():
        body += bytes(-(start + len(body)) % _ALIGNMENT)
        table += _ENTRY.pack(tag.encode("ascii"), start + len(body), len(content))
        body += content
    checked = struct.pack("<III", version or VERSIONS[magic], start + len(body), len(sections)) + table + body
    return magic + struct.pack("<I", zlib.crc32(checked)) + checked


def version(data: bytes | memoryview) -> int:
    return int(_HEADER.unpack_from(data)[2])


def fingerprint(data: bytes | memoryview) -> bytes:
    """The header, with its checksum and size."""
    return bytes(data[: _HEADER.size])


def unpack(data: memoryview) -> dict[str, memoryview]:
    """The sections of a file that the core has already accepted."""
    count = _HEADER.unpack_from(data)[-1]
    entries = _ENTRY.iter_unpack(data[_HEADER.size : _HEADER.size + count * _ENTRY.size])
    return {tag.decode("latin-1"): data[offset : offset + size] for tag, offset, size in entries}
