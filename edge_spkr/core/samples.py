"""Widens one channel of samples to the core's 32 bits."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..errors import AudioError
from ._native import ffi, lib

_WIDEN = {np.dtype(np.int16): ("int16_t[]", lib.widen_int16), np.dtype(np.float32): ("float[]", lib.widen_float32)}
_INT32 = np.dtype(np.int32)


def to_pcm(samples: np.ndarray) -> Any:
    """One channel as an int32 buffer for the core."""
    if samples.dtype == _INT32:
        return ffi.from_buffer("int32_t[]", np.require(samples, requirements=("C", "A")))
    if samples.dtype not in _WIDEN:
        if samples.dtype.kind == "f":
            with np.errstate(over="ignore"):
                return to_pcm(samples.astype(np.float32))
        if samples.dtype.kind == "i" and samples.dtype.itemsize in (2, 4):
            return to_pcm(samples.astype(samples.dtype.newbyteorder("=")))
        raise not_samples(samples)
    kind, widen = _WIDEN[samples.dtype]
    pcm = ffi.new("int32_t[]", len(samples))
    if not widen(ffi.from_buffer(kind, np.ascontiguousarray(samples)), len(samples), pcm):
        raise not_sound(samples)
    return pcm


def not_samples(given: np.ndarray) -> AudioError:
    kind = "bytes" if given.dtype.kind == "S" else given.dtype
    return AudioError(
        f"samples must be an array of int16, int32, float32 or float64, not {kind}; for a list of 16-bit values, give "
        "numpy.array(values, numpy.int16), and for their bytes, numpy.frombuffer(data, numpy.int16)"
    )


def not_sound(samples: np.ndarray) -> AudioError:
    if np.isfinite(samples).all():
        return AudioError("float samples must lie between -1 and 1; divide 16-bit values by 32768")
    return AudioError("the samples hold NaN or infinity")


def to_array(samples: np.ndarray) -> np.ndarray:
    return np.frombuffer(ffi.buffer(to_pcm(samples)), np.int32)
