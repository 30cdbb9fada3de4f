"""Wires the lock to its hardware, to signals and to systemd, and runs it."""

from __future__ import annotations

import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from typing import Any

from ..attempt import checked_far
from ..errors import MicrophoneError, UsageError
from ..live.microphone import Microphone
from ..verifier import Verifier
from .actuators import Door, actuator_for, gpio
from .config import LockConfig, PromptConfig
from .controller import Controller

SPEAK_SECONDS = 10
log = logging.getLogger(__name__)


class ScreenAndVoice:
    def __init__(self, config: PromptConfig) -> None:
        if config.speak and not shutil.which("espeak-ng"):
            raise UsageError(
                "prompt.speak needs espeak-ng: sudo apt install espeak-ng, or set speak = false under [prompt]"
            )
        self._config = config

    def tell(self, text: str, aloud: bool = True) -> float:
        print(text, flush=True)
        if not (aloud and self._config.speak):
            return 0.0
        command = ["espeak-ng", "-v", self._config.voice, "-g", "4", "--stdin"]
        try:
            spoken = subprocess.run(command, input=text.encode(), capture_output=True, timeout=SPEAK_SECONDS)
        except subprocess.TimeoutExpired:
            raise MicrophoneError("the sound output is frozen") from None
        if spoken.returncode:
            log.warning("espeak-ng failed: %s", spoken.stderr.decode(errors="replace").strip())
        return self._config.echo_seconds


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


def run(config: LockConfig, dry_run: bool) -> None:
    if not (config.relay or config.command or config.mqtt or dry_run):
        raise UsageError("nothing would happen on an accept: add [relay], [command] or [mqtt], or use --dry-run")
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, _stop)

    def announce(is_open: bool) -> None:
        log.info("%s%s", "unlocked" if is_open else "locked", " (dry run)" * dry_run)

    with ExitStack() as stack:
        door = Door(actuator_for(config, dry_run), config.open_seconds, announce)
        verifier = stack.enter_context(Verifier(config.store, far=config.far))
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
        controller = Controller(
            config, verifier, microphone, door, ScreenAndVoice(config.prompt), alive=watchdog.alive, **options
        )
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
