"""Opening the door from a shell on the device. A running lock holds the pins, so it is asked through a socket."""

from __future__ import annotations

import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ..errors import UsageError
from .actuators import DoorFault, actuator_for
from .config import LockConfig
from .door import Door
from .entrance import Entrance
from .reports import Reports
from .shutting import state_file, stopping_on_signals

ANSWER_SECONDS = 40
_OPEN, _OPENED = b"open", b"opened"


@contextmanager
def _address(config_path: Path) -> Iterator[str]:
    """It goes through the open folder, as a socket's path must be short. Only this user can enter that folder."""
    path = state_file(config_path, "lock-{}.socket")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.chmod(0o700)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def _connection(config_path: Path) -> socket.socket | None:
    client = socket.socket(socket.AF_UNIX)
    try:
        with _address(config_path) as address:
            client.connect(address)
    except OSError:
        client.close()
        return None
    client.settimeout(ANSWER_SECONDS)
    return client


def is_running(config_path: Path) -> bool:
    if client := _connection(config_path):
        client.close()
    return client is not None


def _answer(server: socket.socket, open_door: Callable[[], bool]) -> None:
    with suppress(OSError):  # once the server is shut
        while True:
            with server.accept()[0] as client, suppress(OSError):
                client.settimeout(1)
                if client.recv(len(_OPEN)) == _OPEN and open_door():
                    client.sendall(_OPENED)


@contextmanager
def answering(config_path: Path, entrance: Entrance) -> Iterator[None]:
    with socket.socket(socket.AF_UNIX) as server:
        try:
            with _address(config_path) as address:
                Path(address).unlink(missing_ok=True)
                server.bind(address)
        except OSError as error:
            entrance.note_fault(f"edge-spkr lock --open cannot reach this lock: {error}")
            yield
            return
        server.listen()
        threading.Thread(target=_answer, args=[server, lambda: entrance.open("local_command")], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown(socket.SHUT_RDWR)


def open_door(config: LockConfig, config_path: Path) -> None:
    """For `open_seconds`, whether or not the lock is running."""
    if not (config.relay or config.command):
        raise UsageError(f"{config_path} has no [relay] or [command] to open")
    if client := _connection(config_path):
        with client:
            client.sendall(_OPEN)
            if client.recv(len(_OPENED)) != _OPENED:
                raise DoorFault("the running lock could not open the door; edge-spkr log says why")
        return
    door, faults = Door(actuator_for(config.wiring, config.open_seconds), config.open_seconds), list[str]()
    entrance = Entrance(config, door, Reports())
    door.on_fault = faults.append
    with closing(entrance.store), stopping_on_signals():
        try:
            if entrance.open("local_command"):
                time.sleep(config.open_seconds)
        finally:
            door.shut(always=True)
    if faults:
        raise DoorFault(faults[0])
