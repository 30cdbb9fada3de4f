"""The service's stop step. It locks what the service was started with, whatever has become of the config since."""

from __future__ import annotations

import hashlib
import json
import logging
from dataclasses import asdict
from pathlib import Path

from platformdirs import user_state_path

from ..errors import UsageError
from ..settings import from_table, read_toml
from .actuators import DoorFault, actuator_for
from .config import Wiring
from .door import Door


def _note_of(config_path: Path) -> Path:
    name = hashlib.sha256(bytes(config_path.resolve())).hexdigest()[:16]
    return user_state_path("edge-spkr", appauthor=False) / f"wiring-{name}.json"


def remember(config_path: Path, wiring: Wiring) -> None:
    note = _note_of(config_path)
    try:
        note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        note.touch(mode=0o600)
        note.write_text(json.dumps({key: table for key, table in asdict(wiring).items() if table}), encoding="utf-8")
    except OSError as error:
        logging.getLogger(__name__).warning(
            "cannot save %s, so --shut will need a sound config: %s", note, error.strerror
        )


def _wiring(config_path: Path) -> Wiring:
    try:
        table = json.loads(_note_of(config_path).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        table = read_toml(config_path)
        if not (table.keys() & {"relay", "command", "mqtt"}):
            raise UsageError(f"{config_path} has no [relay] or [command] to lock") from None
    return from_table(Wiring, {key: table[key] for key in ("relay", "command") if key in table}, config_path.parent)


def shut(config_path: Path) -> None:
    faults: list[str] = []
    door = Door(actuator_for(_wiring(config_path)), 0)
    door.on_fault = faults.append
    door.shut(always=True)
    if faults:
        raise DoorFault(faults[0])
