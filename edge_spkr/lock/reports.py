"""What the lock tells other programs."""

from __future__ import annotations

from typing import Literal

from ..store.audit import Entry

State = Literal["open", "locked_out", "microphone_fault"]


class Reports:
    """These tell nobody. Each method returns at once, and any thread may call it."""

    def attempt(self, entry: Entry) -> None:
        """A try, a fault or a lockout."""

    def visit(self, entry: Entry) -> None:
        """How a visit ended, or that the door was opened another way."""

    def bell(self) -> None:
        """Someone has pressed the button."""

    def state(self, state: State, holds: bool) -> None:
        """It may be as it was."""
