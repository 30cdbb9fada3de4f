"""The process that owns PortAudio and writes blocks to its standard output.

A frozen sound server hangs PortAudio's calls, and a device that returns is only seen after a fresh start. A separate
process can always be killed and started again. It runs as a script and imports nothing heavy.
"""

from __future__ import annotations

import json
import os
import struct
import sys
import threading
import time
from typing import Any

UNSUPPORTED_FORMAT = -9994  # PortAudio's paSampleFormatNotSupported
HEADER = struct.Struct("<dII")  # when the block arrived, blocks lost so far, and its bytes
BLOCK_SECONDS = 0.04
MOST_REAL_CHANNELS = 16  # a sound server or a plug device offers 32 or more, which are copies
BUFFER_SECONDS = 0.2  # room for several blocks, so that the driver wakes us once for each


def say(**message: object) -> None:
    os.write(sys.stdout.fileno(), json.dumps(message).encode() + b"\n")


class Sender:
    """Never waits: when the reader falls behind, whole blocks are dropped and counted."""

    def __init__(self) -> None:
        self._unsent, self._lost = b"", 0
        self.ready = False

    def __call__(self, data: Any, _frames: int, _time: Any, status: Any) -> None:
        if not self.ready:
            return
        self._lost += bool(status.input_overflow)
        self._send()
        if self._unsent:
            self._lost += 1
        else:
            self._unsent = HEADER.pack(time.monotonic(), self._lost, len(data)) + data[:]
            self._send()

    def _send(self) -> None:
        try:
            if self._unsent:
                self._unsent = self._unsent[os.write(1, self._unsent) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            os._exit(0)


def capture(sounddevice: Any, device: str | int | None, channel: int | None) -> None:
    info = sounddevice.query_devices(device, "input")
    rate = int(info["default_samplerate"]) if 8000 <= info["default_samplerate"] <= 96000 else 48000
    # Asked for mono, PortAudio gives the first channel, and the microphone may sit on any.
    offered = info["max_input_channels"]
    channels = max(offered if offered <= MOST_REAL_CHANNELS else 2, (channel or 0) + 1)
    sender = Sender()
    options = {"blocksize": int(rate * BLOCK_SECONDS), "callback": sender, "finished_callback": lambda: os._exit(1)}
    stream = sounddevice.RawInputStream(
        rate, device=device, channels=channels, dtype="int32", latency=BUFFER_SECONDS, **options
    )
    stream.start()
    say(name=info["name"], sample_rate=rate, channels=channels)
    os.set_blocking(1, False)
    sender.ready = True
    threading.Event().wait()


def leave_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # nothing is ever sent, so this returns when the pipe closes
    os._exit(0)


def main(request: dict[str, Any]) -> None:
    threading.Thread(target=leave_with_parent, daemon=True).start()
    try:
        import sounddevice
    except OSError:
        say(error="PortAudio is missing: sudo apt install libportaudio2 (files work without it)")
        return
    except Exception as error:  # its own PortAudioError, whose class went with the failed import
        say(error=f"the sound system cannot be started ({error})")
        return
    try:
        if request["list"]:
            say(devices=list(sounddevice.query_devices()))
        else:
            capture(sounddevice, request["device"], request["channel"])
    except (sounddevice.PortAudioError, ValueError) as error:
        say(
            error=f"cannot open the microphone ({error}); edge-spkr doctor lists the devices",
            is_format=UNSUPPORTED_FORMAT in error.args,
        )


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
    os._exit(0)
