"""What opens the door and locks it."""

from __future__ import annotations

import os
import shutil
import subprocess
from typing import Protocol

from ..errors import EdgeSpkrError, UsageError
from .config import CommandConfig, RelayConfig, Wiring
from .pins import gpio

LOCK_COMMAND_SECONDS = 10
UNLOCK_COMMAND_SECONDS = 10
# It leads a process group, and kills it if its input closes with no word, as it does when the lock is killed.
_GUARD = ["/bin/sh", "-c", "read word || kill -KILL 0"]


class DoorFault(EdgeSpkrError):
    """The door did not do as it was told."""


class Actuator(Protocol):
    def unlock(self, name: str) -> None: ...

    def lock(self) -> None: ...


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


def _run(key: str, command: list[str], seconds: float, group: int, environment: dict[str, str] | None = None) -> None:
    try:
        ran = subprocess.run(command, stdin=subprocess.DEVNULL, env=environment, process_group=group, timeout=seconds)
    except OSError as error:
        raise DoorFault(f"command.{key} cannot be run: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise DoorFault(f"command.{key} did not finish in {seconds:g} s") from None
    if ran.returncode:
        raise DoorFault(f"command.{key} failed with status {ran.returncode}")


class Command:
    """Runs programs with no shell. The speaker's name reaches them only in EDGE_SPKR_NAME."""

    def __init__(self, config: CommandConfig, open_seconds: float = UNLOCK_COMMAND_SECONDS) -> None:
        self._config, self._unlock_seconds = config, min(max(open_seconds, 1), UNLOCK_COMMAND_SECONDS)
        self._guard: subprocess.Popen[bytes] | None = None  # of all that the latest unlock started

    def check(self) -> None:
        for key, command in (("unlock", self._config.unlock), ("lock", self._config.lock)):
            if command and not shutil.which(command[0]):
                raise UsageError(f"command.{key}: cannot find the program {command[0]!r}")

    def _stop_unlocking(self) -> None:
        guard, self._guard = self._guard, None
        if guard:
            guard.communicate()

    def unlock(self, name: str) -> None:
        self._stop_unlocking()
        self._guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0)
        environment = {**os.environ, "EDGE_SPKR_NAME": name}
        _run("unlock", self._config.unlock, self._unlock_seconds, self._guard.pid, environment)

    def lock(self) -> None:
        self._stop_unlocking()  # nothing may finish unlocking later
        if self._config.lock:
            with subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0) as guard:
                _run("lock", self._config.lock, LOCK_COMMAND_SECONDS, guard.pid)
                guard.communicate(b"what it has started may go on\n")


class Unwired:
    """For a dry run, or a lock that only tells a home assistant."""

    def unlock(self, name: str) -> None:
        return

    def lock(self) -> None:
        return


def actuator_for(wiring: Wiring, open_seconds: float = UNLOCK_COMMAND_SECONDS) -> Actuator:
    if wiring.relay:
        return Relay(wiring.relay)
    return Command(wiring.command, open_seconds) if wiring.command else Unwired()
