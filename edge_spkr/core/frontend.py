"""The C front end on its own: samples in, frames out."""

from __future__ import annotations

import numpy as np

from ._native import ffi, lib
from .handles import check, set_up
from .header import dtype_of
from .model import Model

FRAME, _FRAMES = dtype_of("spkr_frame"), ffi.typeof("spkr_frame[]")
PCM, _from_buffer, _push = ffi.typeof("int32_t[]"), ffi.from_buffer, lib.spkr_frontend_push


class Frontend:
    def __init__(self, model: Model, sample_rate: int = lib.SPKR_RATE) -> None:
        self.model, self.sample_rate = model, sample_rate
        size = lib.spkr_frontend_size(model.handle, sample_rate)
        self.handle, self._memory = set_up("spkr_frontend", size, lib.spkr_frontend_init, model.handle, sample_rate)
        self._renew(0)

    def _renew(self, room: int) -> None:
        """Frames are handed out from a larger array, since making one costs more than a block's analysis."""
        self._frames, self._room, self._used = np.empty(room, FRAME), room, 0
        self._pointer = ffi.from_buffer("spkr_frame[]", self._frames.view(np.uint8))

    def push(self, samples: np.ndarray) -> np.ndarray:
        """From contiguous int32 samples to the frames that they complete."""
        pcm, start = _from_buffer(PCM, samples), self._used
        count = len(pcm)
        room = count * 100 // self.sample_rate + 2
        if start + room > self._room:
            self._renew(max(room, 256))
            start = 0
        self._used = end = start + _push(self.handle, pcm, count, self._pointer + start, room)
        return self._frames[start:end]

    def flush(self) -> np.ndarray:
        frames = np.empty(lib.SPKR_LOOKAHEAD, FRAME)
        return frames[: lib.spkr_frontend_flush(self.handle, ffi.from_buffer("spkr_frame[]", frames), len(frames))]


def analyse(model: Model, samples: np.ndarray, sample_rate: int = lib.SPKR_RATE) -> np.ndarray:
    frontend = Frontend(model, sample_rate)
    parts = frontend.push(samples), frontend.flush()
    return np.concatenate([part.view(np.uint8) for part in parts]).view(FRAME)


def resample(model: Model, samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """To 16 kHz."""
    size = lib.spkr_frontend_size(model.handle, sample_rate)
    out, count = np.empty(len(samples) * lib.SPKR_RATE // sample_rate + 2, np.int32), ffi.new("size_t *")
    pcm, memory = ffi.from_buffer("int32_t[]", samples), ffi.new("uint64_t[]", size // 8 + 1)
    check(
        lib.spkr_resample(
            memory, size, model.handle, sample_rate, pcm, len(pcm), ffi.from_buffer("int32_t[]", out), count
        )
    )
    return out[: count[0]]


def envelope_features(model: Model, frames: np.ndarray) -> np.ndarray:
    """What the VQ matcher makes of consecutive frames of speech, in Q8."""
    features = np.zeros((len(frames), lib.SPKR_CEPSTRA), np.int16)
    arrays = ffi.from_buffer("spkr_frame[]", frames), len(frames), ffi.from_buffer("int16_t[]", features)
    check(lib.spkr_envelope_features(model.handle, *arrays))
    return features


class Endpointer:
    """Finds where one utterance starts and ends."""

    def __init__(self, model: Model) -> None:
        self._model, self._state = model, ffi.new("spkr_endpointer *")

    def push(self, frames: np.ndarray) -> bool:
        """Returns whether speech has started."""
        return bool(
            lib.spkr_endpointer_push(self._state, self._model.handle, _from_buffer(_FRAMES, frames), len(frames))
        )

    def ended(self, pause_seconds: float, longest_seconds: float) -> bool:
        return bool(lib.spkr_endpointer_ended(self._state, round(pause_seconds * 1000), round(longest_seconds * 1000)))
