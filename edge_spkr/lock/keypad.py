"""A USB keypad, read as a Linux input device."""

from __future__ import annotations

import errno
import fcntl
import logging
import re
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ..clock import uptime

PAUSE_SECONDS = 10  # after which a half-typed line is forgotten
LONGEST_LINE = 32
REOPEN_SECONDS = 2

# From linux/input.h and linux/input-event-codes.h.
EVENT = struct.Struct("llHHi")
_EV_KEY, _PRESSED, _EVIOCGRAB = 1, 1, 0x40044590
KEYS = {
    **dict(zip(range(2, 12), "1234567890", strict=True)),
    **dict(zip(range(71, 84), "789*456*1230*", strict=True)),
    **dict(zip(range(0x200, 0x20C), "0123456789*\n", strict=True)),
    **{55: "*", 98: "*", 28: "\n", 96: "\n", 14: "\b"},
}

log = logging.getLogger(__name__)


class Typed(NamedTuple):
    number: int | None = None  # None for Enter alone, which rings
    code: str | None = None


def read_line(line: str) -> Typed | None:
    """Nothing, `7` or `7*482916`. None for anything else."""
    found = re.fullmatch(r"(?:(\d{1,3})(?:[*+./-](\d{1,20}))?)?", line.strip(), re.ASCII)
    return found and Typed(None if found[1] is None else int(found[1]), found[2])


@contextmanager
def opened(device: Path) -> Iterator[BinaryIO]:
    """It is grabbed, or what is typed would reach the console's login prompt too."""
    with open(device, "rb", buffering=0) as file:
        try:
            fcntl.ioctl(file, _EVIOCGRAB, 1)
        except OSError as error:
            if error.errno != errno.ENOTTY or not device.is_fifo():
                raise
        yield file


def explained(device: Path, error: OSError) -> str:
    found = ", ".join(map(str, sorted(Path("/dev/input/by-id").glob("*-event-kbd")))) or "none"
    advice = "the user must be in the group input" if isinstance(error, PermissionError) else f"keyboards: {found}"
    return f"cannot read keypad.device {device} ({error.strerror}); {advice}"


def lines(file: BinaryIO) -> Iterator[str]:
    line, typed_at = "", 0.0
    while len(event := file.read(EVENT.size)) == EVENT.size:
        _, _, kind, code, value = EVENT.unpack(event)
        if (kind, value) != (_EV_KEY, _PRESSED) or code not in KEYS:
            continue
        if uptime() - typed_at > PAUSE_SECONDS:
            line = ""
        key, typed_at = KEYS[code], uptime()
        if key == "\n":
            yield line
            line = ""
        else:
            line = line[:-1] if key == "\b" else (line + key)[:LONGEST_LINE]


def watch(device: Path, on_line: Callable[[str], None], on_fault: Callable[[str], None]) -> None:
    """For ever. A keypad that is unplugged is reported once, and taken up again when it returns."""
    is_faulty = False
    while True:
        try:
            with opened(device) as file:
                is_faulty = False
                for line in lines(file):
                    on_line(line)
        except OSError as error:
            if not is_faulty:
                on_fault(explained(device, error))
            is_faulty = True
        time.sleep(REOPEN_SECONDS)
