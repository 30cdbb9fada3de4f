"""The core's enrolment. Each progress that it returns is a spkr_progress."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..terms import Reason
from ._native import ffi, lib
from .handles import check, choice, set_up
from .header import MODES, REASONS, dtype_of
from .model import Model, Profile
from .samples import to_pcm

AGREEMENT = dtype_of("spkr_agreement")


class CoreEnrolment:
    def __init__(
        self, model: Model, mode: str, extend: Profile | None = None, *, lean: bool = False, guided: bool = False
    ) -> None:
        self._model, self._extend = model, extend  # the core reads them in place
        options = ffi.new(
            "spkr_enrolment_options *", {"mode": choice("mode", mode, MODES), "lean": lean, "guided": guided}
        )
        options.extend = extend.handle if extend else ffi.NULL
        size = lib.spkr_enrolment_size(model.handle, options)
        self._handle, self._memory = set_up(
            "spkr_enrolment", size, lib.spkr_enrolment_init, model.handle, options, subject="enrolment"
        )

    def progress(self) -> Any:
        progress = ffi.new("spkr_progress *")
        lib.spkr_enrolment_progress(self._handle, progress)
        return progress

    def begin_take(self, rate: int, digits: str | None = None) -> None:
        check(
            lib.spkr_enrolment_begin_take(self._handle, rate, digits.encode() if digits else ffi.NULL), "this enrolment"
        )

    def push(self, samples: np.ndarray) -> bool:
        """Returns whether a take at a microphone should end."""
        return bool(lib.spkr_enrolment_push(self._handle, to_pcm(samples), len(samples)))

    def audio_lost(self) -> None:
        lib.spkr_enrolment_audio_lost(self._handle)

    def end_take(self, outside_vector: np.ndarray | None = None) -> Any:
        if outside_vector is not None:
            check(lib.spkr_enrolment_outside_vector(self._handle, to_pcm(outside_vector), len(outside_vector)))
        progress = ffi.new("spkr_progress *")
        check(lib.spkr_enrolment_end_take(self._handle, progress))
        return progress

    def add(self, samples: np.ndarray, rate: int, digits: str | None = None) -> Any:
        self.begin_take(rate, digits)
        self.push(samples)
        return self.end_take()

    def embedding(self, take: int) -> np.ndarray:
        """Of a take that was kept, counted among those."""
        length = ffi.new("size_t *")
        embedding = lib.spkr_enrolment_embedding_q14(self._handle, take, length)
        return np.array(ffi.unpack(embedding, length[0])) / 2**14

    def take_reason(self, take: int) -> Reason:
        """Why a take that was kept, counted among those, was left out after all; or "match"."""
        return REASONS[lib.spkr_enrolment_take_reason(self._handle, take)]

    def agreement(self) -> np.ndarray:
        """A spkr_agreement."""
        return np.frombuffer(ffi.buffer(lib.spkr_enrolment_agreement(self._handle)), AGREEMENT).reshape(()).copy()

    def statistics(self) -> np.ndarray:
        """The standardised means and deviations of the network's last layer, over the takes that were kept."""
        statistics = np.zeros(lib.SPKR_MOST_STATISTICS, np.int16)
        return (
            statistics[: lib.spkr_enrolment_statistics(self._handle, ffi.from_buffer("int16_t[]", statistics))] / 1024
        )

    def finish(self) -> tuple[bytes, Any]:
        """The profile, which is empty if the takes are refused, and the progress."""
        room = ffi.new("uint32_t[]", lib.SPKR_MOST_PROFILE_BYTES // 4)
        size, progress = ffi.new("size_t *"), ffi.new("spkr_progress *")
        check(lib.spkr_enrolment_finish(self._handle, room, size, progress), "this enrolment")
        return ffi.buffer(room)[: size[0]], progress
