"""Wires the lock to its hardware, to signals and to systemd, and runs it."""

from __future__ import annotations

import logging
import os
import signal
import socket
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from ..attempt import checked_far
from ..errors import EdgeSpkrError, UsageError
from ..live.microphone import Microphone
from ..verifier import Verifier
from . import shutting
from .actuators import Command, DoorFault, actuator_for
from .config import LockConfig, Wiring
from .controller import Controller
from .door import Door
from .pins import gpio
from .voice import Voice

log = logging.getLogger(__name__)


class Watchdog:
    """systemd's notification protocol: a datagram to the socket that it names."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address, self._sent_at = "\0" + address[1:] if address.startswith("@") else address, 0.0

    def notify(self, message: str) -> None:
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
                sender.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)

    def alive(self) -> None:
        if time.monotonic() - self._sent_at > 2:
            self._sent_at = time.monotonic()
            self.notify("WATCHDOG=1")


def _press_on_enter(pressed: threading.Event) -> None:
    while os.read(sys.stdin.fileno(), 1024):
        pressed.set()


def _stop(_number: int, _frame: object) -> None:
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)  # a second signal must not cut the locking short
    raise SystemExit(0)


def run(config: LockConfig, config_path: Path, dry_run: bool) -> None:
    if not (config.relay or config.command or config.mqtt or dry_run):
        raise UsageError("nothing would happen on an accept: add [relay], [command] or [mqtt], or use --dry-run")
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, _stop)

    def announce(is_open: bool) -> None:
        log.info("%s%s", "unlocked" if is_open else "locked", " (dry run)" * dry_run)

    with ExitStack() as stack:
        actuator = actuator_for(Wiring() if dry_run else config.wiring)
        if isinstance(actuator, Command):
            actuator.check()
        if not dry_run:
            shutting.remember(config_path, config.wiring)
        door, faults = Door(actuator, config.open_seconds, announce), list[str]()
        door.on_fault = faults.append
        door.shut(always=True)
        verifier = stack.enter_context(Verifier(config.store, far=config.far))
        if not verifier.store.path.exists():
            raise UsageError(
                f"there is no store in {verifier.store.folder}; check `store` in the config, or enrol someone first"
            )
        if str(config.microphone.device).isdecimal():
            log.warning("microphone.device is a number, which can change at the next boot; give part of its name")
        crowd = len(verifier.candidates(config.mode == "challenge", config.mode))
        checked_far(verifier.scoring(), [config.mode], max(crowd, 1))
        microphone = stack.enter_context(Microphone(config.microphone.device, config.microphone.channel))
        watchdog = Watchdog()
        options: dict[str, Any] = {}
        if config.mqtt and not dry_run:
            from .mqtt import Publisher

            publisher = Publisher(config.mqtt)
            stack.callback(publisher.close)
            options["publish"] = publisher.publish
        voice = Voice(config.prompt)
        controller = Controller(config, verifier, microphone, door, voice, alive=watchdog.alive, **options)
        try:
            if faults:
                raise DoorFault(faults[0])
            voice.check()
        except EdgeSpkrError as error:
            controller.note_fault(str(error))
            raise
        if config.button and dry_run:
            print("Press Enter in place of the button.", flush=True)
            threading.Thread(target=_press_on_enter, args=[controller.pressed], daemon=True).start()
        elif config.button:
            with gpio("button.pin") as gpiozero:
                button = stack.enter_context(gpiozero.Button(config.button.pin, bounce_time=0.05))
                button.when_pressed = controller.pressed.set
        stack.callback(door.shut)  # added last, so that it is done first
        controller.report_profiles()
        watchdog.notify("READY=1")
        log.info(
            "locked, and waiting for %s in %s mode", "speech" if config.starts_on_speech else "the button", config.mode
        )
        while True:
            controller.step()
