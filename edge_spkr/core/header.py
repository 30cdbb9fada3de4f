"""The names, constants and struct layouts of edge_spkr.h, as the compiler saw them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..terms import Mode, Reason, Verdict
from ._native import ffi, lib


def _names(enum: str, prefix: str) -> dict[int, Any]:
    return {value: name.removeprefix(prefix).lower() for value, name in sorted(ffi.typeof(enum).elements.items())}


def dtype_of(kind: Any) -> np.dtype:
    """A C type, or its name, as NumPy's."""
    kind = ffi.typeof(kind) if isinstance(kind, str) else kind
    if kind.kind == "array":
        return np.dtype((dtype_of(kind.item), kind.length))
    if kind.kind == "struct":
        fields = {name: (dtype_of(field.type), field.offset) for name, field in kind.fields}
        formats, offsets = zip(*fields.values(), strict=True)
        return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": ffi.sizeof(kind)})
    if kind.kind == "enum":
        return np.dtype("<i4")
    if kind.cname == "uint8_t":  # the header uses it for flags alone
        return np.dtype(bool)
    return np.dtype(f"<{'u' if kind.cname.startswith('uint') else 'i'}{ffi.sizeof(kind)}")


MODES: tuple[Mode, ...] = tuple(_names("spkr_mode", "SPKR_").values())
*_CALIBRATED, EVIDENCE = _names("spkr_backend", "SPKR_BACKEND_").values()  # the last never accepts
BACKENDS = tuple(_CALIBRATED)
VERDICTS: tuple[Verdict, ...] = tuple(_names("spkr_verdict", "SPKR_").values())
REASONS: tuple[Reason, ...] = tuple(_names("spkr_reason", "SPKR_").values())
EVIDENCE_NAMES = tuple(_names("spkr_evidence", "SPKR_E_").values())[: lib.SPKR_EVIDENCE_COUNT]
MATCHERS = {name: bit for bit, name in _names("spkr_matcher", "SPKR_USE_").items()}

RATE: int = lib.SPKR_RATE
LOWEST_RATE: int = lib.SPKR_LOWEST_RATE
HIGHEST_RATE: int = lib.SPKR_HIGHEST_RATE
HOP: int = lib.SPKR_HOP
BANDS: int = lib.SPKR_BANDS
CEPSTRA: int = lib.SPKR_CEPSTRA
PRE_ROLL_SECONDS: float = lib.SPKR_PRE_ROLL_MS / 1000
PROMPT_DIGITS: int = lib.SPKR_PROMPT_DIGITS
TAKES_WANTED: int = lib.SPKR_TAKES_WANTED
WAIT_SECONDS: float = lib.SPKR_WAIT_MS / 1000  # for someone to begin speaking
ANSWER_SECONDS: float = lib.SPKR_ANSWER_MS / 1000  # from showing a prompt to the end of its answer
VISIT_TRIES: int = lib.SPKR_VISIT_TRIES
VISIT_GAP_SECONDS: float = lib.SPKR_VISIT_GAP_MS / 1000
MOST_OUTSIDE_LENGTH: int = lib.SPKR_MOST_OUTSIDE_LENGTH
LOWEST_SCORE: float = lib.SPKR_LOWEST_SCORE_Q12 / 4096
MOST_PROFILE_BYTES: int = lib.SPKR_MOST_PROFILE_BYTES
