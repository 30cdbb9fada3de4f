"""What `doctor --config` tries: the loudspeaker, the door, the keypad and the broker."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..errors import EdgeSpkrError
from . import keypad, local, mqtt
from .config import LockConfig
from .voice import Voice


class Check(NamedTuple):
    part: str
    finding: str
    is_fault: bool = False


def _speaker(config: LockConfig) -> str:
    if not config.prompt.speak:
        return "off"
    say, voice = config.prompt.in_words, Voice(config.prompt, prints=False)
    voice.check()
    voice.ask(say("sound_check"))
    english = f"; {len(say.untranslated)} sentences are still in English: see lock --sentences"
    return "spoke a sentence and a beep" + english * bool(say.untranslated)


def _door(config: LockConfig, config_path: Path) -> str:
    local.open_door(config, config_path)
    return f"unlocked for {config.open_seconds:g} s"


def _keypad(device: Path, config_path: Path) -> str:
    if local.is_running(config_path):
        return "held by the running lock, which logs any fault"
    try:
        with keypad.opened(device):
            return "opened"
    except OSError as error:
        raise EdgeSpkrError(keypad.explained(device, error)) from None


def _tried(part: str, attempt: Callable[..., str], *arguments: object) -> Check:
    try:
        return Check(part, attempt(*arguments))
    except EdgeSpkrError as error:
        return Check(part, str(error), is_fault=True)


def try_parts(config: LockConfig, config_path: Path) -> list[Check]:
    checks = [_tried("Spoken prompt", _speaker, config)]
    if config.relay or config.command:
        checks.append(_tried("Relay" if config.relay else "Command", _door, config, config_path))
    if config.keypad:
        checks.append(_tried("Keypad", _keypad, config.keypad.device, config_path))
    if config.mqtt:
        checks.append(_tried("MQTT broker", mqtt.try_broker, config.mqtt))
    return checks
