"""A microphone that never blocks for long, reports its faults, and reopens by itself."""

from __future__ import annotations

import json
import os
import select
import subprocess
import sys
import time
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from ..errors import MicrophoneError, SilentMicrophone
from . import capture

OPEN_SECONDS = 8.0
SILENT_SECONDS = 2.0  # with no blocks for this long, the device has frozen
DEAD_SECONDS = 9.0  # of a constant value, which is longer than any wait for speech
UNGATED_SECONDS = 15.0  # of unbroken sound, which a noise gate does not give
STALE_SECONDS = 1.0
DOZE_SECONDS = 0.25
PIPE_BYTES = 1 << 19


@dataclass(frozen=True)
class Block:
    samples: np.ndarray  # int32, [sample, channel]
    sample_rate: int
    captured_at: float  # time.monotonic() at its last sample
    after_loss: bool = False
    is_dead: bool = False  # constant, and not known to come from a noise gate


class BlockSource(Protocol):
    def read(self, hurry: bool = True) -> Block:
        """Raises MicrophoneError, and may be called again afterwards. With no hurry, the block may be a long one."""

    def discard(self) -> None:
        """Forgets all that was heard up to now."""


class _WrongFormat(MicrophoneError):
    """PortAudio knows no format of the device's, as with S24_LE. ALSA can convert it."""


class _Liveness:
    """Tells a dead microphone from one with a noise gate, whose zeros give way to sound whenever someone speaks."""

    def __init__(self) -> None:
        self._constant_seconds, self._sound_seconds, self._is_gated = 0.0, 0.0, False

    def is_dead(self, samples: np.ndarray, rate: int) -> bool:
        seconds = len(samples) / rate
        if samples[1:].tobytes() != samples[:-1].tobytes():
            self._is_gated = (self._is_gated or self._constant_seconds > 0) and self._sound_seconds < UNGATED_SECONDS
            self._constant_seconds, self._sound_seconds = 0.0, self._sound_seconds + seconds
            return False
        self._constant_seconds, self._sound_seconds = self._constant_seconds + seconds, 0.0
        if self._constant_seconds > DEAD_SECONDS and not self._is_gated:
            raise SilentMicrophone
        return not self._is_gated


class _CaptureProcess:
    def __init__(self, converts: bool = False, **request: object) -> None:
        command = [sys.executable, "-P", capture.__file__, json.dumps(request)]
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            pipesize=PIPE_BYTES,
            env=os.environ | {"PA_ALSA_PLUGHW": "1"} if converts else None,
        )
        assert self._process.stdout
        self._pipe, self._received = self._process.stdout.fileno(), bytearray()
        try:
            while b"\n" not in self._received:
                self._receive(OPEN_SECONDS)
            line, self._received = self._received.split(b"\n", 1)
            self.greeting: dict[str, Any] = json.loads(line)
            if "error" in self.greeting:
                raise (_WrongFormat if self.greeting.get("is_format") else MicrophoneError)(self.greeting["error"])
        except BaseException:
            self.kill()
            raise

    def _receive(self, seconds: float) -> None:
        if not select.select([self._pipe], [], [], seconds)[0]:
            raise MicrophoneError(f"the microphone gave no audio for {seconds:g} s")
        if not (data := os.read(self._pipe, PIPE_BYTES)):
            raise MicrophoneError("the microphone went away")
        self._received += data

    def doze(self) -> None:
        """Waking, and Python's work on each block, cost more than its analysis."""
        time.sleep(DOZE_SECONDS)
        if select.select([self._pipe], [], [], 0)[0]:
            self._receive(0)

    def holds(self, size: int) -> bool:
        return len(self._received) >= size

    def take(self, size: int) -> bytes:
        while len(self._received) < size:
            self._receive(SILENT_SECONDS)
        taken = bytes(self._received[:size])
        del self._received[:size]
        return taken

    def kill(self) -> None:
        self._process.kill()
        try:
            self._process.communicate(timeout=1)
        except subprocess.TimeoutExpired:  # stuck in a driver; it must not hold us up
            return


def _devices(channels: str) -> list[dict[str, Any]]:
    process = _CaptureProcess(list=True)
    process.kill()
    return [device for device in process.greeting["devices"] if device[channels]]


def input_devices() -> list[dict[str, Any]]:
    return _devices("max_input_channels")


def output_devices() -> list[dict[str, Any]]:
    return _devices("max_output_channels")


class Microphone:
    """Captures in the device's own format. `device` is its number or part of its name."""

    def __init__(self, device: str | int | None = None, channel: int | None = None) -> None:
        self._device = int(device) if isinstance(device, str) and device.isdecimal() else device
        self._channel = channel
        self._process: _CaptureProcess | None = None
        self._lost_blocks, self._liveness, self._discard_before = 0, _Liveness(), 0.0
        self.name = ""
        self.losses = 0  # overflows and stalls so far

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._process:
            self._process.kill()
        self._process = None

    def discard(self) -> None:
        self._discard_before = time.monotonic() + capture.BLOCK_SECONDS

    def read(self, hurry: bool = True) -> Block:
        try:
            if self._process and not hurry:
                self._process.doze()
            return self._read(hurry)
        except MicrophoneError:
            self.close()
            raise

    def _read(self, hurry: bool) -> Block:
        if self._process is None:
            request: dict[str, Any] = {"list": False, "device": self._device, "channel": self._channel}
            try:
                self._process = _CaptureProcess(**request)
            except _WrongFormat:
                self._process = _CaptureProcess(converts=True, **request)
            self.name, self._lost_blocks, self._liveness = self._process.greeting["name"], 0, _Liveness()
        rate, channels, lost = self._process.greeting["sample_rate"], self._process.greeting["channels"], False
        parts = []
        while True:
            captured_at, lost_blocks, size = capture.HEADER.unpack(self._process.take(capture.HEADER.size))
            data = self._process.take(size)
            dropped, self._lost_blocks = lost_blocks != self._lost_blocks, lost_blocks
            if captured_at < self._discard_before + capture.BLOCK_SECONDS:
                continue
            stale = time.monotonic() - captured_at > STALE_SECONDS
            lost |= dropped or stale
            if not stale:
                parts.append(data)
                if hurry or not self._process.holds(capture.HEADER.size + size):
                    break
        self.losses += lost
        samples = np.frombuffer(b"".join(parts), np.int32).reshape(-1, channels)
        if self._channel is not None:
            samples = samples[:, self._channel : self._channel + 1]
        return Block(samples, rate, captured_at, lost, self._liveness.is_dead(samples, rate))
