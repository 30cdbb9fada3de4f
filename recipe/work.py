"""Where the stages keep what they make, and the plain files that they pass on."""

from __future__ import annotations

import csv
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import soundfile

from edge_spkr.core.header import RATE
from edge_spkr.core.model import BUILT_IN

HERE = Path(__file__).resolve().parent
Row = dict[str, str]
T = TypeVar("T")


@dataclass(frozen=True)
class Work:
    folder: Path
    packed: Path  # stage 2's: a file for each speaker, with noises and rooms
    data: Path  # stage 3's: the training corpus and the trial folders
    networks: tuple[str, ...] = ("large", "small")
    tables: tuple[str, ...] = ()  # none for all
    lists: Path = HERE / "lists"

    @property
    def downloads(self) -> Path:
        return self.folder / "downloads"

    def made(self, name: str) -> Path:
        """The path of a checkpoint, a model or a table."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def model(self, network: str) -> Path:
        """The one calibrated here, or else the shipped one."""
        path = self.folder / f"{network}.spkr"
        return path if path.is_file() else BUILT_IN[network]

    def float_weights(self, network: str) -> Path | None:
        """Those trained here, or else the committed ones."""
        paths = (folder / f"{network}.pt" for folder in (self.folder, HERE / "weights"))
        return next((path for path in paths if path.is_file()), None)


def read_tsv(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def write_tsv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows([header, *rows])


def read_sound(path: Path) -> np.ndarray:
    """One that a stage wrote, and so mono at 16 kHz."""
    return soundfile.read(path, dtype="float32")[0]


def read_sounds(folder: Path) -> list[np.ndarray]:
    return [read_sound(path) for path in sorted(folder.iterdir())]


def write_sound(path: Path, samples: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples / max(1.0, float(np.abs(samples).max())), RATE, subtype="PCM_16")


def grouped(items: Iterable[T], key: Callable[[T], Any]) -> dict[Any, list[T]]:
    """In the order of the keys."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(sorted(groups.items()))
