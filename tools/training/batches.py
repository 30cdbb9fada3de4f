"""Training batches, as the C front end sees them: groups of personas, each group speaking in one place.

Persona n and place n depend only on the seed and n. Each step draws from a window that slides along them, so the
teacher's work on a crop is used several times, and a run can resume without storing any of it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from edge_spkr.core.frontend import analyse
from edge_spkr.core.model import Model

from ..calibration import backgrounds
from ..calibration.backgrounds import Recordings
from ..calibration.places import Place, random_traits
from ..corpus.voices import to_pcm
from .personas import CROP_SAMPLES, CROPS, Personas

GROUPS, GROUP_CROPS, NOISE_CROPS = 6, 8, 2
PLAIN_SHARES = (0.75, 0.33)  # of places, at first and once settled
SETTLING_STEPS = 7000  # the teacher is learned fastest from plain speech, so all else comes in over these steps
DOORWAY_SHARE = 0.35  # of places once settled: reverberation and noise together, which chance alone makes rare
DOORWAY_QUIETER_DB = (-6, 8)  # at one door, the street is loud on one day and calm on the next
NEW_PERSONAS, PERSONA_WINDOW = 2, 1200  # in each step, and at hand
NEW_PLACES, PLACE_WINDOW = 0.7, 300
_LONGEST_NOISE_SEARCH = 4
_DOORWAY = {"room", "noise"}
T = TypeVar("T")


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
    def __init__(self, make: Callable[[int, np.random.Generator], T], seed: list[int], pace: float, size: int) -> None:
        self._make, self._seed, self._pace, self._size = make, seed, pace, size
        self._made: dict[int, T] = {}

    def draw(self, step: int, count: int, rng: np.random.Generator) -> list[T]:
        end = count + int(step * self._pace + min(step * self._pace, self._size / 2))  # twice as fast until it is full
        start = max(end - self._size, 0)
        self._made = {n: made for n, made in self._made.items() if n >= start}
        chosen = (start + rng.choice(end - start, count, replace=False)).tolist()
        for n in chosen:
            if n not in self._made:
                self._made[n] = self._make(n, np.random.default_rng([*self._seed, n]))
        return [self._made[n] for n in chosen]


def pooled_frames(frames: np.ndarray) -> np.ndarray:
    takeovers = np.flatnonzero(frames["takeover"])
    return frames["foreground"] & (np.arange(len(frames)) >= (takeovers[-1] if len(takeovers) else 0))


def _record(place: Place, sound: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    quieter_db = rng.triangular(DOORWAY_QUIETER_DB[0], -3, DOORWAY_QUIETER_DB[1]) if place.traits >= _DOORWAY else 0
    return place.record(sound, rng, 0, quieter_db + rng.normal(0, 2))


class Batches:
    def __init__(
        self, personas: Personas, recordings: Recordings, frontend: Model, seed: int, late_step: int = 0
    ) -> None:
        """From the late step on, a group's voices are also alike in speed, as in a household of children."""
        self._recordings, self._frontend, self._seed, self._late_step = recordings, frontend, seed, late_step
        self._personas = _Window(lambda _, rng: personas.make(rng), [seed, 10], NEW_PERSONAS, PERSONA_WINDOW)
        self._places = _Window(self._make_place, [seed, 11], NEW_PLACES, PLACE_WINDOW)
        self._noises = _Window(self._make_noise, [seed, 12], NOISE_CROPS / 8, PLACE_WINDOW)

    def _make_place(self, number: int, rng: np.random.Generator) -> Place:
        settled = min(number / NEW_PLACES / SETTLING_STEPS, 1)
        traits = random_traits(rng, float(np.interp(settled, [0, 1], PLAIN_SHARES)))
        return Place(traits | _DOORWAY if rng.random() < DOORWAY_SHARE * settled else traits, self._recordings, rng)

    def _make_noise(self, _number: int, rng: np.random.Generator) -> np.ndarray:
        """Where it can, one that the speech detector falls for."""
        for _ in range(_LONGEST_NOISE_SEARCH):
            is_recorded = len(self._recordings.noises) and rng.random() < 0.9
            sound = (backgrounds.recorded_noise if is_recorded else backgrounds.music)(self._recordings, rng)
            sound = backgrounds.excerpt(sound, CROP_SAMPLES, rng)
            if analyse(self._frontend, to_pcm(sound * 0.04 / backgrounds.rms(sound)))["voiced"].sum() > 10:
                break
        return sound

    def __getitem__(self, step: int) -> dict[str, np.ndarray]:
        """As torch's loader wants it."""
        return {name: rows for name, rows in self.draw(step)._asdict().items() if rows is not None}

    def draw(self, step: int) -> Batch:
        rng = np.random.default_rng([self._seed, step])
        personas = self._personas.draw(step, GROUPS * GROUP_CROPS, rng)
        if step >= self._late_step:
            personas.sort(key=lambda persona: persona.log_speed)
        places = self._places.draw(step, GROUPS, rng)
        crops = rng.integers(CROPS, size=len(personas))
        sounds = [persona.samples[crop] for persona, crop in zip(personas, crops, strict=True)]
        heard = [
            analyse(self._frontend, to_pcm(_record(places[n // GROUP_CROPS % GROUPS], sound, rng)))
            for n, sound in enumerate(sounds + self._noises.draw(step, NOISE_CROPS, rng))
        ]

        def rows(field: str) -> np.ndarray | None:
            if getattr(personas[0], field) is None:
                return None
            return np.stack([getattr(persona, field)[crop] for persona, crop in zip(personas, crops, strict=True)])

        return Batch(
            np.stack([frames["network_input"] for frames in heard]),
            np.stack([pooled_frames(frames) for frames in heard]),
            np.array([persona.speaker_class for persona in personas]),
            *map(rows, Batch._fields[3:]),  # type: ignore[arg-type]
        )
