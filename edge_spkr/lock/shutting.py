"""Locking on the way out. The stop step locks what the service was started with, whatever has become of the config."""

from __future__ import annotations

import hashlib
import json
import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from platformdirs import user_state_path

from ..errors import UsageError
from ..settings import from_table, read_toml
from .actuators import DoorFault, actuator_for
from .config import Wiring
from .door import Door

_NOTE = "wiring-{}.json"
_SIGNALS = signal.SIGTERM, signal.SIGHUP, signal.SIGINT


def _stop(_number: int, _frame: object) -> None:
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # a second signal must not cut the locking short
    raise SystemExit(0)


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """So that whatever would lock the door on the way out gets to run."""
    before = {number: signal.signal(number, _stop) for number in _SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def state_file(config_path: Path, pattern: str) -> Path:
    """One for each config, in the user's state folder."""
    name = hashlib.sha256(bytes(config_path.resolve())).hexdigest()[:16]
    return user_state_path("edge-spkr", appauthor=False) / pattern.format(name)


def remember(config_path: Path, wiring: Wiring) -> None:
    note = state_file(config_path, _NOTE)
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
        table = json.loads(state_file(config_path, _NOTE).read_text(encoding="utf-8"))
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
