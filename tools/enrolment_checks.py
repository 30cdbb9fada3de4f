"""Sets how unlike each other the takes of one enrolment may be, from honest enrolments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_spkr.attempt import Scoring
from edge_spkr.enrolment import Enrolment
from edge_spkr.errors import EnrolmentRefused
from edge_spkr.fitting import Evidence
from edge_spkr.trials import TrialSet

REFUSED_SHARE = 0.01  # of honest enrolments, in the hardest folder
COSINE_SPARE, FIT_SPARE = 0.04, 0.08


@dataclass(frozen=True)
class Honest:
    """One enrolment: each take's cosine with the rest, how short both sides are, and the worst fit of its words."""

    cosines: np.ndarray
    shortness: np.ndarray
    word_fit: float


def measure(trials: TrialSet, scoring: Scoring) -> list[Honest]:
    found = []
    for name, takes in trials.takes.items():
        enrolment, embeddings, totals = Enrolment(scoring, name, trials.mode), [], [0.0]
        try:
            for take in takes:
                text = take.text if trials.mode == "challenge" else None
                audio = trials.audio(take.file, scoring.model)
                totals.append(enrolment.require(audio.samples, text, sample_rate=audio.sample_rate).speech_seconds)
                embeddings.append(enrolment.latest_embedding())
            enrolment.finish()
        except EnrolmentRefused:
            continue
        if len(takes) > 1:
            rest, seconds = np.sum(embeddings, 0) - embeddings, np.diff(totals)
            cosines = (rest * embeddings).sum(1) / np.linalg.norm(rest, axis=1)
            shortness = 1 / np.clip(seconds, 0.25, 15) + 1 / np.clip(totals[-1] - seconds, 0.25, 15)
            found.append(Honest(cosines, shortness, enrolment.word_fit))
    return found


def fit_checks(table: np.ndarray, folders: Sequence[tuple[str, list[Honest]]], free_trials: Sequence[Evidence]) -> None:
    """`folders` pairs each folder's mode with its enrolments."""
    measured = [enrolments for _, enrolments in folders if enrolments]

    def base_for(slope: float) -> float:
        worst = [[np.min(each.cosines + slope * each.shortness) for each in enrolments] for enrolments in measured]
        return min((float(np.quantile(each, REFUSED_SHARE)) for each in worst), default=0.3) - COSINE_SPARE

    # Of the lines that pass the honest takes, the one that is strictest on takes of a few seconds.
    slope = max(np.arange(0, 0.5, 0.01), key=lambda slope: base_for(slope) - slope * 0.5)
    table["same_voice_base_q12"], table["same_voice_slope_q12"] = base_for(slope) * 4096, slope * 4096
    other_day = [
        (each.column("cosine") + slope * (each.column("shortness") + each.column("enrolled_shortness")))[
            each.judged & (each.kinds == "owner")
        ]
        for each in free_trials
    ]
    table["other_day_allowance_q12"] = max(base_for(slope) - np.quantile(np.concatenate(other_day), 0.05), 0) * 4096
    for mode, field in (("phrase", "same_phrase_fit_q12"), ("challenge", "same_digit_fit_q12")):
        fits = [
            [each.word_fit for each in enrolments]
            for its_mode, enrolments in folders
            if its_mode == mode and enrolments
        ]
        table[field] = (min((np.quantile(each, REFUSED_SHARE) for each in fits), default=0) - FIT_SPARE) * 4096
