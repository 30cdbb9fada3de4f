"""One utterance, scored against one or more profiles as it arrives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from .audio.sources import Audio, Recording, block_channel, checked_rate
from .clock import uptime
from .core.attempt import Claim, CoreAttempt, CoreVisit
from .core.calibration_table import rarest_rate
from .core.header import VERDICTS
from .core.model import Model, Profile
from .core.samples import to_array
from .errors import UsageError
from .prompts import Prompt
from .results import Candidate, Result
from .terms import Reason

if TYPE_CHECKING:
    from .embedders.outside import OutsideEmbedder
    from .embedders.tflite_engine import TfliteEngine

DEFAULT_FAR = 0.001
MOST_KEPT_SECONDS = 60
MOST_CANDIDATES = 5
_ACCEPT = VERDICTS.index("accept")


@dataclass(frozen=True)
class Scoring:
    """A model and how it is to be run."""

    model: Model
    backend: str = "default"
    far: float | None = None
    engine: TfliteEngine | None = None
    embedder: OutsideEmbedder | None = None

    def but(self, backend: str | None, far: float | None) -> Scoring:
        if backend is None and far is None:
            return self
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
        refusal: Callable[[Profile], Reason | None] = lambda profile: None,
        ranks: bool = False,
    ) -> None:
        self._channel, self._prompt, self._refusal, self._ranks = channel, prompt, refusal, ranks
        self.sample_rate = rate = checked_rate(sample_rate)
        self.enough = False  # more speech would hardly change the verdict
        self._result: Result | None = None
        self._failure: BaseException | None = None
        self._parts = [
            (each, CoreAttempt(each.model, its, rate, each.backend, checked_far(each, _modes(its)), crowd))
            for each, its in ((scoring, claims), *other_models)
        ]
        self._streaming = [core for each, core in self._parts if each.engine is None]
        # Other engines and embedders take the utterance whole, so for them it is kept.
        self._kept: list[np.ndarray] | None = [] if any(s.engine or s.embedder for s, _ in self._parts) else None
        self._only = self._streaming[0].push if len(self._parts) == 1 and self._kept is None else None
        self._room = MOST_KEPT_SECONDS * rate
        self._last_push, self._active_at = perf_counter(), uptime()

    def push(self, block: np.ndarray) -> bool:
        """Scores the next samples, and returns whether more speech would hardly change the verdict.

        Args:
            block: Samples shaped `(n,)` or `(n, channels)`, as int16, int32, float32 or float64.

        Raises:
            AudioError: The samples are not sound. `finish` will raise it again.
        """
        self._last_push = perf_counter()
        try:
            if self._only and type(block) is np.ndarray and block.ndim == 1:
                self.enough = self._only(block) > 0
            elif self._result is None:
                self._push_to_all(np.asarray(block))
        except BaseException as error:
            self._failure = error
            raise
        if self._result is not None:
            raise UsageError("this attempt has already ended")
        return self.enough

    def _push_to_all(self, block: np.ndarray) -> None:
        samples = block if block.ndim == 1 else block_channel(block, self._channel)
        samples, done = samples if self._kept is None else self._keep(samples, self._kept), 0
        for core in self._streaming:
            if core.push(samples):
                done += 1
                self.enough |= done == len(self._parts) or not core.gave_up

    @property
    def is_over(self) -> bool:
        """Whether to stop listening: it has heard enough, the speaker has finished, or nobody began within 8 s.

        It is patient while digits are still to come.
        """
        return self.enough or (bool(self._streaming) and all(core.is_over for core in self._streaming))

    @property
    def pause_seconds(self) -> float | None:
        # Since the last vowel. None if the core hears nothing until the end.
        return self._streaming[0].pause_seconds if self._streaming else None

    @property
    def idle_seconds(self) -> float:
        return uptime() - self._active_at

    def join(self, visits: dict[str, CoreVisit]) -> None:
        # One for each model.
        for scoring, core in self._parts:
            core.join(visits.setdefault(scoring.model.identity, CoreVisit(len(core.claims))))

    def _keep(self, samples: np.ndarray, kept: list[np.ndarray]) -> np.ndarray:
        piece = to_array(samples)[: self._room].copy()
        if len(piece):
            kept.append(piece)
        self._room -= len(piece)
        self.enough |= not self._room
        return piece

    def push_all(self, audio: Recording) -> Attempt:
        # As if from a microphone, so that the latency is that of a last block of 20 ms.
        last = np.zeros(0, np.int32)
        for block in audio.blocks():
            self.push(last)
            end = max(len(block) - audio.sample_rate // 50, 0)
            self.push(block[:end])
            last = block[end:]
        self.push(last)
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
                self._result = self._decide()
            except BaseException as error:
                self._failure = error
                raise
            self._kept, self._only, self._active_at = None, None, uptime()
        return self._result

    def _decide(self) -> Result:
        bests = [
            (core, index, core.result(index)) for each, core in self._parts for index in [self._conclude(each, core)]
        ]
        best = max(bests, key=lambda each: (each[2].verdict == _ACCEPT, each[2].score_q12 - each[2].threshold_q12))
        return self._describe(*best, self._candidates() if self._ranks else ())

    def _candidates(self) -> tuple[Candidate, ...]:
        ranked = [
            Candidate(core.claims[index].profile.name, score, threshold)
            for _, core in self._parts
            for index, score, threshold in core.ranking(MOST_CANDIDATES)
        ]
        return tuple(sorted(ranked, key=lambda each: each.threshold - each.score)[:MOST_CANDIDATES])

    def _conclude(self, scoring: Scoring, core: CoreAttempt) -> int:
        if self._kept is not None:
            whole = Audio(np.concatenate([np.zeros(0, np.int32), *self._kept]), self.sample_rate)
            if scoring.embedder and (vector := scoring.embedder.vector(scoring.model, whole)) is not None:
                core.give_outside_vector(vector)
            if scoring.engine:
                core.give_network_outputs(*scoring.engine.run(whole))
                core.push(whole.samples)
        if self._prompt and self._prompt.expired:
            core.prompt_expired()
        return core.finish()

    def _describe(self, core: CoreAttempt, index: int, found: Any, candidates: tuple[Candidate, ...] = ()) -> Result:
        profile = core.claims[index].profile
        refusal = self._refusal(profile) if found.verdict == _ACCEPT else None  # they may be removed while they speak
        latency_ms = self._result.latency_ms if self._result is not None else (perf_counter() - self._last_push) * 1000
        if refusal:
            return Result("reject", refusal, latency_ms=round(latency_ms, 3), was_a_guess=True)
        return Result.from_core(found, profile.name, profile.mode != "free", latency_ms, candidates)

    def results(self) -> list[Result]:
        # The answer for every claim, model by model.
        self.finish()
        return [self._describe(core, n, core.result(n)) for _, core in self._parts for n in range(len(core.claims))]

    def embedding(self) -> np.ndarray:
        # By the first model, once it has finished.
        return self._parts[0][1].embedding()

    def core_results(self) -> Any:
        # The same, as an array of spkr_result.
        self.finish()
        return np.concatenate([core.results() for _, core in self._parts])


def _modes(claims: Sequence[Claim]) -> Iterable[str]:
    return (claim.profile.mode for claim in claims)


def checked_far(scoring: Scoring, modes: Iterable[str]) -> int:
    """As the core takes it: one in so many, or 0 for the default."""
    far = scoring.far
    if far is None or far == DEFAULT_FAR:
        return 0
    if not 0 < far <= 0.1:
        raise UsageError(
            f"the false-accept rate must be above 0 and at most 0.1, not {far}; 0.001 means one attempt in 1,000"
        )
    one_in = round(min(1 / far, 1e9))
    for mode in sorted(set(modes)):
        if far < (rarest := min(rarest_rate(scoring.model, mode, scoring.backend), DEFAULT_FAR)):
            raise UsageError(
                f"the calibration data supports false-accept rates down to {rarest:.2g} in {mode} mode, not {far:g}"
            )
    return one_in
