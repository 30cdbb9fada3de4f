"""The core's arithmetic of delays after failures."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from ..errors import require_within
from ._native import ffi, lib

_MOST, _DAY_SECONDS = 2**32 - 1, 86400
LIKELY_SCORE = lib.SPKR_LIKELY_Q12 / 4096  # a refused try above this sounded like the owner


def _milliseconds(seconds: float) -> int:
    return min(max(round(seconds * 1000), 0), _MOST)


@dataclass(frozen=True)
class LockoutPolicy:
    """The limits of a `Lockout`.

    Args:
        free_failures: This failure brings the first delay.
        first_delay_seconds: It doubles with each further failure.
        guesses_a_day: The rate at which failures stop adding to the delays, which grow until a guesser gets no more.
        guesses_a_month: The most that a guesser gets in 30 days. A third may come at once, and the rest evenly.
    """

    free_failures: int = lib.SPKR_FREE_FAILURES
    first_delay_seconds: float = lib.SPKR_FIRST_DELAY_MS / 1000
    guesses_a_day: float = _DAY_SECONDS * 1000 / lib.SPKR_FADE_MS
    guesses_a_month: int = lib.SPKR_GUESSES_A_MONTH

    def __post_init__(self) -> None:
        require_within("lockout.free_failures", self.free_failures, 1, 100)
        require_within("lockout.first_delay_seconds", self.first_delay_seconds, 1, _DAY_SECONDS)
        require_within("lockout.guesses_a_day", self.guesses_a_day, 1, _DAY_SECONDS)
        require_within("lockout.guesses_a_month", self.guesses_a_month, 3, 1_000_000)


def _for_core(policy: LockoutPolicy) -> Any:
    lengths = policy.first_delay_seconds, _DAY_SECONDS / policy.guesses_a_day
    fields = policy.free_failures, *map(_milliseconds, lengths), policy.guesses_a_month
    return ffi.new("spkr_lockout_policy *", fields)


class Delays(NamedTuple):
    """A spkr_lockout, in seconds."""

    failures: int = 0
    seconds_left: float = 0.0
    seconds_faded: float = 0.0
    seconds_for_prompts: float = 0.0
    guesses: int = 0
    seconds_regained: float = 0.0
    own_voice: int = 0
    own_failures: int = 0
    seconds_own: float = 0.0

    def _state(self) -> Any:
        fields = [
            _milliseconds(value) if field.startswith("seconds") else min(value, _MOST)
            for field, value in self._asdict().items()
        ]
        return ffi.new("spkr_lockout *", fields)

    def _after(self, change: Any, *arguments: Any) -> Delays:
        change(state := self._state(), *arguments)
        return Delays(
            state.failures,
            state.wait_ms / 1000,
            state.faded_ms / 1000,
            state.prompts_ms / 1000,
            state.guesses,
            state.regained_ms / 1000,
            state.own_voice,
            state.own_failures,
            state.own_ms / 1000,
        )

    def counted(self, policy: LockoutPolicy) -> Delays:
        return self._after(lib.spkr_lockout_count, _for_core(policy))

    def served(self, policy: LockoutPolicy, seconds: float) -> Delays:
        return self._after(lib.spkr_lockout_serve, _for_core(policy), _milliseconds(seconds))

    def refunded(self, prompts: int) -> Delays:
        return self._after(lib.spkr_lockout_refund, prompts)

    def refused(self, policy: LockoutPolicy, voice: int) -> Delays:
        return self._after(lib.spkr_lockout_refused, _for_core(policy), voice)

    def opened(self, policy: LockoutPolicy, voice: int) -> Delays:
        return self._after(lib.spkr_lockout_opened, _for_core(policy), voice)

    def forgiven(self, policy: LockoutPolicy, voice: int) -> Delays:
        return self._after(lib.spkr_lockout_forgive, _for_core(policy), voice)

    def is_besieged(self, policy: LockoutPolicy) -> bool:
        return bool(lib.spkr_lockout_is_besieged(self._state(), _for_core(policy)))
