"""The door, and the timer that locks it again whatever else is going on."""

from __future__ import annotations

import threading
from collections.abc import Callable

from .actuators import Actuator, DoorFault

LOCK_TRIES = 3


class Door:
    """`on_change` and `on_fault` may be called on the timer's thread."""

    def __init__(
        self, actuator: Actuator, open_seconds: float, on_change: Callable[[bool], None] = lambda is_open: None
    ) -> None:
        self._actuator, self._open_seconds, self._on_change = actuator, open_seconds, on_change
        self.on_fault: Callable[[str], None] = lambda text: None
        self._moving = threading.Lock()
        self._timer: threading.Timer | None = None
        self.is_open = False
        self.stuck_open = False
        self._is_retired = False

    def retire(self) -> None:
        """Locks it for good: another thread must not open it while the program ends."""
        self._is_retired = True
        self.shut()

    def pulse(self, name: str) -> bool:
        """Returns whether it unlocked."""
        try:
            with self._moving:
                if self._is_retired:
                    return False
                if self._timer:
                    self._timer.cancel()
                self.is_open = True
                self._actuator.unlock(name)
                self._timer = threading.Timer(self._open_seconds, self.shut)
                self._timer.start()
                self._on_change(True)
            return True
        except Exception as error:
            self.shut()  # it may have got part of the way
            self.on_fault(_explained("unlock", error))
            return False

    def shut(self, always: bool = False) -> None:
        with self._moving:
            if self._timer:
                self._timer.cancel()
            if not (self.is_open or always):
                return
            for _ in range(LOCK_TRIES):
                try:
                    self._actuator.lock()
                    fault, is_locked = None, True
                    break
                except Exception as error:
                    fault, is_locked = _explained("lock", error), False
            if is_locked and self.is_open:
                self._on_change(False)
            self.is_open = not is_locked
        if fault:
            self.on_fault(fault)
        self.stuck_open = not is_locked


def _explained(move: str, error: Exception) -> str:
    return f"the door did not {move}: {error if isinstance(error, DoorFault) else repr(error)}"
