"""An enrolment that waits in the store for the next press at the door."""

from __future__ import annotations

import json
from typing import Any

from ..clock import Clock, boot_clock
from ..enrolment import Enrolment
from ..errors import UsageError
from ..store import settings
from ..store.database import Store
from ..store.profiles import checked_name
from ..verifier import Verifier
from ..wording import duration
from .config import LockConfig

ARMED_SECONDS = 300
_KEY = "armed_enrolment"


def arm(verifier: Verifier, config: LockConfig, plan: dict[str, Any], clock: Clock | None = None) -> str:
    """The plan is the arguments of `Verifier.enrolment`. Returns what the person must do."""
    if plan.get("mode") not in (None, config.mode):
        raise UsageError(f"this lock opens only for {config.mode} mode")
    plan, clock = {**plan, "mode": config.mode}, clock or boot_clock()
    plan["name"] = verifier.enrolment(**plan).name  # a mistake is told now, and not at the door
    if config.buttons and not (config.button or config.keypad or plan["name"] in map(checked_name, config.buttons)):
        raise UsageError(f"{plan['name']!r} has no pin under [buttons], and there is no other way to call")
    settings.write(verifier.store, _KEY, json.dumps({"plan": plan, "epoch": clock.epoch, "at": clock.read()}))
    return instructions(verifier.store, config, clock) or ""


def _armed(store: Store, clock: Clock) -> tuple[dict[str, Any], float] | None:
    """With the seconds that are left. A reboot ends it."""
    stored = json.loads(settings.read(store, _KEY) or "null")
    if stored and stored["epoch"] == clock.epoch and (left := stored["at"] + ARMED_SECONDS - clock.read()) > 0:
        return stored["plan"], left
    return None


def instructions(store: Store, config: LockConfig, clock: Clock | None = None) -> str | None:
    if not (armed := _armed(store, clock or boot_clock())):
        return None
    starts = {"the button": config.button, "Enter on the keypad": config.keypad, "their button": config.buttons}
    start = next((f"press {what}" for what, part in starts.items() if part), "speak")
    return f"To enrol, {armed[0]['name']} should {start} at the door within {duration(armed[1])}."


def disarm(store: Store) -> None:
    settings.remove(store, _KEY)


def take(verifier: Verifier, caller: str | None, clock: Clock | None) -> Enrolment | None:
    """It is good once. Someone who says that they are another person has a visit as usual."""
    armed = _armed(verifier.store, clock or boot_clock())
    if not armed or caller not in (None, armed[0]["name"]):
        return None
    disarm(verifier.store)
    return verifier.enrolment(**armed[0])
