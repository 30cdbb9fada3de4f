"""The core's arithmetic of delays after failures."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from ..errors import require_within
from ._native import ffi, lib

_MOST, _DAY_SECONDS = 2**32 - 1, 86400


def _milliseconds(seconds: float) -> int:
    return min(max(round(seconds * 1000), 0), _MOST)


@dataclass(frozen=True)
class LockoutPolicy:
    """The limits of a `Lockout`.

    Args:
        free_failures: This failure brings the first delay.
        first_delay_seconds: It doubles with each further failure.
        guesses_a_day: The rate at which failures are forgotten. Delays grow until a guesser gets no more than this.
    """

    free_failures: int = lib.SPKR_FREE_FAILURES
    first_delay_seconds: float = lib.SPKR_FIRST_DELAY_MS / 1000
    guesses_a_day: float = _DAY_SECONDS * 1000 / lib.SPKR_FADE_MS

    def __post_init__(self) -> None:
        require_within("lockout.free_failures", self.free_failures, 1, 100)
        require_within("lockout.first_delay_seconds", self.first_delay_seconds, 1, _DAY_SECONDS)
        require_within("lockout.guesses_a_day", self.guesses_a_day, 1, _DAY_SECONDS)


def _for_core(policy: LockoutPolicy) -> Any:
    lengths = policy.first_delay_seconds, _DAY_SECONDS / policy.guesses_a_day
    return ffi.new("spkr_lockout_policy *", (policy.free_failures, *map(_milliseconds, lengths)))


class Delays(NamedTuple):
    """A spkr_lockout, in seconds."""

    failures: int = 0
    seconds_left: float = 0.0
    seconds_faded: float = 0.0
    seconds_for_prompts: float = 0.0

    def _after(self, change: Any, *arguments: Any) -> Delays:
        state = ffi.new("spkr_lockout *", (min(self.failures, _MOST), *map(_milliseconds, self[1:])))
        change(state, *arguments)
        return Delays(state.failures, state.wait_ms / 1000, state.faded_ms / 1000, state.prompts_ms / 1000)

    def counted(self, policy: LockoutPolicy) -> Delays:
        return self._after(lib.spkr_lockout_count, _for_core(policy))

    def served(self, policy: LockoutPolicy, seconds: float) -> Delays:
        return self._after(lib.spkr_lockout_serve, _for_core(policy), _milliseconds(seconds))

    def refunded(self, prompts: int) -> Delays:
        return self._after(lib.spkr_lockout_refund, prompts)
