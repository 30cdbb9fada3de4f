"""One utterance, scored against one or more profiles as it arrives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from .audio.sources import Audio, block_channel, checked_rate
from .core.attempt import Claim, CoreAttempt
from .core.calibration_table import rarest_rate
from .core.model import Model, Profile
from .core.samples import to_array, to_pcm
from .errors import UsageError
from .prompts import Prompt
from .results import Result

if TYPE_CHECKING:
    from .embedders.outside import OutsideEmbedder
    from .embedders.tflite_engine import TfliteEngine

DEFAULT_FAR = 0.001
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


class Attempt:
    """One utterance, scored while it is spoken. `Verifier.stream` makes it, and it belongs to one thread at a time.

    Push blocks of any size, and then finish. After an error it can no longer accept.

    Example:
        >>> attempt = verifier.stream("ann", sample_rate=16000)
        >>> for block in blocks:
        ...     if attempt.push(block):
        ...         break
        >>> attempt.finish().verdict
        'accept'
    """

    def __init__(
        self,
        scoring: Scoring,
        claims: Sequence[Claim],
        sample_rate: int,
        *,
        other_models: Sequence[tuple[Scoring, Sequence[Claim]]] = (),
        channel: int | None = None,
        crowd: int = 1,
        prompt: Prompt | None = None,
        is_enrolled: Callable[[Profile], bool] = lambda profile: True,
    ) -> None:
        self._channel, self._prompt, self._is_enrolled = channel, prompt, is_enrolled
        self.sample_rate = rate = checked_rate(sample_rate)
        self.enough = False  # more speech would hardly change the verdict
        self._result: Result | None = None
        self._failure: BaseException | None = None
        self._parts = [
            (each, CoreAttempt(each.model, its, rate, each.backend, checked_far(each, _modes(its), crowd), crowd))
            for each, its in ((scoring, claims), *other_models)
        ]
        self._streaming = [core for each, core in self._parts if each.engine is None]
        # Other engines and embedders take the utterance whole, so for them it is kept.
        self._kept: list[np.ndarray] | None = [] if any(s.engine or s.embedder for s, _ in self._parts) else None
        self._room = MOST_KEPT_SECONDS * rate
        self._last_push = perf_counter()

    def push(self, block: np.ndarray) -> bool:
        """Scores the next samples, and returns whether more speech would hardly change the verdict.

        Args:
            block: Samples shaped `(n,)` or `(n, channels)`, as int16, int32, float32 or float64.

        Raises:
            AudioError: The samples are not sound. `finish` will raise it again.
        """
        self._last_push = perf_counter()
        if self._result is not None:
            raise UsageError("this attempt has already ended")
        try:
            block = np.asarray(block)
            samples = block if block.ndim == 1 else block_channel(block, self._channel)
            pcm = to_pcm(samples if self._kept is None else self._keep(samples, self._kept))
        except BaseException as error:
            self._failure = error
            raise
        done = 0
        for core in self._streaming:
            if core.push(pcm):
                done += 1
                self.enough |= done == len(self._parts) or not core.gave_up
        return self.enough

    def _keep(self, samples: np.ndarray, kept: list[np.ndarray]) -> np.ndarray:
        piece = to_array(samples)[: self._room].copy()
        if len(piece):
            kept.append(piece)
        self._room -= len(piece)
        self.enough |= not self._room
        return piece

    def push_all(self, audio: Audio) -> Attempt:
        # As if from a microphone, so that the latency is that of a last block of 20 ms.
        last = max(len(audio.samples) - audio.sample_rate // 50, 0)
        self.push(audio.samples[:last])
        self.push(audio.samples[last:])
        return self

    def audio_lost(self) -> None:
        """Call this when the source drops samples. The attempt then ends in a retry."""
        for _, core in self._parts:
            core.audio_lost()

    def finish(self) -> Result:
        """Ends the attempt, and returns the answer for the person who fits best. It may be called again."""
        if self._failure is not None:
            raise self._failure
        if self._result is None:
            try:
                bests = [self._describe(core, self._conclude(each, core)) for each, core in self._parts]
            except BaseException as error:
                self._failure = error
                raise
            best = max(bests, key=lambda result: (result.accepted, result.score - result.threshold))
            self._result = replace(best, latency_ms=round((perf_counter() - self._last_push) * 1000, 3))
            self._kept = None
        return self._result

    def _conclude(self, scoring: Scoring, core: CoreAttempt) -> int:
        if self._kept is not None:
            whole = Audio(np.concatenate([np.zeros(0, np.int32), *self._kept]), self.sample_rate)
            if scoring.embedder and (vector := scoring.embedder.vector(scoring.model, whole)) is not None:
                core.give_outside_vector(vector)
            if scoring.engine:
                core.give_network_outputs(*scoring.engine.run(whole))
                core.push(to_pcm(whole.samples))
        return core.finish()

    def _describe(self, core: CoreAttempt, index: int, latency_ms: float = 0.0) -> Result:
        profile = core.claims[index].profile
        result = Result.from_core(core.result(index), profile.name, profile.mode != "free", latency_ms)
        if result and not self._is_enrolled(profile):  # removed or replaced while they spoke
            return Result("reject", "nobody_enrolled", latency_ms=latency_ms)
        return result.as_retry("prompt_expired") if self._prompt and self._prompt.expired else result

    def results(self) -> list[Result]:
        # The answer for every claim, model by model.
        latency_ms = self.finish().latency_ms
        return [self._describe(core, n, latency_ms) for _, core in self._parts for n in range(len(core.claims))]

    def core_results(self) -> Any:
        # The same, as an array of spkr_result.
        self.finish()
        return np.concatenate([core.results() for _, core in self._parts])


def _modes(claims: Sequence[Claim]) -> Iterable[str]:
    return (claim.profile.mode for claim in claims)


def checked_far(scoring: Scoring, modes: Iterable[str], crowd: int = 1) -> int:
    """As the core takes it: one in so many, or 0 for the default. `crowd` people share the rate."""
    far = scoring.far
    if far is None:
        return 0
    if not 0 < far <= 0.1:
        raise UsageError(
            f"the false-accept rate must be above 0 and at most 0.1, not {far}; 0.001 means one attempt in 1,000"
        )
    one_in = round(min(1 / far, 1e9))
    for mode in sorted(set(modes)):
        if 1 / (one_in * crowd) < (rarest := rarest_rate(scoring.model, mode, scoring.backend)):
            asked = f"{far:g}" if crowd == 1 else f"{far:g} shared among {crowd:,} people"
            raise UsageError(
                f"the calibration data supports false-accept rates down to {rarest:.2g} in {mode} mode, not {asked}"
            )
    return one_in
