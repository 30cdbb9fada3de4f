"""Sets how unlike each other the takes of one enrolment may be, from honest enrolments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_spkr.attempt import Scoring
from edge_spkr.calibration.fitting import Evidence
from edge_spkr.enrolment import Enrolment
from edge_spkr.errors import EnrolmentRefused
from edge_spkr.evaluation.trials import TrialSet

REFUSED_SHARE = 0.01  # of honest enrolments, in the hardest folder
COSINE_SPARE, FIT_SPARE = 0.04, 0.2


@dataclass(frozen=True)
class Honest:
    """One enrolment: each take's cosine with the rest, how short both sides are, and the worst fit of its words."""

    cosines: np.ndarray
    shortness: np.ndarray
    word_fit: float
    noisiness: float  # of the noisiest take


def measure(trials: TrialSet, scoring: Scoring) -> list[Honest]:
    found = []
    for name, takes in trials.takes.items():
        enrolment, embeddings, totals = Enrolment(scoring, name, trials.mode), [], [0.0]
        least_snr_db = np.inf
        try:
            for take in takes:
                text = take.text if trials.mode == "challenge" else None
                audio = trials.audio(take.file, scoring.model)
                if not enrolment.require(audio.samples, text, sample_rate=audio.sample_rate).kept:
                    continue
                totals.append(enrolment.progress.speech_seconds)
                embeddings.append(enrolment.latest_embedding())
                least_snr_db = min(least_snr_db, enrolment.progress.snr_db)
            enrolment.finish()
        except EnrolmentRefused:
            continue
        if len(takes) > 1:
            rest, seconds = np.sum(embeddings, 0) - embeddings, np.diff(totals)
            cosines = (rest * embeddings).sum(1) / np.linalg.norm(rest, axis=1)
            shortness = 1 / np.clip(seconds, 0.25, 15) + 1 / np.clip(totals[-1] - seconds, 0.25, 15)
            found.append(Honest(cosines, shortness, enrolment.word_fit, float(np.clip((30 - least_snr_db) / 25, 0, 1))))
    return found


def _strictest_line(
    folders: list[list[tuple[Any, Any]]], steepest: float, at: float, spare: float
) -> tuple[float, float]:
    """Base and slope. Of the lines that honest enrolments' (likeness, difficulty) stay above, the highest at `at`."""

    def base_for(slope: float) -> float:
        worst = [[np.min(likeness + slope * difficulty) for likeness, difficulty in each] for each in folders if each]
        return min((float(np.quantile(each, REFUSED_SHARE)) for each in worst), default=0.3) - spare

    slope = max(np.linspace(0, steepest, 51), key=lambda slope: base_for(slope) - slope * at)
    return base_for(slope), slope


def fit_checks(table: np.ndarray, folders: Sequence[tuple[str, list[Honest]]], free_trials: Sequence[Evidence]) -> None:
    """`folders` pairs each folder's mode with its enrolments."""
    voices = [[(each.cosines, each.shortness) for each in enrolments] for _, enrolments in folders]
    base, slope = _strictest_line(voices, 0.5, 0.5, COSINE_SPARE)
    table["same_voice_base_q12"], table["same_voice_slope_q12"] = base * 4096, slope * 4096
    other_day = [
        (each.column("cosine") + slope * (each.column("shortness") + each.column("enrolled_shortness")))[
            each.judged & (each.kinds == "owner")
        ]
        for each in free_trials
    ]
    table["other_day_allowance_q12"] = max(base - np.quantile(np.concatenate(other_day), 0.05), 0) * 4096
    for index, mode in enumerate(("phrase", "challenge")):
        fits = [[(each.word_fit, each.noisiness) for each in own] for its_mode, own in folders if its_mode == mode]
        base, slope = _strictest_line(fits, 1.5, 0.15, FIT_SPARE)
        table["same_words_base_q12"][index], table["same_words_slope_q12"][index] = base * 4096, slope * 4096
