"""Calibrates a new model on trial folders: every backend in every mode that the folders cover."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from rich.progress import track

from edge_spkr.attempt import EVIDENCE, Scoring
from edge_spkr.calibration.fitting import Evidence, fit_rule
from edge_spkr.core.calibration_table import TABLE
from edge_spkr.core.model import BACKENDS, MODES, Model
from edge_spkr.evaluation.trials import TrialRun, TrialSet

from . import enrolment_checks
from .conditions import EVERY_MODE, FREE_SPEECH, Condition

DEFAULT_WORDS = ("dtw", "hmm")
CLEAN_NOISINESS = 0.4  # folders quieter than this are also heard in simulated conditions


def matchers_of(backend: str, mode: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those that score the voice, and those that check the words."""
    words = () if mode == "free" else (backend,) if backend in ("dtw", "hmm") else DEFAULT_WORDS
    alone = {
        "embedding": ("network",),
        "vq": ("vq",),
        "gmm": ("gmm",),
        "svm": ("svm",),
        "classic": ("vq", "gmm", "svm"),
    }
    # In free speech the classical matchers gain only where each speaker has a microphone of their own.
    return alone.get(backend, ("network", "vq", words[0]) if words else ("network",)), words


@dataclass(frozen=True)
class Measurements:
    evidence: dict[str, list[Evidence]]  # by mode
    enrolments: list[tuple[str, list[enrolment_checks.Honest]]]


def measure(model: Model, folders: Sequence[TrialSet], noises: list[np.ndarray], simulate: bool = True) -> Measurements:
    scoring = Scoring(model.with_sections({"calb": None}), EVIDENCE)
    found = Measurements({mode: [] for mode in MODES}, [])
    for trials in track(folders, "Scoring the calibration trials"):
        real = Evidence.collect(TrialRun(trials, scoring, trials.mode))
        found.evidence[trials.mode].append(real)
        found.enrolments.append((trials.mode, enrolment_checks.measure(trials, scoring)))
        is_clean = (
            len(real.values)
            and real.column("noisiness").mean() < CLEAN_NOISINESS
            and real.column("narrowband").mean() < 0.5
        )
        conditions: tuple[Condition, ...] = EVERY_MODE + (FREE_SPEECH if trials.mode == "free" else ())
        for condition in conditions if simulate and is_clean else ():
            run = TrialRun(trials, scoring, trials.mode, partial(condition.record, trials, noises))
            found.evidence[trials.mode].append(Evidence.collect(run, f"{trials.name} {condition.name}"))
    return found


def fit_backend(evidence: dict[str, list[Evidence]], mode: str, backend: str) -> np.ndarray:
    # Every mode must hold against strangers who say a short enrolled phrase, as they score highest.
    others = [] if mode == "phrase" else evidence["phrase"]
    own = evidence[mode] or others or evidence["challenge"]
    return fit_rule(own, mode, *matchers_of(backend, mode), also=[] if own is others else others)


def fit_table(measured: Measurements) -> np.ndarray:
    table = np.zeros((), TABLE)
    for m, mode in enumerate(MODES):
        for b, backend in enumerate(BACKENDS):
            if (measured.evidence[mode] or mode == "free") and not (mode == "free" and backend in ("dtw", "hmm")):
                table["rules"][m, b] = fit_backend(measured.evidence, mode, backend)
    owners = [
        each
        for each in measured.evidence["free"] or [e for sets in measured.evidence.values() for e in sets]
        if not each.simulated
    ]
    enrolment_checks.fit_checks(table, measured.enrolments, owners[:1])
    return table
