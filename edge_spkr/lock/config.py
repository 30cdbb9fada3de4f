"""The lock's one configuration file. docs/lock.md describes each key."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ..core.delays import LockoutPolicy
from ..errors import UsageError, require_within
from ..terms import Mode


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

    def __post_init__(self) -> None:
        require_within("prompt.echo_seconds", self.echo_seconds, 0.1, 5)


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
    microphone: MicrophoneConfig = field(default_factory=MicrophoneConfig)
    prompt: PromptConfig = field(default_factory=PromptConfig)
    lockout: LockoutPolicy = field(default_factory=LockoutPolicy)
    button: ButtonConfig | None = None
    relay: RelayConfig | None = None
    command: CommandConfig | None = None
    mqtt: MqttConfig | None = None

    def __post_init__(self) -> None:
        require_within("open_seconds", self.open_seconds, 0.1, 30)
        require_within("far", 0.001 if self.far is None else self.far, 1e-8, 0.1)
        if self.relay and self.command:
            raise UsageError("give either [relay] or [command], not both")
        if self.start == "button" and not self.button:
            raise UsageError('start = "button" needs button.pin')
        if self.button and self.relay and self.button.pin == self.relay.pin:
            raise UsageError("button.pin and relay.pin are the same pin")
        if self.mode == "free" and self.starts_on_speech and (self.relay or self.command):
            raise UsageError(
                'mode = "free" with start = "speech" would unlock whenever an owner talks nearby; use a button'
            )

    @property
    def wiring(self) -> Wiring:
        return Wiring(self.relay, self.command)

    @property
    def starts_on_speech(self) -> bool:
        return self.start == "speech" or self.button is None
