"""The core's attempt: one utterance against profiles of one model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._native import ffi, lib
from .calibration_table import RESULT
from .handles import check, choice, set_up
from .header import BACKENDS, EVIDENCE
from .model import Model, Profile
from .samples import to_pcm


@dataclass(frozen=True)
class Claim:
    profile: Profile
    prompt: str | None = None


class CoreAttempt:
    def __init__(self, model: Model, claims: Sequence[Claim], rate: int, backend: str, one_in: int, crowd: int) -> None:
        self.claims = claims  # the core reads their profiles in place
        number = lib.SPKR_BACKEND_EVIDENCE if backend == EVIDENCE else choice("backend", backend, BACKENDS)
        options = ffi.new(
            "spkr_attempt_options *", {"rate": rate, "backend": number, "false_accept_one_in": one_in, "crowd": crowd}
        )
        prompts: dict[str | None, Any] = {
            digits: ffi.new("char[]", digits.encode())
            for digits in {claim.prompt for claim in claims}
            if digits is not None
        }
        listed = ffi.new(
            "spkr_claim[]", [(claim.profile.handle, prompts.get(claim.prompt, ffi.NULL)) for claim in claims]
        )
        arguments = model.handle, options, listed, len(claims)
        size, subject = lib.spkr_attempt_size(*arguments), f"the {backend} backend"
        self._handle, self._memory = set_up("spkr_attempt", size, lib.spkr_attempt_init, *arguments, subject=subject)

    def push(self, pcm: Any) -> int:
        """Takes what to_pcm gives. Returns whether it has heard enough."""
        return lib.spkr_attempt_push(self._handle, pcm, len(pcm))

    @property
    def gave_up(self) -> bool:
        return bool(lib.spkr_attempt_gave_up(self._handle))

    def audio_lost(self) -> None:
        lib.spkr_attempt_audio_lost(self._handle)

    def give_outside_vector(self, vector: np.ndarray) -> None:
        check(lib.spkr_attempt_outside_vector(self._handle, to_pcm(vector), len(vector)))

    def give_network_outputs(self, frames: np.ndarray, attention: np.ndarray, words: np.ndarray) -> None:
        """Each is [row, value], from another engine. The core reads them in place."""
        self._outputs = [ffi.from_buffer("int8_t[]", array) for array in (frames, attention, words)]
        outputs = ffi.new("spkr_network_outputs *", (*self._outputs, len(frames), len(words)))
        lib.spkr_attempt_network_outputs(self._handle, outputs)

    def finish(self) -> int:
        """Returns the claim that fits best."""
        return lib.spkr_attempt_finish(self._handle)

    def result(self, index: int) -> Any:
        """A spkr_result."""
        result = ffi.new("spkr_result *")
        check(lib.spkr_attempt_result(self._handle, index, result))
        return result

    def results(self) -> np.ndarray:
        return np.frombuffer(b"".join(ffi.buffer(self.result(index)) for index in range(len(self.claims))), RESULT)
