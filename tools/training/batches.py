"""Training batches, as the C front end sees them: groups of personas, each group speaking in one place.

Persona n and place n depend only on the seed and n. Each step draws from a window that slides along them, so the
teacher's work on a crop is used several times, and a run can resume without storing any of it.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from edge_spkr.core.frontend import analyse
from edge_spkr.core.model import Model

from ..calibration import backgrounds
from ..calibration.backgrounds import Recordings, Rng
from ..calibration.places import Place, random_traits
from ..corpus.voices import to_pcm
from .personas import CROP_SAMPLES, CROPS, Personas
from .processing import Processing

GROUP_CROPS = 8
GROUPS_A_NOISE = 3  # for each crop of noise alone
PLAIN_SHARES = (0.75, 0.33)  # of places, at first and once settled
SETTLING_STEPS = 7000  # the teacher is learned fastest from plain speech, so all else comes in over these steps
DOORWAY_SHARE = 0.35  # of places once settled: reverberation and noise together, which chance alone makes rare
DOORWAY_QUIETER_DB = (-6, 8)  # at one door, the street is loud on one day and calm on the next
PERSONA_USES, PLACE_USES = 24, 8  # how often each is drawn, on average
PERSONA_WINDOW, PLACE_WINDOW = 25, 50  # how many are at hand, for each one that a step draws
_LONGEST_NOISE_SEARCH = 4
_DOORWAY = {"room", "noise"}
T = TypeVar("T")


@dataclass(frozen=True)
class Schedule:
    groups: int = 6  # in each batch
    seed: int = 0
    earlier_steps: int = 0  # those that made the weights which the run starts from
    late_step: int = 0  # from here on a group's voices are also alike in speed, as in a household of children

    def settled(self, step: float) -> float:
        return min((self.earlier_steps + step) / SETTLING_STEPS, 1.0)


class Batch(NamedTuple):
    """The crops with speech come first, group by group, and then those of noise alone."""

    inputs: np.ndarray  # [crop, frame, band]
    pooled: np.ndarray  # [crop, frame]: the frames that the core would pool
    # The rest are as in Persona, for the crops with speech.
    speaker_class: np.ndarray
    is_speech: np.ndarray
    is_pause: np.ndarray
    cepstra: np.ndarray
    word_states: np.ndarray
    shares: np.ndarray | None
    embeddings: np.ndarray | None
    centre: np.ndarray | None


class _Window(Generic[T]):
    """`make` is told the step at which its result is first due. Each step draws `count`."""

    def __init__(self, make: Callable[[float, Rng], T], seed: list[int], count: int, uses: int, window: int) -> None:
        self._make, self._seed, self._count = make, seed, count
        self._pace, self._size = count / uses, count * window
        self._made: dict[int, T] = {}

    def _make_number(self, number: int) -> T:
        return self._make(number / self._pace, np.random.default_rng([*self._seed, number]))

    def draw(self, step: int, rng: Rng, threads: Executor) -> list[T]:
        head_start = min(step * self._pace, self._size / 2)  # twice as fast until it is full
        end = self._count + int(step * self._pace + head_start)
        start = max(end - self._size, 0)
        self._made = {n: made for n, made in self._made.items() if n >= start}
        chosen = (start + rng.choice(end - start, self._count, replace=False)).tolist()
        new = [n for n in chosen if n not in self._made]
        self._made.update(zip(new, threads.map(self._make_number, new), strict=True))
        return [self._made[n] for n in chosen]


def pooled_frames(frames: np.ndarray) -> np.ndarray:
    takeovers = np.flatnonzero(frames["takeover"])
    return frames["foreground"] & (np.arange(len(frames)) >= (takeovers[-1] if len(takeovers) else 0))


class _Scene(NamedTuple):
    place: Place
    processing: Processing

    def record(self, sound: np.ndarray, rng: Rng) -> np.ndarray:
        is_doorway = self.place.traits >= _DOORWAY
        quieter_db = rng.triangular(DOORWAY_QUIETER_DB[0], -3, DOORWAY_QUIETER_DB[1]) if is_doorway else 0
        return self.processing(self.place.record(sound, rng, 0, quieter_db + rng.normal(0, 2)), rng)


class Batches:
    def __init__(self, personas: Personas, recordings: Recordings, frontend: Model, schedule: Schedule) -> None:
        self._recordings, self._frontend, self._schedule = recordings, frontend, schedule
        groups, seed = schedule.groups, schedule.seed
        self._personas = _Window(
            lambda _, rng: personas.make(rng), [seed, 10], groups * GROUP_CROPS, PERSONA_USES, PERSONA_WINDOW
        )
        self._scenes = _Window(self._make_scene, [seed, 11], groups, PLACE_USES, PLACE_WINDOW)
        self._noises = _Window(self._make_noise, [seed, 12], -(-groups // GROUPS_A_NOISE), PLACE_USES, PLACE_WINDOW)

    def _make_scene(self, step: float, rng: Rng) -> _Scene:
        settled = self._schedule.settled(step)
        traits = random_traits(rng, float(np.interp(settled, [0, 1], PLAIN_SHARES)))
        if rng.random() < DOORWAY_SHARE * settled:
            traits |= _DOORWAY
        return _Scene(Place(traits, self._recordings, rng), Processing(rng, settled))

    def _make_noise(self, _step: float, rng: Rng) -> np.ndarray:
        """Where it can, one that the speech detector falls for."""
        for _ in range(_LONGEST_NOISE_SEARCH):
            is_recorded = len(self._recordings.noises) and rng.random() < 0.9
            sound = (backgrounds.recorded_noise if is_recorded else backgrounds.music)(self._recordings, rng)
            sound = backgrounds.excerpt(sound, CROP_SAMPLES, rng)
            if analyse(self._frontend, to_pcm(sound * 0.04 / backgrounds.rms(sound)))["voiced"].sum() > 10:
                break
        return sound

    def stream(self, steps: range, thread_count: int) -> Generator[Batch, None, None]:
        """Each is made while the one before is in use. The core, numpy and torch all let other threads run."""
        with ThreadPoolExecutor(thread_count) as threads, ThreadPoolExecutor(1) as ahead:
            coming = ahead.submit(self._draw, steps.start, threads)
            for step in steps:
                batch = coming.result()
                if step + 1 in steps:
                    coming = ahead.submit(self._draw, step + 1, threads)
                yield batch

    def _draw(self, step: int, threads: Executor) -> Batch:
        seed = [self._schedule.seed, 14, step]
        rng = np.random.default_rng(seed)
        personas = self._personas.draw(step, rng, threads)
        if step >= self._schedule.late_step:
            personas.sort(key=lambda persona: persona.log_speed)
        scenes = self._scenes.draw(step, rng, threads)
        crops = list(zip(personas, rng.integers(CROPS, size=len(personas)), strict=True))
        sounds = [persona.samples[crop] for persona, crop in crops] + self._noises.draw(step, rng, threads)

        def hear(n: int) -> np.ndarray:
            scene = scenes[n // GROUP_CROPS % len(scenes)]
            return analyse(self._frontend, to_pcm(scene.record(sounds[n], np.random.default_rng([*seed, 1 + n]))))

        def rows(field: str) -> np.ndarray | None:
            if getattr(personas[0], field) is None:
                return None
            return np.stack([getattr(persona, field)[crop] for persona, crop in crops])

        heard = list(threads.map(hear, range(len(sounds))))
        return Batch(
            np.stack([frames["network_input"] for frames in heard]),
            np.stack([pooled_frames(frames) for frames in heard]),
            np.array([persona.speaker_class for persona in personas]),
            *map(rows, Batch._fields[3:]),  # type: ignore[arg-type]
        )
