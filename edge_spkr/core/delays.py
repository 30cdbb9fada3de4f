"""The core's arithmetic of delays after failures."""

from __future__ import annotations

from typing import Any, NamedTuple

from ._native import ffi, lib

_MOST = 2**32 - 1


def _milliseconds(seconds: float) -> int:
    return min(max(round(seconds * 1000), 0), _MOST)


class Delays(NamedTuple):
    failures: int = 0
    seconds_left: float = 0.0

    def _after(self, change: Any, *arguments: int) -> Delays:
        state = ffi.new("spkr_lockout *", (min(self.failures, _MOST), _milliseconds(self.seconds_left)))
        change(state, *arguments)
        return Delays(state.failures, state.wait_ms / 1000)

    def counted(self, longest_seconds: float) -> Delays:
        return self._after(lib.spkr_lockout_count, _milliseconds(longest_seconds))

    def served(self, seconds: float) -> Delays:
        return self._after(lib.spkr_lockout_serve, _milliseconds(seconds))

    def refunded(self) -> Delays:
        return self._after(lib.spkr_lockout_refund)
