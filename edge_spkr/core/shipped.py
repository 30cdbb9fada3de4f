"""The networks that have been released, and the newest calibration of each."""

from __future__ import annotations

import mmap
from functools import cache
from pathlib import Path
from typing import NamedTuple

from . import container

_DATA = Path(__file__).parents[1] / "data"
BUILT_IN = {name: _DATA / f"{name}.spkr" for name in ("large", "small")}
DEFAULT_MODEL = BUILT_IN["large"]
FIRST_AMENDMENT = _DATA / "0.1.0.amendment"  # that network is in users' stores alone
CALIBRATED_SECTIONS = ("tune", "coho", "rate", "calb", "seri")


class Calibration(NamedTuple):
    identity: str  # of its network
    serial: int
    sections: dict[str, memoryview]

    def as_amendment(self) -> bytes:
        """For spkr_model_amend."""
        return container.pack({"idnt": bytes.fromhex(self.identity)[::-1], **self.sections}, b"ESPA")


def serial_section(identity: str, serial: int) -> bytes:
    return serial.to_bytes(4, "little") + bytes.fromhex(identity)[::-1]


@cache
def calibration_in(path: Path) -> Calibration:
    """The file is mapped, so that its network is never read."""
    with path.open("rb") as file:
        sections = container.unpack(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)))
    serial = bytes(sections["seri"])
    chosen = {tag: sections[tag] for tag in CALIBRATED_SECTIONS}
    return Calibration(serial[:3:-1].hex(), int.from_bytes(serial[:4], "little"), chosen)


def calibrations() -> dict[str, Calibration]:
    """By their networks' identities."""
    return {each.identity: each for each in map(calibration_in, (*BUILT_IN.values(), FIRST_AMENDMENT))}


def newest_identity() -> str:
    return calibration_in(DEFAULT_MODEL).identity
