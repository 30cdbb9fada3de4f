"""The model's "calb" section as an array: fusion weights, thresholds and enrolment checks (spkr_calibration in C)."""

from __future__ import annotations

import numpy as np

from .._native import lib
from .model import BACKENDS, MODES, Model

MATCHERS = {"vq": 1, "gmm": 2, "svm": 4, "dtw": 8, "hmm": 16, "network": 32}
THRESHOLD_RATES = 10.0 ** -np.arange(1, 9)
EVIDENCE_NAMES = tuple(
    name.removeprefix("SPKR_E_").lower()
    for name in sorted((name for name in dir(lib) if name.startswith("SPKR_E_")), key=lambda name: getattr(lib, name))
)

RULE = np.dtype(
    [
        ("matchers", "<i4"),
        ("rarest_one_in", "<u4"),
        ("thresholds_q12", "<i4", len(THRESHOLD_RATES)),
        ("voice_weights_q12", "<i4", len(EVIDENCE_NAMES)),
        ("word_weights_q12", "<i4", len(EVIDENCE_NAMES)),
        ("word_threshold_q12", "<i4"),
    ]
)
TABLE = np.dtype(
    [
        ("same_voice_base_q12", "<i4"),
        ("same_voice_slope_q12", "<i4"),
        ("other_day_allowance_q12", "<i4"),
        ("same_words_base_q12", "<i4", 2),
        ("same_words_slope_q12", "<i4", 2),
        ("rules", RULE, (len(MODES), len(BACKENDS))),
    ]
)


def read_table(model: Model) -> np.ndarray:
    """A copy; all zeros for a model that was never calibrated."""
    return np.frombuffer(model.sections.get("calb", bytes(TABLE.itemsize)), TABLE).reshape(()).copy()


def rarest_rate(model: Model, mode: str, backend: str) -> float:
    """0 where there is no rule, and so no accept at any rate."""
    one_in = int(read_table(model)["rules"]["rarest_one_in"][MODES.index(mode), BACKENDS.index(backend)])
    return 1 / one_in if one_in else 0.0


def cohort_section(unit_vectors: np.ndarray) -> bytes:
    """Scores are normalised by the nearest sixth or so of these."""
    count, length = unit_vectors.shape
    rows = np.clip(np.round(unit_vectors * 256), -127, 127).astype(np.int8)
    return np.array([length, count, min(max(count // 6, 20), count)], "<i4").tobytes() + rows.tobytes()
