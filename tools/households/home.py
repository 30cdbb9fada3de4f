"""A home with a lock, its porch, and the voices that come to it."""

from __future__ import annotations

import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import fftconvolve

from edge_spkr import Mode, Verifier
from edge_spkr.core.header import RATE
from edge_spkr.core.model import Model
from edge_spkr.lock import arming
from edge_spkr.lock.config import ButtonConfig, LockConfig
from edge_spkr.store import audit

from ..bench.doorway import Doorway

LEVEL = 0.03
MOST_SITTINGS = 3
ENROLLING_SNR_DB, VISITING_SNR_DB = 25, 10

Take = Callable[[str], np.ndarray]  # what a speaker says when asked for these digits, or for none


class Voice(NamedTuple):
    """No recording that tests is in another part."""

    enrolment: Sequence[Take]  # in the order in which they are asked for
    learning: Sequence[Take]
    testing: Sequence[Take]

    @classmethod
    def of_digits(cls, rounds: Sequence[Mapping[str, np.ndarray]]) -> Voice:
        """Each round has every digit once. Three enrol, three teach or replace a bad take, and the rest test."""

        def take(each: Mapping[str, np.ndarray]) -> Take:
            return lambda digits: np.concatenate([each[digit] for digit in digits])

        takes = [take(each) for each in rounds]
        return cls(takes[:6], takes[3:6], takes[6:])

    @classmethod
    def of_chapters(cls, chapters: Sequence[np.ndarray]) -> Voice:
        """The first enrols, and pieces of 3 s from the second and the third teach and test."""

        def takes(chapter: np.ndarray, seconds: int) -> list[Take]:
            pieces = chapter[: len(chapter) // (seconds * RATE) * seconds * RATE].reshape(-1, seconds * RATE)
            return [lambda digits, piece=piece: piece for piece in pieces]  # type: ignore[misc]

        return cls(takes(chapters[0], 5), takes(chapters[1], 3), takes(chapters[2], 3))


def _rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(samples)))) + 1e-9


@dataclass(frozen=True)
class Porch:
    """Quiet, unless it is given a room's impulse response and noises."""

    room: np.ndarray | None = None
    noises: Sequence[np.ndarray] = field(default_factory=tuple)

    def heard(self, said: np.ndarray) -> np.ndarray:
        wet = said if self.room is None else fftconvolve(said, self.room)[: len(said) + RATE // 3]
        return wet * LEVEL / _rms(wet[: len(said)])

    def noise(self, rng: np.random.Generator, snr_db: float) -> np.ndarray:
        if not self.noises:
            return rng.normal(0, LEVEL / 1000, 5 * RATE)
        source = self.noises[int(rng.integers(len(self.noises)))]
        noise = np.resize(np.roll(source, rng.integers(len(source))), 5 * RATE)
        return noise * LEVEL / _rms(noise) * 10 ** (-snr_db / 20)


class Outcome(NamedTuple):
    name: str | None  # who was let in
    tries: int
    lead: float  # of the best try's score over its threshold
    likely: str | None


class Home:
    def __init__(self, verifier: Verifier, mode: Mode, porch: Porch, seed: int) -> None:
        self.verifier, self.mode, self.porch, self.rng = verifier, mode, porch, np.random.default_rng(seed)
        self._seed = seed
        self._doorways = {
            learns: Doorway(verifier, LockConfig(mode=mode, learn=learns, button=ButtonConfig(27)))
            for learns in (False, True)
        }

    def seed_noise(self, *numbers: int) -> None:
        self.rng = np.random.default_rng([self._seed, 1, *numbers])

    def _call(self, doorway: Doorway, answer: Take, snr_db: float, name: str | None) -> None:
        doorway.surround(self.porch.noise(self.rng, snr_db))
        doorway.discard()
        doorway.answer, doorway.unlocked = lambda digits: self.porch.heard(answer(digits)), []
        doorway.controller.lockout.clear()
        doorway.entrance.calls.press(name)
        doorway.controller.step()
        doorway.door.shut()

    def enrol(self, name: str, voice: Voice) -> bool:
        """As the lock guides it, with another sitting if it is refused. Returns whether it was saved."""
        doorway = self._doorways[False]
        takes: dict[str, Iterator[Take]] = defaultdict(lambda: cycle(voice.enrolment))
        for _ in range(MOST_SITTINGS):
            takes.clear()
            arming.arm(self.verifier, LockConfig(mode=self.mode), {"name": name}, doorway.clock)
            self._call(doorway, lambda digits: next(takes[digits])(digits), ENROLLING_SNR_DB, None)
            if any(person.name == name for person in self.verifier.people()):
                return True
        return False

    def visit(
        self, takes: Sequence[Take], *, learns: bool, says_name: str | None = None, snr_db: float = VISITING_SNR_DB
    ) -> Outcome:
        doorway, order = self._doorways[learns], cycle(self.rng.permutation(len(takes)))
        self._call(doorway, lambda digits: takes[next(order)](digits), snr_db, says_name)
        entries = audit.latest(self.verifier.store, 5)
        tries = [each for each in entries if each.visit == entries[-1].visit]
        leads = [each.score - each.threshold for each in tries if each.score is not None and each.threshold is not None]
        likely = Counter(each.likely for each in tries if each.likely)
        name = doorway.unlocked[0][0] if doorway.unlocked else None
        return Outcome(
            name, len(tries), max(leads, default=float("nan")), max(likely, key=likely.__getitem__, default=None)
        )


@contextmanager
def new_home(model: Model, mode: Mode, porch: Porch, seed: int) -> Iterator[Home]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model").write_bytes(model.data)
        with Verifier(Path(folder, "store"), model=Path(folder, "model")) as verifier:
            yield Home(verifier, mode, porch, seed)
