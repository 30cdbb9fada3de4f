"""The lock's one configuration file. docs/lock.md describes each key."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Literal

from ..core.delays import LockoutPolicy
from ..errors import UsageError, require_within
from ..store.profiles import checked_name
from ..terms import Mode
from .sentences import Sentences, check_sentences

GATE = "lock"  # in the log, and among the lockouts
SHORTEST_SECRET = 16


@dataclass(frozen=True)
class MicrophoneConfig:
    device: str | int | None = None
    channel: int | None = None

    def __post_init__(self) -> None:
        require_within("microphone.channel", self.channel or 0, 0, 15)


@dataclass(frozen=True)
class ButtonConfig:
    pin: int  # wired to ground


@dataclass(frozen=True)
class KeypadConfig:
    device: Path


@dataclass(frozen=True)
class AdminConfig:
    host: str = "127.0.0.1"
    port: int = 8080


@dataclass(frozen=True)
class RelayConfig:
    pin: int
    active_high: bool  # no default: the wrong guess would hold the door open


@dataclass(frozen=True)
class CommandConfig:
    unlock: list[str]
    lock: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.unlock:
            raise UsageError("command.unlock must name a program")


@dataclass(frozen=True)
class PromptConfig:
    speak: bool = True
    voice: str = "en"
    device: str | None = None
    echo_seconds: float = 0.3
    beep: bool = True
    sentences: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_within("prompt.echo_seconds", self.echo_seconds, 0.1, 5)
        check_sentences(self.sentences)

    @cached_property
    def in_words(self) -> Sentences:
        return Sentences(self.voice, self.sentences)


@dataclass(frozen=True)
class MqttConfig:
    host: str
    port: int | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: bool = False
    ca_file: Path | None = None
    device_id: str = "door"
    discovery_prefix: str = "homeassistant"
    secret: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        require_within("mqtt.port", 1 if self.port is None else self.port, 1, 65535)
        if not self.host.strip():
            raise UsageError("mqtt.host is empty")
        for key, pattern in (("device_id", r"[\w-]+"), ("discovery_prefix", r"[\w-]+(/[\w-]+)*")):
            if not re.fullmatch(pattern, getattr(self, key), re.ASCII):
                raise UsageError(f"mqtt.{key} may hold only letters, digits, _ and -")
        if self.port == 8883 and not self.tls:
            raise UsageError(
                "mqtt.port 8883 is for TLS, and the password would be sent in the clear; set mqtt.tls = true"
            )
        if self.ca_file and not self.tls:
            raise UsageError("mqtt.ca_file needs mqtt.tls = true")
        if self.password is not None and self.username is None:
            raise UsageError("mqtt.password needs mqtt.username")
        if self.secret is not None and len(self.secret) < SHORTEST_SECRET:
            raise UsageError(f"mqtt.secret needs at least {SHORTEST_SECRET} characters")

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.tls else 1883)


@dataclass(frozen=True)
class Wiring:
    """All that it takes to lock the door."""

    relay: RelayConfig | None = None
    command: CommandConfig | None = None


@dataclass(frozen=True)
class LockConfig:
    store: Path | None = None
    mode: Mode = "challenge"
    start: Literal["button", "speech"] | None = None
    far: float | None = None
    open_seconds: float = 3.0
    learn: bool = True
    microphone: MicrophoneConfig = field(default_factory=MicrophoneConfig)
    prompt: PromptConfig = field(default_factory=PromptConfig)
    lockout: LockoutPolicy = field(default_factory=LockoutPolicy)
    button: ButtonConfig | None = None
    buttons: dict[str, int] = field(default_factory=dict)  # each person's pin
    inside_button: ButtonConfig | None = None
    keypad: KeypadConfig | None = None
    admin: AdminConfig | None = None
    relay: RelayConfig | None = None
    command: CommandConfig | None = None
    mqtt: MqttConfig | None = None

    def __post_init__(self) -> None:
        require_within("open_seconds", self.open_seconds, 0.1, 30)
        require_within("far", 0.001 if self.far is None else self.far, 1e-8, 0.1)
        if self.relay and self.command:
            raise UsageError("give either [relay] or [command], not both")
        if self.start == "button" and not self.can_be_called:
            raise UsageError('start = "button" needs button.pin, [buttons] or keypad.device')
        self._check_pins()
        if self.mode == "free" and self.starts_on_speech and (self.relay or self.command):
            raise UsageError(
                'mode = "free" with start = "speech" would unlock whenever an owner talks nearby; use a button'
            )

    def _check_pins(self) -> None:
        parts = {"button": self.button, "inside_button": self.inside_button, "relay": self.relay}
        pins = {f"{key}.pin": part.pin for key, part in parts.items() if part}
        pins |= {f"buttons.{checked_name(name)}": pin for name, pin in self.buttons.items()}
        for (first, pin), (second, other_pin) in combinations(pins.items(), 2):
            if pin == other_pin:
                raise UsageError(f"{first} and {second} are the same pin")

    @property
    def can_be_called(self) -> bool:
        return bool(self.button or self.buttons or self.keypad)

    @property
    def wiring(self) -> Wiring:
        return Wiring(self.relay, self.command)

    @property
    def starts_on_speech(self) -> bool:
        return self.start == "speech" or not self.can_be_called
