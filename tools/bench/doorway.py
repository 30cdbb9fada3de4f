"""The lock's real controller in a simulated doorway, where time passes with the audio and so faster than real time."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edge_spkr.clock import Clock
from edge_spkr.live.capture import BLOCK_SECONDS
from edge_spkr.live.microphone import Block
from edge_spkr.lock.config import LockConfig
from edge_spkr.lock.controller import Controller
from edge_spkr.lock.door import Door
from edge_spkr.lock.entrance import Entrance
from edge_spkr.lock.reports import Reports
from edge_spkr.verifier import Verifier

RATE = 16000
BLOCK = round(RATE * BLOCK_SECONDS)


class Doorway:
    """It plays the microphone, the loudspeaker and the relay."""

    def __init__(self, verifier: Verifier, config: LockConfig, reports: Reports | None = None) -> None:
        self.now = self.answered_at = 0.0
        self.answer: Callable[[str], np.ndarray | None] = lambda digits: None  # what is said when the lock asks
        self.told: deque[str] = deque(maxlen=100)
        self.unlocked: list[tuple[str, float]] = []
        self._coming: deque[np.ndarray | Exception] = deque()
        self.surround(np.random.default_rng(0).normal(0, 1e-4, 97 * BLOCK))
        self.clock, self.door = Clock.private(lambda: self.now), Door(self, config.open_seconds)
        config, reports = replace(config, store=verifier.store.folder), reports or Reports()
        self.entrance = Entrance(config, self.door, reports, self.clock)
        self.controller = Controller(
            config, verifier, self, self.door, self, self.entrance, reports, clock=self.clock, sleep=self.wait
        )

    def surround(self, sound: np.ndarray) -> None:
        """It goes on behind everything, in a loop."""
        self._background = sound[: len(sound) // BLOCK * BLOCK].reshape(-1, BLOCK)

    def play(self, sound: np.ndarray | Exception) -> None:
        """Float samples, or a fault for the microphone to raise."""
        if isinstance(sound, Exception):
            self._coming.append(sound)
        else:
            self._coming.extend(np.pad(sound, (0, -len(sound) % BLOCK)).reshape(-1, BLOCK))

    def run(self) -> None:
        """Until all that was played has been heard."""
        self.controller.step()
        while self._coming:
            self.controller.step()
        self.door.shut()

    def wait(self, seconds: float) -> None:
        self.now += seconds

    def read(self, hurry: bool = True) -> Block:
        self.now += BLOCK_SECONDS
        sound = self._coming.popleft() if self._coming else 0.0
        if isinstance(sound, Exception):
            raise sound
        heard = np.clip(sound + self._background[round(self.now / BLOCK_SECONDS) % len(self._background)], -1, 0.9999)
        return Block((heard * 2**31).astype(np.int32)[:, None], RATE, float("inf"))

    def discard(self) -> None:
        self._coming.clear()

    def tell(self, text: str, aloud: bool = True) -> float:
        self.told.append(text)
        return 0.0

    def ask(self, text: str, aloud: bool = True) -> float:
        self.told.append(text)
        if (said := self.answer("".join(filter(str.isdigit, text.splitlines()[-1])))) is not None:
            self.play(np.pad(said, (RATE // 2, 0)))
            self.answered_at = self.now + 0.5
        return 0.0

    def unlock(self, name: str) -> None:
        self.unlocked.append((name, self.now))

    def lock(self) -> None:
        return
