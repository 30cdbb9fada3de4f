"""Calibrates a new model on trial folders: every backend in every mode that the folders cover."""

from __future__ import annotations

import operator
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import numpy as np
from rich.progress import track

from edge_spkr.core.calibration_table import ADDING, empty_table
from edge_spkr.core.header import BACKENDS, MODES
from edge_spkr.core.model import Model
from edge_spkr.evaluation.trials import TrialSet

from . import enrolment_checks
from .backgrounds import Recordings
from .evidence import Evidence
from .fitting import USUAL_CAUTION, Caution, fit_rule
from .gathering import Gathered, gather, gather_in_places
from .hearing import KINDS
from .near_misses import near_misses

# Templates help with a phrase. With digits they would take most of the time, and add next to nothing.
DEFAULT_WORDS = {"free": (), "phrase": ("dtw", "hmm"), "challenge": ("hmm",)}
T = TypeVar("T")
CLASSICAL = {"vq": ("vq",), "gmm": ("gmm",), "svm": ("svm",), "classic": ("vq", "gmm", "svm")}
CLEAN_NOISINESS = 0.4  # folders quieter than this are also heard in simulated places
FEW_SPEAKERS = 20  # a folder with fewer is heard in three times the places
LEAST_SIMULATED_STRANGERS = 0.3  # of those in the mode's largest folder; a smaller folder would add only noise


def matchers_of(backend: str, mode: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those that score the voice, and those that check the words.

    The classical matchers and the alignment's fit let strangers in where they share a room or microphone, so the voice
    is the network's to judge unless they are asked for by name."""
    words = (backend,) if backend in ("dtw", "hmm") else DEFAULT_WORDS[mode]
    return CLASSICAL.get(backend, ("network",)), words


def _is_clean(evidence: Evidence) -> bool:
    noisiness, narrowband = (evidence.column(name)[evidence.is_judged] for name in ("noisiness", "narrowband"))
    return bool(len(noisiness) and noisiness.mean() < CLEAN_NOISINESS and narrowband.mean() < 0.5)


def _on_every_core(jobs: Sequence[Callable[[], T]], description: str) -> list[T]:
    """Threads will do, as the core runs without Python's lock."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(track(pool.map(operator.call, jobs), description, len(jobs)))


def measure(model: Model, folders: Sequence[TrialSet], recordings: Recordings, places: int) -> list[Gathered]:
    found = _on_every_core([partial(gather, model, trials) for trials in folders], "Scoring the calibration trials")
    strangers = [len(each.evidence.of("stranger")) for each in found]
    jobs: list[Callable[[], Sequence[Gathered]]] = []
    for trials, real, count in zip(folders, found, strangers, strict=True):
        if trials.mode != "free":
            jobs.append(partial(lambda edited: [gather(model, edited)], near_misses(trials)))
        most = max(n for n, each in zip(strangers, found, strict=True) if each.mode == trials.mode)
        if _is_clean(real.evidence) and count >= LEAST_SIMULATED_STRANGERS * most:
            kinds = KINDS if trials.mode == "free" else KINDS[:-1]  # only free speech can be cut brief
            each = places * (3 if len(set(real.evidence.claimed)) < FEW_SPEAKERS else 1)
            jobs += [partial(gather_in_places, model, trials, recordings, kind, each) for kind in kinds]
    return found + [each for done in _on_every_core(jobs, "Scoring them in simulated places") for each in done]


def conditions(measured: Sequence[Gathered], mode: str, backend: str = "default") -> list[Evidence]:
    is_costly = backend in CLASSICAL or (backend, mode) == ("dtw", "challenge")
    return [each.evidence for each in measured if each.mode == mode and (each.has_every_matcher or not is_costly)]


def caution_for(mode: str) -> Caution:
    """The digit folders have few speakers, so the more a mode rests on them, the nearer its weights stay to the plain
    regression's."""
    return USUAL_CAUTION._replace(pull={"phrase": 0.15, "challenge": 0.4}.get(mode, USUAL_CAUTION.pull))


def fit_backend(measured: Sequence[Gathered], mode: str, backend: str, caution: Caution | None = None) -> np.ndarray:
    phrases = conditions(measured, "phrase", backend)
    own = conditions(measured, mode, backend) or phrases or conditions(measured, "challenge", backend)
    # A free profile may be made of a few short takes, and a stranger who says the same words scores highest.
    also = [each for each in phrases if not each.place and mode == "free" and own is not phrases]
    voice, words = matchers_of(backend, mode)
    return fit_rule(own, mode, voice, words, also, caution or caution_for(mode))


def fit_table(model: Model, measured: Sequence[Gathered], caution: Caution | None = None) -> np.ndarray:
    table = empty_table()
    for rules, mode in zip(table["rules"], MODES, strict=True):
        if mode != "free" and not conditions(measured, mode):
            continue
        fitted: dict[tuple, np.ndarray] = {}
        for index, backend in enumerate(BACKENDS):
            if mode != "free" or backend not in ("dtw", "hmm"):
                if (key := matchers_of(backend, mode)) not in fitted:
                    fitted[key] = fit_backend(measured, mode, backend, caution)
                rules[index] = fitted[key]
        rules[ADDING] = rules[BACKENDS.index("embedding" if mode == "free" else "hmm")]
    enrolments: dict[tuple[str, str], list[enrolment_checks.Honest]] = defaultdict(list)
    for each in measured:
        enrolments[each.mode, "" if each.evidence.place else each.evidence.name] += each.enrolments
    real = sorted((each for each in measured if not each.evidence.place), key=lambda each: each.mode != "free")
    enrolment_checks.set_limits(table["checks"], model)
    enrolment_checks.fit_checks(
        table["checks"], [(mode, not name, own) for (mode, name), own in enrolments.items()], [real[0].evidence]
    )
    return table
