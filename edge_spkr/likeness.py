"""Who is already enrolled with a voice, whatever the words. It is a lenient warning, and opens nothing."""

from __future__ import annotations

from dataclasses import replace

from .attempt import Attempt, Scoring
from .audio.sources import Audio
from .core.attempt import Claim
from .core.calibration_table import ADDING, judged, read_table
from .core.header import EVIDENCE, MODES
from .core.model import Profile

ALIKE_ONE_IN = 1000  # of 3 s attempts. A whole enrolment scores higher, so more strangers than this are warned of


def likest(groups: list[tuple[Scoring, list[Profile]]], audio: Audio) -> str | None:
    crowd = sum(len(its) for _, its in groups)
    leads: dict[str, int] = {}
    for scoring, its in groups:
        claims = [Claim(p, "00000" if p.mode == "challenge" else None) for p in its]
        attempt = Attempt(replace(scoring, backend=EVIDENCE, far=None), claims, audio.sample_rate).push_all(audio)
        rule = read_table(scoring.model)["rules"][MODES.index("free"), ADDING]
        results = judged(attempt.core_results(), rule, ALIKE_ONE_IN * crowd)
        leads |= {p.name: r["score_q12"] - r["threshold_q12"] for p, r in zip(its, results, strict=True)}
    return max((name for name in leads if leads[name] > 0), key=leads.__getitem__, default=None)
