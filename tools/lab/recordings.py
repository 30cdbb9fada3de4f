"""The audio that a grid runs on, read when first needed. Samples are the core's: int32 at 16 kHz."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from edge_spkr.evaluation.corpus import find_clips
from edge_spkr.evaluation.lists import listed_file
from edge_spkr.evaluation.trials import TrialSet

from ..corpus.voices import read_pcm
from ..frontend.tables import RATE, WINDOW

BACKGROUND_SECONDS = 6


@dataclass(frozen=True, eq=False)
class Recordings:
    """Each recording is made of one or more files, and cut at `most_seconds`."""

    files: list[list[Path]]
    most_seconds: int = 300

    @cached_property
    def digest(self) -> str:
        """Changes when any file does."""
        facts = [
            [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in own] for own in self.files
        ]
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    @cached_property
    def samples(self) -> list[np.ndarray]:
        return [self._joined(files) for files in self.files]

    def _joined(self, files: list[Path]) -> np.ndarray:
        samples, most = np.zeros(0, np.int32), self.most_seconds * RATE
        for file in files:
            if len(samples) < most:
                samples = np.concatenate([samples, read_pcm(file)])
        return np.pad(samples[:most], (0, max(WINDOW - len(samples), 0)))


def background(folder: Path, speakers: int) -> Recordings:
    """A few seconds from each of the speakers with the most audio."""
    files = defaultdict(list)
    for clip in find_clips(folder):
        files[clip.speaker].append(clip.file)
    ample = sorted(files.values(), key=lambda own: -sum(file.stat().st_size for file in own))
    return Recordings(ample[:speakers], BACKGROUND_SECONDS)


@dataclass(frozen=True)
class Probe:
    """One recording, and the profiles that the trial list tries it against."""

    recording: int
    prompt: str
    claims: np.ndarray
    trials: np.ndarray  # places in `Folder.trials`


class Folder:
    """A trial folder by numbers. The lab compares voices, so it leaves out the wrong-phrase trials."""

    def __init__(self, path: Path) -> None:
        self.listed = TrialSet.read(path)
        self.trials = [trial for trial in self.listed.trials if trial.kind != "wrong-phrase"]
        enrolled = [take.file for takes in self.listed.takes.values() for take in takes]
        files = {file: n for n, file in enumerate(dict.fromkeys(enrolled + [trial.file for trial in self.trials]))}
        self.recordings = Recordings([[listed_file(path, file)] for file in files])
        self.people = [[(files[take.file], take.text) for take in takes] for takes in self.listed.takes.values()]
        self.is_owner = np.array([trial.kind == "owner" for trial in self.trials], bool)
        profiles, grouped = {name: n for n, name in enumerate(self.listed.takes)}, defaultdict(list)
        for place, trial in enumerate(self.trials):
            grouped[files[trial.file], trial.prompt].append((profiles[trial.profile], place))
        self.probes = [Probe(*key, *np.array(pairs).T) for key, pairs in grouped.items()]

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr((self.recordings.digest, self.listed.takes, self.trials)).encode()).hexdigest()
