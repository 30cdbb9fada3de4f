"""What the admin page needs to know of the place that serves it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

from ...store.lockout import Lockout
from ...terms import Mode
from ...verifier import Verifier


@dataclass(frozen=True)
class Plan:
    """An enrolment that the admin has asked for. The fields are `Verifier.enrolment`'s arguments."""

    name: str
    mode: Mode
    consent: str | None = None
    start: str | None = None
    until: str | None = None
    days: str | None = None
    hours: str | None = None
    overwrite: bool = False
    add: bool = False


class Site(Protocol):
    """A kiosk or a lock."""

    @property
    def kind(self) -> str:
        """`"kiosk"` or `"lock"`, which chooses the page's words."""

    @property
    def modes(self) -> tuple[Mode, ...]:
        """Those that let a person in here, the usual one first."""

    @property
    def verifier(self) -> Verifier: ...

    def lockout(self, name: str | None) -> Lockout | None:
        """Of those who give this name, or with None of those who give none. None if the site keeps no such count."""

    def enrol(self, plan: Plan) -> dict[str, Any]:
        """Begins it. Returns a screen for the page to follow, or `{"text": ...}`: what the person must do now."""

    def armed(self) -> str | None:
        """A sentence about the enrolment that is waiting for its person, if one is."""

    def disarm(self) -> None: ...
