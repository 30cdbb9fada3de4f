"""What the buttons and the keypad, on their own threads, hand to the lock's loop."""

from __future__ import annotations

import threading
from collections import deque


class Calls:
    def __init__(self) -> None:
        self.pressed = threading.Event()
        self.name: str | None = None  # whom the caller says they are
        self.overtaken = threading.Event()  # a visit under way is no longer wanted
        self.news: deque[str] = deque(maxlen=1)  # to be said

    def press(self, name: str | None = None) -> None:
        if self.pressed.is_set() and name in (None, self.name):
            return
        self.name = name
        self.overtaken.set()
        self.pressed.set()

    def door_was_opened(self) -> None:
        self.pressed.clear()
        self.name = None
        self.overtaken.set()

    def take(self) -> str | None:
        """Presses from now until `done` belong to this call."""
        self.overtaken.clear()
        return self.name

    def done(self) -> None:
        if not self.overtaken.is_set():
            self.pressed.clear()
            self.name = None

    def is_waiting(self) -> bool:
        return self.pressed.is_set() or bool(self.news)
