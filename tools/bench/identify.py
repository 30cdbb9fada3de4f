"""How the cost grows with the number of people and the length of the audio."""

from __future__ import annotations

import time

import numpy as np

from edge_spkr.attempt import Attempt
from edge_spkr.core.attempt import Claim
from edge_spkr.core.model import Profile

from ..frontend.tables import RATE
from .timing import SECONDS, Subject, Table, streamed

CASES = ((1, 1), (10, 1), (100, 1), (1000, 1), (10_000, 1), (1, 10), (1000, 10))


def measure(subject: Subject) -> Table:
    data, scoring = subject.verifier.profile("owner").data, subject.verifier.scoring()
    # Each has bytes of its own, so that the caches are as cold as with different people.
    claims = [Claim(Profile(scoring.model, bytes(bytearray(data)), str(n))) for n in range(max(CASES)[0])]
    table = [["People", "Seconds of audio", "CPU ms a second of audio", "Wait after the last sample, ms"]]
    for people, repeats in CASES:
        blocks, runs = subject.blocks(20) * repeats, []
        for _ in range(5):
            started = time.process_time()
            result = streamed(Attempt(scoring, claims[:people], RATE, crowd=people), blocks)
            runs.append(((time.process_time() - started) * 1000 / SECONDS / repeats, result.latency_ms))
        table.append([f"{people:,}", str(SECONDS * repeats), *(f"{each:.2f}" for each in np.median(runs, axis=0))])
    return table
