"""Reads and writes the sections of a model file (docs/formats.md). The C core checks what is inside them."""

from __future__ import annotations

import struct
import zlib

_HEADER = struct.Struct("<4sIIII")
_ENTRY = struct.Struct("<4sII")
VERSION = 2
_ALIGNMENT = 64  # a cache line, so that wide loads of weights never straddle two


def pack(sections: dict[str, bytes], magic: bytes = b"ESPM") -> bytes:
    start = _HEADER.size + _ENTRY.size * len(sections)
    table, body = bytearray(), bytearray()
    for tag, content in sections.items():
        body += bytes(-(start + len(body)) % _ALIGNMENT)
        table += _ENTRY.pack(tag.encode("ascii"), start + len(body), len(content))
        body += content
    checked = struct.pack("<III", VERSION, start + len(body), len(sections)) + table + body
    return magic + struct.pack("<I", zlib.crc32(checked)) + checked


def version(data: bytes) -> int:
    return int(_HEADER.unpack_from(data)[2])


def unpack(data: memoryview) -> dict[str, memoryview]:
    """The sections of a file that the core has already accepted."""
    count = _HEADER.unpack_from(data)[-1]
    entries = _ENTRY.iter_unpack(data[_HEADER.size : _HEADER.size + count * _ENTRY.size])
    return {tag.decode("latin-1"): data[offset : offset + size] for tag, offset, size in entries}
