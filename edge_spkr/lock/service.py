"""Wires the lock to its hardware, to signals and to systemd, and runs it."""

from __future__ import annotations

import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from ..attempt import checked_far
from ..errors import EdgeSpkrError, UsageError
from ..live.microphone import Microphone
from ..store import profiles
from ..store.database import Store
from ..verifier import Verifier
from . import keypad, local, shutting, site
from .actuators import Command, DoorFault, actuator_for
from .config import LockConfig, Wiring
from .controller import Controller, StuckOpen
from .door import Door
from .entrance import Entrance
from .home_assistant import HomeAssistant
from .pins import gpio
from .reports import Reports
from .voice import Voice

RETRY_SECONDS = 5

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


def _read_typed_lines(on_line: Callable[[str], None]) -> None:
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as typed:
        for line in typed:
            on_line(line.decode(errors="replace"))


def _reports(config: LockConfig, stack: ExitStack) -> Reports:
    if not config.mqtt:
        return Reports()
    store = stack.enter_context(closing(Store(config.store)))
    reports = HomeAssistant(config.mqtt, lambda name: bool(profiles.modes_of(store, name)))
    stack.callback(reports.publisher.close)
    return reports


def watch_inputs(config: LockConfig, entrance: Entrance, stack: ExitStack) -> None:
    buttons: list[tuple[str, int, Callable[[], object]]] = [
        (f"buttons.{name}", pin, partial(entrance.calls.press, profiles.checked_name(name)))
        for name, pin in config.buttons.items()
    ]
    if config.button:
        buttons.append(("button.pin", config.button.pin, entrance.ring))
    if config.inside_button:
        buttons.append(("inside_button.pin", config.inside_button.pin, partial(entrance.open, "inside_button")))
    for key, pin, action in buttons:
        with gpio(key) as gpiozero:
            button = stack.enter_context(gpiozero.Button(pin, bounce_time=0.05))
            button.when_pressed = lambda _button, action=action: action()
    if config.keypad:
        arguments = config.keypad.device, entrance.typed, entrance.note_fault
        threading.Thread(target=keypad.watch, args=arguments, daemon=True).start()


def _listen(config: LockConfig, door: Door, entrance: Entrance, reports: Reports, watchdog: Watchdog) -> None:
    """The part of the lock that needs the store, the model and sound. It ends only with an error."""
    with ExitStack() as stack:
        verifier = stack.enter_context(Verifier(config.store, far=config.far))
        if config.store and not verifier.store.path.exists():
            raise UsageError(
                f"there is no store in {verifier.store.folder}; check `store` in the config, or enrol someone first"
            )
        checked_far(verifier.scoring(), [config.mode])
        microphone = stack.enter_context(Microphone(config.microphone.device, config.microphone.channel))
        voice = Voice(config.prompt)
        voice.check()
        controller = Controller(config, verifier, microphone, door, voice, entrance, reports, alive=watchdog.alive)
        controller.report_profiles()
        if config.admin:
            pages_own = stack.enter_context(Verifier(config.store))  # so that its queries hold up no verdict
            address = stack.enter_context(site.serving(site.LockSite(config, pages_own), config.admin))
            log.info("the admin page is at %s", address)
        watchdog.notify("READY=1")
        log.info(
            "locked, and waiting for %s in %s mode", "speech" if config.starts_on_speech else "the button", config.mode
        )
        while True:
            controller.step()


def _keep_listening(config: LockConfig, door: Door, entrance: Entrance, reports: Reports) -> None:
    """A lock with another way in stays up whatever becomes of voice entry."""
    watchdog, fault = Watchdog(), ""
    while not door.stuck_open:
        try:
            _listen(config, door, entrance, reports, watchdog)
        except StuckOpen:
            raise
        except EdgeSpkrError as error:
            if str(error) != fault:
                entrance.note_fault(fault := str(error))
            if not (config.inside_button or config.keypad):
                raise
        watchdog.notify("READY=1\nWATCHDOG=1")
        time.sleep(RETRY_SECONDS)
    raise StuckOpen("the door could not be locked")


def _warn_of_settings(config: LockConfig) -> None:
    if str(config.microphone.device).isdecimal():
        log.warning("microphone.device is a number, which can change at the next boot; give part of its name")
    if config.prompt.speak and (keys := config.prompt.in_words.untranslated):
        log.warning("the voice will read these in English, unless [prompt.sentences] has them: %s", ", ".join(keys))


def run(config: LockConfig, config_path: Path, dry_run: bool) -> None:
    if not (config.relay or config.command or config.mqtt or dry_run):
        raise UsageError("nothing would happen on an accept: add [relay], [command] or [mqtt], or use --dry-run")
    if not dry_run and local.is_running(config_path):
        raise UsageError(f"a lock is already running with {config_path}")
    _warn_of_settings(config)

    def announce(is_open: bool) -> None:
        log.info("%s%s", "unlocked" if is_open else "locked", " (dry run)" * dry_run)
        reports.state("open", is_open)

    with shutting.stopping_on_signals(), ExitStack() as stack:
        actuator = actuator_for(Wiring() if dry_run else config.wiring, config.open_seconds)
        if isinstance(actuator, Command):
            actuator.check()
        if not dry_run:
            shutting.remember(config_path, config.wiring)
        reports = Reports() if dry_run else _reports(config, stack)
        door = Door(actuator, config.open_seconds, announce)
        entrance = Entrance(config, door, reports)
        stack.callback(entrance.store.close)
        door.shut(always=True)
        if door.stuck_open:
            raise DoorFault("the door could not be locked")
        stack.callback(door.retire)
        if not dry_run:
            watch_inputs(config, entrance, stack)
            stack.enter_context(local.answering(config_path, entrance))
        elif config.can_be_called:
            print("Press Enter in place of the button, or type as on the keypad.", flush=True)
            threading.Thread(target=_read_typed_lines, args=[entrance.typed], daemon=True).start()
        _keep_listening(config, door, entrance, reports)
