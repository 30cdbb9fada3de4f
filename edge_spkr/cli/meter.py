"""The microphone as the terminal shows it."""

from __future__ import annotations

import sys

from ..live.levels import TOO_QUIET_DB, level_db
from ..live.microphone import Block
from .common import note

_WIDTH = 30


class Meter:
    def __init__(self) -> None:
        self._loudest = -200.0

    def __call__(self, block: Block) -> None:
        level = max(level_db(channel) for channel in block.samples.T)
        self._loudest = max(self._loudest, level)
        if sys.stderr.isatty():
            bar = "#" * round(_WIDTH * min(max(1 + level / 80, 0), 1))
            print(f"[{bar:.<{_WIDTH}}] {level:4.0f} dB\r", end="", file=sys.stderr, flush=True)

    def clear(self, failed: bool = False) -> None:
        if sys.stderr.isatty():
            print("\033[K", end="", file=sys.stderr, flush=True)
        if failed and self._loudest < TOO_QUIET_DB:
            note("That was too quiet. Raise the microphone's gain, or come closer.")

    def ask(self, text: str) -> None:
        self.clear()
        note(text)
