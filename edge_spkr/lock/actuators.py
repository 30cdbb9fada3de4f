"""What opens the door, and the timer that shuts it again whatever else is going on."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from ..errors import UsageError, missing_extra
from .config import CommandConfig, LockConfig, RelayConfig

LOCK_COMMAND_SECONDS = 10


class Actuator(Protocol):
    def unlock(self, name: str) -> None: ...

    def lock(self) -> None: ...


@contextmanager
def gpio(key: str) -> Iterator[Any]:
    try:
        import gpiozero
    except ImportError:
        raise missing_extra("A relay or a button", "lock") from None
    try:
        yield gpiozero
    except Exception as error:  # each of gpiozero's backends raises errors of its own
        raise UsageError(f"cannot use {key}: {error}. Away from a Pi, use --dry-run") from None


class Relay:
    """gpiozero's lgpio backend drives a new output low before setting it, which would click an active-low relay.
    So such a relay rests as an input that is pulled up, and becomes an output only to unlock."""

    def __init__(self, config: RelayConfig) -> None:
        self._active_high = config.active_high
        with gpio("relay.pin") as gpiozero:
            gpiozero.Device.ensure_pin_factory()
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


class Command:
    """Runs programs with no shell. The speaker's name reaches them only in EDGE_SPKR_NAME."""

    def __init__(self, config: CommandConfig) -> None:
        for key, command in (("unlock", config.unlock), ("lock", config.lock)):
            if command and not shutil.which(command[0]):
                raise UsageError(f"command.{key}: cannot find the program {command[0]!r}")
        self._config = config
        self._unlocking: subprocess.Popen[bytes] | None = None
        self.lock()

    def unlock(self, name: str) -> None:
        environment = {**os.environ, "EDGE_SPKR_NAME": name}
        self._unlocking = subprocess.Popen(
            self._config.unlock, stdin=subprocess.DEVNULL, env=environment, start_new_session=True
        )

    def lock(self) -> None:
        if self._unlocking:
            if self._unlocking.poll() is None:  # it must not finish unlocking later
                os.killpg(self._unlocking.pid, signal.SIGKILL)
            self._unlocking.wait()
            self._unlocking = None
        if self._config.lock:
            subprocess.run(self._config.lock, stdin=subprocess.DEVNULL, timeout=LOCK_COMMAND_SECONDS, check=True)


class Unwired:
    """For a dry run, or a lock that only tells a home assistant."""

    def unlock(self, name: str) -> None:
        return

    def lock(self) -> None:
        return


def actuator_for(config: LockConfig, dry_run: bool) -> Actuator:
    if config.relay and not dry_run:
        return Relay(config.relay)
    return Command(config.command) if config.command and not dry_run else Unwired()


class Door:
    def __init__(self, actuator: Actuator, open_seconds: float, on_change: Callable[[bool], None]) -> None:
        self._actuator, self._open_seconds, self._on_change = actuator, open_seconds, on_change
        self._moving = threading.Lock()
        self._timer: threading.Timer | None = None
        self.is_open = False

    def pulse(self, name: str) -> None:
        with self._moving:
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(self._open_seconds, self.shut)
            self._timer.start()
            self.is_open = True
            self._actuator.unlock(name)
        self._on_change(True)

    def shut(self) -> None:
        """If locking fails, `is_open` stays true."""
        with self._moving:
            if self._timer:
                self._timer.cancel()
            was_open = self.is_open
            if was_open:
                self._actuator.lock()
            self.is_open = False
        if was_open:
            self._on_change(False)

    @property
    def stuck_open(self) -> bool:
        return not (self._timer and self._timer.is_alive()) and self.is_open
