"""Time that nobody can set, and that goes on while the device sleeps."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def uptime() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME) if hasattr(time, "CLOCK_BOOTTIME") else time.monotonic()


class Clock(NamedTuple):
    """Readings can be compared, even between programs, if their clocks have the same epoch."""

    epoch: str
    read: Callable[[], float]
    began: float = 0.0

    @classmethod
    def private(cls, read: Callable[[], float]) -> Clock:
        return cls(os.urandom(8).hex(), read, read())

    def since(self, epoch: str, reading: float) -> float:
        """A reading from another epoch was taken before this one began."""
        return max(self.read() - (reading if epoch == self.epoch else self.began), 0)


@cache
def boot_clock() -> Clock:
    return Clock(_BOOT_ID.read_text().strip(), uptime) if _BOOT_ID.exists() else Clock.private(uptime)
