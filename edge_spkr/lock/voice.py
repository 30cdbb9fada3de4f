"""All that the lock says: printed, and spoken through espeak-ng."""

from __future__ import annotations

import shutil
import subprocess

import numpy as np

from ..errors import EdgeSpkrError
from .config import PromptConfig

SPEAK_SECONDS = 20
_WAV_HEADER = 44


class MutePrompt(EdgeSpkrError):
    """Nobody can have heard it."""


class Voice:
    def __init__(self, config: PromptConfig) -> None:
        self._config = config

    def _run(self, text: str, *options: str) -> bytes:
        command = ["espeak-ng", "-v", self._config.voice, "-g", "4", *options, "--stdin"]
        try:  # version 1.51 drops the last byte of its input
            ran = subprocess.run(command, input=f"{text}\n".encode(), capture_output=True, timeout=SPEAK_SECONDS)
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

    def _speak(self, text: str) -> None:
        self._run(text, *(["-d", self._config.device] if self._config.device else []))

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
        print(text, flush=True)
        if not (aloud and self._config.speak):
            return 0.0
        self._speak(text)
        return self._config.echo_seconds
