"""All that the lock says: printed, and spoken through espeak-ng."""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
import wave
from functools import cached_property
from html import escape

import numpy as np

from ..errors import EdgeSpkrError
from ..live.microphone import output_devices
from .config import PromptConfig

SPEAK_SECONDS = 20
BEEP_SECONDS = 0.3  # with the pause before it
_WAV_HEADER, _RATE = 44, 22050  # espeak-ng plays a file only at its own rate


class MutePrompt(EdgeSpkrError):
    """Nobody can have heard it."""


def alsa_name(wanted: str, outputs: list[str]) -> str:
    """Of the one card whose name has this in it. Anything else is taken for espeak-ng's own name of an output."""
    found = [name for name in outputs if wanted.casefold() in name.casefold()]
    cards = [card[1] for name in found if (card := re.search(r"\((hw:\d+,\d+)\)$", name))]
    if wanted in outputs and not cards:
        return wanted
    if len(cards) > 1:
        raise MutePrompt(f"prompt.device {wanted!r} could be any of: {'; '.join(found)}")
    if cards and not wanted.startswith("hw:"):
        return f"plug{cards[0]}"
    return found[0] if len(found) == 1 and not cards else wanted


def _write_beep(path: str) -> None:
    count = _RATE // 5
    tone = np.sin(2 * np.pi * 880 * np.arange(count) / _RATE) * np.hanning(count) ** 0.25
    with wave.open(path, "wb") as file:
        file.setparams((1, 2, _RATE, 0, "NONE", ""))
        file.writeframes(np.pad(12000 * tone, (round(BEEP_SECONDS * _RATE) - count, 0)).astype("<i2").tobytes())


class Voice:
    def __init__(self, config: PromptConfig, prints: bool = True) -> None:
        self._config, self._prints = config, prints

    def _show(self, text: str) -> None:
        if self._prints:
            print(text, flush=True)

    @cached_property
    def _device_options(self) -> list[str]:
        if not self._config.device:
            return []
        return ["-d", alsa_name(self._config.device, [device["name"] for device in output_devices()])]

    def _run(self, text: str, *options: str) -> bytes:
        command = ["espeak-ng", "-v", self._config.voice, "-g", "4", *options, "--stdin"]
        try:  # version 1.51 drops the last byte of its input
            ran = subprocess.run(command, input=f"{text}\n".encode(), capture_output=True, timeout=SPEAK_SECONDS)
        except OSError as error:
            raise MutePrompt(f"espeak-ng cannot be run: {error.strerror}") from None
        except subprocess.TimeoutExpired:
            raise MutePrompt("the sound output is frozen") from None
        # It exits with 0 even if it cannot open its output.
        errors = [line for line in ran.stderr.decode(errors="replace").splitlines() if line.lower().startswith("error")]
        if ran.returncode or errors:
            cause = errors[0] if errors else f"status {ran.returncode}"
            raise MutePrompt(
                f"espeak-ng cannot speak ({cause}); check prompt.device and prompt.voice, or set prompt.speak = false"
            )
        return ran.stdout

    def _speak(self, text: str, *options: str) -> None:
        try:
            self._run(text, *options, *self._device_options)
        except MutePrompt:
            self.__dict__.pop("_device_options", None)  # the card may come back under another number
            raise

    def check(self) -> None:
        """Makes no sound."""
        if not self._config.speak:
            return
        if not shutil.which("espeak-ng"):
            raise MutePrompt(
                "prompt.speak needs espeak-ng: sudo apt install espeak-ng, or set speak = false under [prompt]"
            )
        for digit in "0123456789":
            sound = self._run(digit, "--stdout")
            if len(sound) >= _WAV_HEADER and not np.frombuffer(sound, np.uint8)[_WAV_HEADER:].any():
                raise MutePrompt(
                    f"the voice {self._config.voice!r} cannot say the digit {digit}; choose another prompt.voice"
                )
        self._speak(",")

    def tell(self, text: str, aloud: bool = True) -> float:
        self._show(text)
        if not (aloud and self._config.speak):
            return 0.0
        self._speak(text)
        return self._config.echo_seconds

    def ask(self, text: str, aloud: bool = True) -> float:
        if not (self._config.speak and self._config.beep):
            return self.tell(text, aloud)
        self._show(text)
        with tempfile.NamedTemporaryFile(suffix=".wav") as beep:
            _write_beep(beep.name)
            self._speak(f'{escape(text, quote=False) * aloud}<audio src="{beep.name}"/>', "-m")
        # The words' echo has faded under the beep, and people answer a beep at once.
        return max(self._config.echo_seconds - BEEP_SECONDS, 0.01)
