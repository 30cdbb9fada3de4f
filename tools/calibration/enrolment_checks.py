"""Sets what audio the calibration covers, and how unlike each other the takes of one enrolment may be."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_spkr.core.calibration_table import read_settings
from edge_spkr.core.enrolment import CoreEnrolment
from edge_spkr.core.model import Model

from .evidence import Evidence

REFUSED_SHARE, REFUSED_SHARE_IN_PLACES = 0.01, 0.05  # of honest enrolments: in any folder, and over simulated places
COSINE_SPARE, FIT_SPARE = 0.03, 0.1
NOT_ALIGNED = -1  # the word fit of takes that cannot be aligned at all, which must not set the limit
OTHER_DAY_REFUSED_SHARE = 0.005  # of takes. The rule for additions does most of that work

LEAST_SPEECH_SHARE = 0.3  # barking, crying and engines stay below this
MOST_ODD_SPEED, MOST_ENROLLED_ODD_SPEED = 3.0, 0.5  # log odds
LEAST_LIVE_BANDS = 0.42  # a telephone line passes 0.6 to 0.7
LEAST_STEADY_DB = 3.0

# Each lies between nearly all honest enrolments of the dev folders, and most of those with a take swapped.
LEAST_WORD_LEADS, LEAST_VOICE_LEAD, LEAST_HALVES_COSINE = (-0.5, -0.85), -0.36, 0.27


def set_limits(checks: np.ndarray, model: Model) -> None:
    # Only a network that takes the bands less their mean was taught what speech is.
    checks["least_speech_share_q12"] = LEAST_SPEECH_SHARE * 4096 * ("MEAN" in model.sections)
    checks["most_odd_speed_q12"] = MOST_ODD_SPEED * 4096
    checks["most_enrolled_odd_speed_q12"] = MOST_ENROLLED_ODD_SPEED * 4096
    checks["least_live_bands_q12"] = LEAST_LIVE_BANDS * 4096
    checks["least_steady_db_q8"] = LEAST_STEADY_DB * 256


@dataclass(frozen=True)
class Honest:
    """One enrolment: each take's cosine with the rest, how short both sides are, and the worst fit of its words."""

    cosines: np.ndarray
    shortness: np.ndarray
    word_fit: float
    noisiness: float  # of the noisiest take

    @classmethod
    def of(cls, model: Model, enrolment: CoreEnrolment, takes: Sequence[Any], finished: Any) -> Honest:
        """From the progress after each good take, and after finishing."""
        embeddings = np.array([enrolment.embedding(number) for number in range(len(takes))])
        rest, seconds = embeddings.sum(0) - embeddings, np.array([take.quality.speech_ms for take in takes]) / 1000
        shortness = 1 / np.clip(seconds, 0.25, 15) + 1 / np.clip(seconds.sum() - seconds, 0.25, 15)
        settings, snr_db = read_settings(model), min(take.quality.snr_db_q8 for take in takes) / 256
        noisiness = np.interp(snr_db, [settings["noisy_snr_db"], settings["clean_snr_db"]], [1, 0])
        cosines = (rest * embeddings).sum(1) / np.linalg.norm(rest, axis=1)
        return cls(cosines, shortness, finished.word_fit_q12 / 4096, float(noisiness))


def _strictest_line(
    folders: list[tuple[bool, list[tuple[Any, Any]]]], steepest: float, at: float, spare: float
) -> tuple[float, float]:
    """Base and slope. Of the lines that honest enrolments' (likeness, difficulty) stay above, the highest at `at`."""

    def base_for(slope: float) -> float:
        bases = [
            np.quantile(
                [np.min(likeness + slope * difficulty) for likeness, difficulty in each],
                REFUSED_SHARE_IN_PLACES if is_simulated else REFUSED_SHARE,
            )
            for is_simulated, each in folders
            if each
        ]
        return float(min(bases, default=0.3)) - spare

    slope = max(np.linspace(0, steepest, 51), key=lambda slope: base_for(slope) - slope * at)
    return base_for(slope), slope


def fit_checks(
    checks: np.ndarray, folders: Sequence[tuple[str, bool, list[Honest]]], free_trials: Sequence[Evidence]
) -> None:
    """`folders` gives each group of enrolments after its mode, and whether they are from simulated places."""
    checks["least_word_lead_q12"] = np.multiply(LEAST_WORD_LEADS, 4096)
    checks["least_voice_lead_q12"], checks["least_halves_cosine_q12"] = (
        LEAST_VOICE_LEAD * 4096,
        LEAST_HALVES_COSINE * 4096,
    )
    voices = [(simulated, [(each.cosines, each.shortness) for each in own]) for _, simulated, own in folders]
    base, slope = _strictest_line(voices, 0.5, 0.5, COSINE_SPARE)
    checks["same_voice_base_q12"], checks["same_voice_slope_q12"] = base * 4096, slope * 4096
    other_day = [
        (each.column("cosine") + slope * (each.column("shortness") + each.column("enrolled_shortness")))[
            each.is_judged & (each.kinds == "owner")
        ]
        for each in free_trials
    ]
    checks["other_day_allowance_q12"] = (
        max(base - np.quantile(np.concatenate(other_day), OTHER_DAY_REFUSED_SHARE), 0) * 4096
    )
    for index, mode in enumerate(("phrase", "challenge")):
        fits = [
            (simulated, [(e.word_fit, e.noisiness) for e in own if e.word_fit > NOT_ALIGNED])
            for its_mode, simulated, own in folders
            if its_mode == mode
        ]
        base, slope = _strictest_line(fits, 1.5, 0.15, FIT_SPARE)
        checks["same_words_base_q12"][index], checks["same_words_slope_q12"][index] = base * 4096, slope * 4096
