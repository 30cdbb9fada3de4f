"""Output that never waits for its reader."""

from __future__ import annotations

import os
import select
import threading
from contextlib import suppress


class Lines:
    """A stream on a file descriptor. What finds it full or closed is dropped."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._turn = descriptor, threading.Lock()

    def write(self, text: str) -> None:
        data = text.encode(errors="backslashreplace")
        with self._turn, suppress(OSError):
            while data and select.select([], [self._descriptor], [], 0)[1]:
                data = data[os.write(self._descriptor, data[: select.PIPE_BUF]) :]  # a writable pipe takes this much
