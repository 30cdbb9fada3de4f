"""Sets what audio the calibration covers, and how unlike each other the takes of one enrolment may be."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import stats

from edge_spkr.core.enrolment import AGREEMENT
from edge_spkr.core.header import MODES
from edge_spkr.core.model import Model

LEAST_SPEECH_SHARE = 0.3  # barking, crying and engines stay below this
MOST_ODD_SPEED, MOST_ENROLLED_ODD_SPEED = 3.0, 0.5  # log odds
LEAST_LIVE_BANDS = 0.42  # a telephone line passes 0.6 to 0.7
LEAST_STEADY_DB = 3.0

# The shares of honest enrolments that each limit may cost a take: in the real folders, and in simulated places.
REFUSING = (0.004, 0.015)  # where there are only three takes, so that the enrolment is refused
OTHER_WORDS = (0.02, 0.08)  # most of those had other sound in them, and cost only that take
UNLIKE_PHRASES = (0.014, 0.04)
TWO_VOICES_IN_A_TAKE = (0.01, 0.04)
DOUBTING = (0.2, 0.35)  # the take's words still count
DROPPING_A_DIGIT = (0.08, 0.25)
SPLITTING = (0.06, 0.2)  # an attempt at a lull, which only adds parts to choose from
NOT_ALIGNED_Q12 = -4096  # the fit of a take that other sound cut short, which must not set a limit
NOTHING_COMPARED_Q12 = 4096
BEYOND_ANY_Q12 = 100 * 4096


def set_limits(checks: np.ndarray, model: Model) -> None:
    # Only a network that takes the bands less their mean was taught what speech is.
    checks["least_speech_share_q12"] = LEAST_SPEECH_SHARE * 4096 * ("MEAN" in model.sections)
    checks["most_odd_speed_q12"] = MOST_ODD_SPEED * 4096
    checks["most_enrolled_odd_speed_q12"] = MOST_ENROLLED_ODD_SPEED * 4096
    checks["least_live_bands_q12"] = LEAST_LIVE_BANDS * 4096
    checks["least_steady_db_q8"] = LEAST_STEADY_DB * 256


def accept_any_agreement(checks: np.ndarray) -> None:
    """No take is then judged against the others, and no attempt is cut into voices."""
    for name in checks["agreement"].dtype.names or ():
        checks["agreement"][name] = BEYOND_ANY_Q12 if "distance" in name else -BEYOND_ANY_Q12


def fit_agreement(checks: np.ndarray, groups: Sequence[tuple[str, bool, list[np.ndarray]]]) -> None:
    """`groups` has honest enrolments' spkr_agreement, after their mode and whether their place is simulated."""

    def least(measure: str, modes: Sequence[str], shares: tuple[float, float], sign: int = 1) -> float:
        limits = []
        for simulated, share in zip((False, True), shares, strict=True):
            found = [each for mode, its, own in groups if mode in modes and its == simulated for each in own]
            honest = np.array(found, AGREEMENT)
            was_compared = (honest["word_fit_q12"] > NOT_ALIGNED_Q12) & (honest[measure] != NOTHING_COMPARED_Q12)
            values = sign * honest[measure][was_compared]
            # The lowest of a few lies well inside their range, so a normal tail stands in for what they cannot show.
            if len(values) * share >= 1:
                limits.append(np.quantile(values, share))
            elif len(values) > 1:
                limits.append(min(values.min(), stats.norm.ppf(share, values.mean(), values.std())))
        return sign * min(limits, default=-BEYOND_ANY_Q12)

    limits, free, phrase, digits = checks["agreement"], *([mode] for mode in MODES)
    limits["least_likeness_q12"] = [
        least("likeness_q12", free, REFUSING),
        least("likeness_q12", phrase, REFUSING),
        least("likeness_q12", digits, DROPPING_A_DIGIT),
    ]
    limits["least_piece_likeness_q12"] = least("piece_likeness_q12", free, TWO_VOICES_IN_A_TAKE)
    limits["least_stretch_likeness_q12"] = least("piece_likeness_q12", free, SPLITTING)
    limits["doubtful_likeness_q12"] = least("likeness_q12", phrase, (DOUBTING[0] / 2, DOUBTING[1] / 2))
    limits["most_voice_distance_q12"] = least("voice_distance_q12", phrase, REFUSING, -1)
    limits["doubtful_voice_distance_q12"] = least("voice_distance_q12", phrase, DOUBTING, -1)
    limits["least_closest_fit_q12"] = least("closest_fit_q12", phrase, UNLIKE_PHRASES)
    for measure in ("word_fit_q12", "word_lead_q12"):
        limits[f"least_{measure}"] = least(measure, phrase, OTHER_WORDS), least(measure, digits, DROPPING_A_DIGIT)
