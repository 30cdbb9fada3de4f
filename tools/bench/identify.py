"""How the cost grows with the number of people."""

from __future__ import annotations

import time

import numpy as np

from edge_spkr.audio.demo_clips import DIGIT_TAKES, OWNER_TAKES, owner_saying
from edge_spkr.audio.sources import load
from edge_spkr.core.model import Profile

from ..frontend.tables import RATE
from .timing import Subject, Table, streamed

CASES = [("free", people) for people in (10, 1000, 10_000)] + [("challenge", people) for people in (4, 32, 1000)]
PROMPT = "40917"


def measure(subject: Subject) -> Table:
    """One person is the speaker, and the others have the profiles of other synthetic voices."""
    verifier, scoring = subject.verifier, subject.verifier.scoring()
    digits = {text: load(file, scoring.model).samples for file, text in DIGIT_TAKES.items()}
    for name, rate in (("digits", RATE), ("other digits", 13_500)):
        verifier.enroll(
            name, list(digits.values()), mode="challenge", texts=list(digits), sample_rate=rate, overwrite=True
        )
    verifier.enroll("other", [load(file, scoring.model).samples for file in OWNER_TAKES], sample_rate=13_500)
    table = [["Mode", "People", "CPU ms in all", "Wait after the last sample, ms"]]
    for mode, people in CASES:
        is_free = mode == "free"
        own, other = (
            verifier.profile(name).data for name in (("owner", "other") if is_free else ("digits", "other digits"))
        )
        # Each has bytes of its own, so that the caches are as cold as with different people.
        profiles = [Profile(scoring.model, bytes(bytearray(other if n else own)), str(n)) for n in range(people)]
        samples, runs = subject.samples if is_free else owner_saying(PROMPT, scoring.model), []
        blocks = np.array_split(samples, len(samples) // 320)
        for _ in range(5):
            started = time.process_time()
            attempt = verifier.claims.attempt_on(
                profiles, RATE, None if is_free else PROMPT, None, None, None, ranks=True
            )
            for block in blocks[:-1]:
                attempt.push(block)
            ended = time.process_time()
            streamed(attempt, blocks[-1:])
            runs.append(1000 * (time.process_time() - np.array([started, ended])))
        table.append([mode, f"{people:,}", *(f"{each:.2f}" for each in np.min(runs, axis=0))])
    return table
