"""What every benchmark runs on, and how it is timed."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edge_spkr.attempt import Attempt
from edge_spkr.audio.demo_clips import OWNER_TAKES
from edge_spkr.core.model import BUILT_IN, Model
from edge_spkr.errors import UsageError
from edge_spkr.results import Result
from edge_spkr.verifier import Verifier

from ..corpus.voices import read_pcm
from ..frontend.tables import RATE

SECONDS = 3
ONE_THREAD = os.environ | dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
Table = list[list[str]]


@dataclass(frozen=True)
class Subject:
    """3 s of speech, and for each built-in network a store in which someone is enrolled as "owner"."""

    samples: np.ndarray
    verifiers: dict[str, Verifier]
    peer: Path | None = None  # an ONNX model with WeSpeaker's front end
    network: str = "large"

    @classmethod
    @contextmanager
    def of(cls, audio: Path | None, peer: Path | None) -> Iterator[Subject]:
        samples = read_pcm(audio or OWNER_TAKES[0])[: SECONDS * RATE]
        if len(samples) < SECONDS * RATE:
            raise UsageError(f"{audio} is shorter than {SECONDS} s")
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            verifiers = {name: stack.enter_context(Verifier(Path(folder, name), model=name)) for name in BUILT_IN}
            for verifier in verifiers.values():
                verifier.enroll("owner", OWNER_TAKES)
            yield cls(samples, verifiers, peer)

    def under_each_network(self) -> list[Subject]:
        return [replace(self, network=name) for name in self.verifiers]

    @property
    def verifier(self) -> Verifier:
        return self.verifiers[self.network]

    @property
    def model(self) -> Model:
        return self.verifier.scoring().model

    def blocks(self, milliseconds: int) -> list[np.ndarray]:
        return np.split(self.samples, SECONDS * 1000 // milliseconds)


def streamed(attempt: Attempt, blocks: list[np.ndarray]) -> Result:
    for block in blocks:
        attempt.push(block)
    return attempt.finish()


def cpu_seconds(work: dict[str, Callable[[], object]], rounds: int = 41) -> dict[str, float]:
    """The best of each, as other load only ever adds. They take turns, so that a busy spell falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in work}
    for _ in range(rounds):
        for name, run in work.items():
            run()  # warms the caches that the others used
            started = time.process_time()
            run()
            times[name].append(time.process_time() - started)
    return {name: min(each) for name, each in times.items()}


def by_network(subject: Subject, seconds: Callable[[Subject], dict[str, float]]) -> Table:
    columns = {each.network: seconds(each) for each in subject.under_each_network()}
    rows = [
        [name, *(f"{column[name] / SECONDS * 1000:.3f}" for column in columns.values())]
        for name in columns[subject.network]
    ]
    return [["CPU ms a second of audio", *columns], *rows]
