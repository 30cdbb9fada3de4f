"""The model's "calb" and "tune" sections as arrays, and the core's verdict under a rule."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._native import ffi, lib
from .header import BACKENDS, EVIDENCE_NAMES, MODES, dtype_of
from .model_file import ModelFile

THRESHOLD_RATES = 10.0 ** -np.arange(1, lib.SPKR_THRESHOLDS + 1)
DEFAULT_KNOT = 2  # the default rate's place among them
UNREACHABLE_Q12: int = -lib.SPKR_LOWEST_SCORE_Q12
ADDING: int = lib.SPKR_ADDING_RULE  # its place among a mode's rules, after the backends'
RULE, CHECKS, SETTINGS, RESULT = map(dtype_of, ("spkr_rule", "spkr_checks", "spkr_settings", "spkr_result"))
TABLE = np.dtype([("counts", "<i4", 4), ("checks", CHECKS), ("rules", RULE, (len(MODES), lib.SPKR_RULES))])
MOST_COHORT = 1024
_RULE_TAIL = (RULE.itemsize - ffi.offsetof("spkr_rule", "word_threshold_q12")) // 4


def empty_table() -> np.ndarray:
    table = np.zeros((), TABLE)
    table["counts"] = CHECKS.itemsize // 4, len(EVIDENCE_NAMES), lib.SPKR_RULES, _RULE_TAIL
    return table


def read_table(model: ModelFile) -> np.ndarray:
    """A copy in today's layout, whatever the file's. It has no rules if the model was never calibrated."""
    table = empty_table()
    table["checks"] = np.frombuffer(ffi.buffer(lib.spkr_model_checks(model.handle)), CHECKS)[0]
    for mode, index in np.ndindex(table["rules"].shape):
        lib.spkr_model_rule(model.handle, mode, index, ffi.from_buffer("spkr_rule *", table["rules"][mode, index:]))
    return table


def raised(table: np.ndarray, amounts_q12: np.ndarray) -> np.ndarray:
    """A copy with each mode's thresholds higher by its amount."""
    table = table.copy()
    table["rules"]["thresholds_q12"] += np.reshape(amounts_q12, (-1, 1, 1))
    return table


def read_settings(model: ModelFile) -> np.ndarray:
    return np.frombuffer(ffi.buffer(lib.spkr_model_settings(model.handle)), SETTINGS).reshape(()).copy()


def rarest_rate(model: ModelFile, mode: str, backend: str) -> float:
    """0 where there is no rule, and so no accept at any rate."""
    rule = ffi.new("spkr_rule *")
    lib.spkr_model_rule(model.handle, MODES.index(mode), BACKENDS.index(backend) if backend in BACKENDS else -1, rule)
    is_reachable = rule.rarest_one_in and rule.thresholds_q12[0] < UNREACHABLE_Q12
    return 1 / rule.rarest_one_in if is_reachable else 0.0


def as_core_results(results: np.ndarray) -> Any:
    return ffi.from_buffer("spkr_result[]", results)


def judged(results: np.ndarray, rule: np.ndarray, one_in: int = 0) -> np.ndarray:
    """Attempts' results as they would have been under this rule, at one false accept in so many or at the default."""
    results = results.copy()
    pointers = ffi.from_buffer("spkr_rule *", rule.tobytes()), ffi.from_buffer("spkr_result[]", results)
    lib.spkr_rule_judge(pointers[0], one_in, pointers[1], len(results))
    return results


def judged_as_visits(results: np.ndarray, agreements: np.ndarray, rule: np.ndarray, one_in: int = 0) -> np.ndarray:
    """Both are [visit, try]. `agreements` are the cosines of the first and second, first and third, and last two."""
    results, agreements_q12 = results.copy(), np.ascontiguousarray(agreements * 4096, np.int32)
    arrays = ffi.from_buffer("spkr_result[]", results), ffi.from_buffer("int32_t[]", agreements_q12)
    lib.spkr_rule_judge_visits(ffi.from_buffer("spkr_rule *", rule.tobytes()), one_in, *arrays, len(results))
    return results


def cohort_section(vectors: np.ndarray, nearest: int | None = None) -> bytes:
    """Crowding is the mean cosine with the nearest of these: by default, a sixth or so."""
    count, length = vectors.shape
    rows = np.clip(np.round(vectors * 256), -127, 127).astype(np.int8)
    return np.array([length, count, min(nearest or max(count // 6, 20), count)], "<i4").tobytes() + rows.tobytes()
