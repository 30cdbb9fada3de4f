"""The lock as Home Assistant sees it: the bell, visits, and its states. None of its entities takes a command."""

from __future__ import annotations

import time
from collections.abc import Callable

from ..store.audit import Entry
from .config import MqttConfig
from .mqtt import Entity, Publisher
from .reports import Reports, State

_STATES: dict[State, tuple[str, str]] = {
    "open": ("Door", "lock"),
    "locked_out": ("Locked out", "problem"),
    "microphone_fault": ("Microphone fault", "problem"),
}
_ENTITIES = (
    Entity("event", "bell", {"name": "Bell", "device_class": "doorbell", "event_types": ["ring"]}),
    Entity("event", "visit", {"name": "Visit", "event_types": ["opened", "refused", "unanswered"]}),
    *(
        Entity("binary_sensor", state, {"name": name, "device_class": kind}, follows_connection=True)
        for state, (name, kind) in _STATES.items()
    ),
)


class HomeAssistant(Reports):
    def __init__(self, config: MqttConfig, is_enrolled: Callable[[str], bool]) -> None:
        self.publisher = Publisher(config, is_enrolled=is_enrolled, entities=_ENTITIES)
        for state in _STATES:
            self.state(state, False)

    def attempt(self, entry: Entry) -> None:
        if entry.verdict != "opened":  # which is no try
            self.publisher.publish(entry)

    def visit(self, entry: Entry) -> None:
        has_opened = entry.verdict in ("accept", "opened")
        outcome = "opened" if has_opened else "refused"
        event = {
            "event_type": "unanswered" if entry.reason == "no_speech" else outcome,
            "name": entry.name if has_opened else None,
            "likely": entry.likely,
            "reason": entry.reason,
            "at": entry.at,
        }
        self.publisher.send("visit", event)

    def bell(self) -> None:
        self.publisher.send("bell", {"event_type": "ring", "at": time.time()})

    def state(self, state: State, holds: bool) -> None:
        self.publisher.retain(state, "ON" if holds else "OFF")
