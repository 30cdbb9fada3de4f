"""What opens the door and locks it."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from typing import Protocol

from ..errors import EdgeSpkrError, UsageError
from .config import CommandConfig, RelayConfig, Wiring
from .pins import gpio

LOCK_COMMAND_SECONDS = 10
QUICK_FAILURE_SECONDS = 0.5  # an unlock that is still running after this long is taken to be working


class DoorFault(EdgeSpkrError):
    """The door did not do as it was told."""


class Actuator(Protocol):
    def unlock(self, name: str) -> None: ...

    def lock(self) -> str | None:
        """Returns what went wrong with the unlocking, if that has only now come to light."""


class Relay:
    """gpiozero's lgpio backend drives a new output low before setting it, which would click an active-low relay.
    So such a relay rests as an input that is pulled up, and becomes an output only to unlock."""

    def __init__(self, config: RelayConfig) -> None:
        self._active_high = config.active_high
        with gpio("relay.pin") as gpiozero:
            self._pin = gpiozero.Device.pin_factory.pin(config.pin)
            self.lock()

    def unlock(self, name: str) -> None:
        self._pin.output_with_state(self._active_high)

    def lock(self) -> None:
        if self._active_high:
            self._pin.output_with_state(False)
            return
        if self._pin.function == "output":
            self._pin.state = True
        self._pin.input_with_pull("up")


class _Program:
    """It has a process group of its own, so that whatever it starts can be ended with it."""

    def __init__(self, key: str, command: list[str], environment: dict[str, str] | None = None) -> None:
        self._key = key
        try:
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, env=environment, start_new_session=True)
        except OSError as error:
            raise DoorFault(f"command.{key} cannot be run: {error.strerror}") from None

    def has_succeeded(self, seconds: float) -> bool:
        """False if it is still running. It is not reaped, so that its group's number cannot pass to another."""
        deadline = time.monotonic() + seconds
        while not (ended := os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG)):
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.01)
        if ended.si_status:
            raise DoorFault(f"command.{self._key} failed with status {ended.si_status}")
        return True

    def end(self, with_its_group: bool = True) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if with_its_group:
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


class Command:
    """Runs programs with no shell. The speaker's name reaches them only in EDGE_SPKR_NAME."""

    def __init__(self, config: CommandConfig) -> None:
        self._config = config
        self._unlocking: _Program | None = None

    def check(self) -> None:
        for key, command in (("unlock", self._config.unlock), ("lock", self._config.lock)):
            if command and not shutil.which(command[0]):
                raise UsageError(f"command.{key}: cannot find the program {command[0]!r}")

    def _stop_unlocking(self) -> None:
        unlocking, self._unlocking = self._unlocking, None
        if unlocking:
            try:
                unlocking.has_succeeded(0)
            finally:
                unlocking.end()  # it must not finish unlocking later

    def unlock(self, name: str) -> None:
        with suppress(DoorFault):
            self._stop_unlocking()
        self._unlocking = _Program("unlock", self._config.unlock, {**os.environ, "EDGE_SPKR_NAME": name})
        try:
            self._unlocking.has_succeeded(QUICK_FAILURE_SECONDS)
        except DoorFault:
            self._stop_unlocking()  # which raises it again

    def lock(self) -> str | None:
        late_fault = None
        try:
            self._stop_unlocking()
        except DoorFault as fault:
            late_fault = str(fault)
        if self._config.lock:
            locking, succeeded = _Program("lock", self._config.lock), False
            try:
                if not (succeeded := locking.has_succeeded(LOCK_COMMAND_SECONDS)):
                    raise DoorFault(f"command.lock did not finish in {LOCK_COMMAND_SECONDS} s")
            finally:
                locking.end(with_its_group=not succeeded)
        return late_fault


class Unwired:
    """For a dry run, or a lock that only tells a home assistant."""

    def unlock(self, name: str) -> None:
        return

    def lock(self) -> None:
        return


def actuator_for(wiring: Wiring) -> Actuator:
    return Relay(wiring.relay) if wiring.relay else Command(wiring.command) if wiring.command else Unwired()
