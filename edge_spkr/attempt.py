"""One utterance, scored against one or more profiles as it arrives."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from ._native import ffi, lib
from .audio.sources import Audio, block_channel, checked_rate, to_pcm
from .core.calibration_table import rarest_rate
from .core.model import BACKENDS, Model, Profile, check, choice, set_up
from .errors import UsageError
from .prompts import Prompt
from .results import Result

if TYPE_CHECKING:
    from .embedders.outside import OutsideEmbedder
    from .embedders.tflite_engine import TfliteEngine

DEFAULT_FAR = 0.001
EVIDENCE = "evidence"  # the backend that runs every matcher and never accepts
MOST_KEPT_SECONDS = 60


@dataclass(frozen=True)
class Scoring:
    """A model and how it is to be run."""

    model: Model
    backend: str = "default"
    far: float | None = None
    engine: TfliteEngine | None = None
    embedder: OutsideEmbedder | None = None

    def but(self, backend: str | None, far: float | None) -> Scoring:
        return replace(self, backend=backend or self.backend, far=self.far if far is None else far)


@dataclass(frozen=True)
class Claim:
    profile: Profile
    prompt: str | None = None


class Attempt:
    """Push blocks of any size, then finish. After an error, it can no longer accept."""

    def __init__(
        self,
        scoring: Scoring,
        claims: Sequence[Claim],
        sample_rate: int,
        *,
        channel: int | None = None,
        crowd: int = 1,
        prompt: Prompt | None = None,
    ) -> None:
        self._scoring, self._claims, self._channel, self._prompt = scoring, claims, channel, prompt
        self.sample_rate = checked_rate(sample_rate)
        self.enough = False  # more speech would hardly change the verdict
        self._result: Result | None = None
        self._failure: BaseException | None = None
        self._last_push = perf_counter()
        # Other engines and embedders take the utterance whole, so for them it is kept.
        self._kept: list[np.ndarray] | None = [] if scoring.engine or scoring.embedder else None
        self._room = MOST_KEPT_SECONDS * self.sample_rate

        backend = (
            lib.SPKR_BACKEND_EVIDENCE if scoring.backend == EVIDENCE else choice("backend", scoring.backend, BACKENDS)
        )
        options = ffi.new(
            "spkr_attempt_options *",
            (self.sample_rate, backend, checked_far(scoring, (c.profile.mode for c in claims)), crowd),
        )
        prompts: dict[str | None, Any] = {
            digits: ffi.new("char[]", digits.encode())
            for digits in {claim.prompt for claim in claims}
            if digits is not None
        }
        listed = ffi.new(
            "spkr_claim[]", [(claim.profile.handle, prompts.get(claim.prompt, ffi.NULL)) for claim in claims]
        )
        arguments = scoring.model.handle, options, listed, len(claims)
        self._handle, self._memory = set_up(
            "spkr_attempt",
            lib.spkr_attempt_size(*arguments),
            lib.spkr_attempt_init,
            *arguments,
            subject=f"the {scoring.backend} backend",
        )

    def push(self, block: np.ndarray) -> bool:
        """Returns `enough`."""
        self._last_push = perf_counter()
        if self._result is not None:
            raise UsageError("this attempt has already ended")
        try:
            block = np.asarray(block)
            pcm = to_pcm(block if block.ndim == 1 else block_channel(block, self._channel))
        except BaseException as error:
            self._failure = error
            raise
        if self._kept is not None:
            pcm = self._keep(pcm, self._kept)
        if self._scoring.engine is None and lib.spkr_attempt_push(self._handle, pcm, len(pcm)):
            self.enough = True
        return self.enough

    def _keep(self, pcm: Any, kept: list[np.ndarray]) -> Any:
        piece = np.frombuffer(ffi.buffer(pcm), np.int32)[: self._room].copy()
        if len(piece):
            kept.append(piece)
        self._room -= len(piece)
        self.enough |= not self._room
        return to_pcm(piece)

    def push_all(self, audio: Audio) -> Attempt:
        """As if from a microphone, so that the latency is that of a last block of 20 ms."""
        last = max(len(audio.samples) - audio.sample_rate // 50, 0)
        self.push(audio.samples[:last])
        self.push(audio.samples[last:])
        return self

    def audio_lost(self) -> None:
        """Say so when the source drops samples. The attempt then ends in a retry."""
        lib.spkr_attempt_audio_lost(self._handle)

    def finish(self) -> Result:
        """The answer for the claim that fits best."""
        if self._failure is not None:
            raise self._failure
        if self._result is None:
            try:
                best = self._conclude()
            except BaseException as error:
                self._failure = error
                raise
            self._result = self._describe(best, None)
        return self._result

    def _conclude(self) -> int:
        engine, embedder = self._scoring.engine, self._scoring.embedder
        if self._kept is not None:
            whole = Audio(np.concatenate([np.zeros(0, np.int32), *self._kept]), self.sample_rate)
            self._kept.clear()
            if embedder and (vector := embedder.vector(self._scoring.model, whole)) is not None:
                check(lib.spkr_attempt_outside_vector(self._handle, to_pcm(vector), len(vector)))
            if engine:
                outputs = engine.run(whole)
                lib.spkr_attempt_network_outputs(self._handle, outputs.handle)
                lib.spkr_attempt_push(self._handle, to_pcm(whole.samples), len(whole.samples))
                return lib.spkr_attempt_finish(self._handle)
        return lib.spkr_attempt_finish(self._handle)

    def core_result(self, index: int) -> Any:
        result = ffi.new("spkr_result *")
        check(lib.spkr_attempt_result(self._handle, index, result))
        return result

    def _describe(self, index: int, latency_ms: float | None) -> Result:
        profile, core = self._claims[index].profile, self.core_result(index)
        if latency_ms is None:
            latency_ms = (perf_counter() - self._last_push) * 1000
        result = Result.from_core(core, profile.name, profile.mode != "free", latency_ms)
        return result.as_retry("prompt_expired") if self._prompt and self._prompt.expired else result

    def results(self) -> list[Result]:
        """Finishes, and gives the answer for every claim."""
        latency_ms = self.finish().latency_ms
        return [self._describe(index, latency_ms) for index in range(len(self._claims))]


def checked_far(scoring: Scoring, modes: Iterable[str]) -> int:
    """As the core takes it: one in so many, or 0 for the default."""
    far = scoring.far
    if far is None:
        return 0
    if not 0 < far <= 0.1:
        raise UsageError(
            f"the false-accept rate must be above 0 and at most 0.1, not {far}; 0.001 means one attempt in 1,000"
        )
    for mode in sorted(set(modes)):
        if far < (rarest := rarest_rate(scoring.model, mode, scoring.backend)):
            raise UsageError(
                f"the calibration data supports false-accept rates down to {rarest:.2g} in {mode} mode, not {far:g}"
            )
    return round(min(1 / far, 1e9))
