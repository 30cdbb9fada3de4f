"""A model or a profile as a C array, for a device that has no files."""

from __future__ import annotations

import re

from ..errors import UsageError


def c_source(data: bytes, symbol: str, opener: str = "spkr_model_open") -> str:
    if not (symbol.isidentifier() and symbol.isascii()):
        raise UsageError(f"{symbol!r} is not a name in C")
    lines = ("    " + "".join(f"{byte}," for byte in data[start : start + 32]) for start in range(0, len(data), 32))
    return (
        f"/* Written by edge-spkr. Give both to {opener}. */\n"
        "#include <stddef.h>\n#include <stdint.h>\n\n"
        f"const size_t {symbol}_size = {len(data)};\n"
        f"const uint8_t {symbol}[{len(data)}] __attribute__((aligned(64))) = {{\n" + "\n".join(lines) + "\n};\n"
    )


def bytes_in(source: str) -> bytes:
    """The first array's, in decimal or, as `xxd -i` writes them, in hexadecimal."""
    array = re.search(r"=\s*\{([^}]*)\}", source)
    try:
        return bytes(int(number, 0) for number in re.split(r"[\s,]+", array[1] if array else "?") if number)
    except ValueError:
        raise UsageError("this C file holds no array of bytes") from None
