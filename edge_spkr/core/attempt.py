"""The core's attempt: one utterance against profiles of one model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._native import ffi, lib
from .calibration_table import RESULT
from .handles import check, choice, set_up
from .header import BACKENDS, EVIDENCE
from .model import Model, Profile
from .samples import not_sound, to_array, to_pcm

_PUSHES = {
    np.dtype(np.int16): lib.push_int16,
    np.dtype(np.int32): lib.push_int32,
    np.dtype(np.float32): lib.push_float32,
}
_from_buffer, _BYTES = ffi.from_buffer, ffi.typeof("char[]")


class CoreVisit:
    def __init__(self, claims: int) -> None:
        self.handle, self._memory = set_up("spkr_visit", lib.spkr_visit_size(claims), lib.spkr_visit_init, claims)
        self.model: Model | None = None  # of its tries: the core reads it in place

    @property
    def tries_left(self) -> int:
        return lib.spkr_visit_tries_left(self.handle)

    def forget(self) -> None:
        lib.spkr_visit_forget(self.handle)

    def next(self, random: int) -> str | None:
        """A fresh prompt if the speaker is to be asked for a try, or None if the visit is over."""
        digits = ffi.new("char[]", lib.SPKR_PROMPT_DIGITS + 1)
        return ffi.string(digits).decode() if lib.spkr_visit_next(self.handle, random, digits) == lib.SPKR_ASK else None

    @property
    def lesson(self) -> bytes | None:
        """The voice that it heard, for `Profile.taught`."""
        lesson = ffi.new("spkr_lesson *")
        return ffi.buffer(lesson)[:] if lib.spkr_visit_lesson(self.handle, lesson) else None


def draw_prompt(random: int) -> str:
    digits = ffi.new("char[]", lib.SPKR_PROMPT_DIGITS + 1)
    lib.spkr_draw_prompt(random, digits)
    return ffi.string(digits).decode()


class Claim(NamedTuple):
    profile: Profile
    prompt: str | None = None


class CoreAttempt:
    def __init__(self, model: Model, claims: Sequence[Claim], rate: int, backend: str, one_in: int, crowd: int) -> None:
        self.model, self.claims = model, claims  # the core reads their profiles in place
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

    def join(self, visit: CoreVisit) -> None:
        self._visit = visit  # the core writes to it
        check(lib.spkr_visit_add(visit.handle, self._handle), "this visit")
        visit.model = self.model

    def push(self, samples: np.ndarray) -> int:
        """Takes one channel. Returns whether it has heard enough."""
        try:
            enough = _PUSHES[samples.dtype](self._handle, _from_buffer(_BYTES, samples), len(samples))
        except (KeyError, ValueError):  # another type, or not contiguous
            return self.push(to_array(samples))
        if enough < 0:
            raise not_sound(samples)
        return enough

    @property
    def is_over(self) -> bool:
        return bool(lib.spkr_attempt_is_over(self._handle))

    @property
    def pause_seconds(self) -> float:
        return max(lib.spkr_attempt_pause_ms(self._handle), 0) / 1000

    @property
    def gave_up(self) -> bool:
        return bool(lib.spkr_attempt_gave_up(self._handle))

    def audio_lost(self) -> None:
        lib.spkr_attempt_audio_lost(self._handle)

    def prompt_expired(self) -> None:
        lib.spkr_attempt_prompt_expired(self._handle)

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

    def ranking(self, most: int) -> list[tuple[int, float, float]]:
        """The claims whose voices fit best, each with its score and threshold."""
        candidates = ffi.new("spkr_candidate[]", most)
        count = lib.spkr_attempt_ranking(self._handle, candidates, most)
        return [(each.claim, each.score_q12 / 4096, each.threshold_q12 / 4096) for each in candidates[0:count]]

    def embedding(self) -> np.ndarray:
        """Zeros if there was no speech."""
        length = ffi.new("size_t *")
        found = lib.spkr_attempt_embedding_q14(self._handle, length)
        return np.frombuffer(ffi.buffer(found, 2 * length[0]), np.int16) / 2**14 if found else np.zeros(length[0])

    def results(self) -> np.ndarray:
        return np.frombuffer(b"".join(ffi.buffer(self.result(index)) for index in range(len(self.claims))), RESULT)
