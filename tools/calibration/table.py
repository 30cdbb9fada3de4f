"""Calibrates a new model on trial folders: every backend in every mode that the folders cover."""

from __future__ import annotations

import itertools
import operator
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

import numpy as np
from rich.progress import track

from edge_spkr.core.calibration_table import ADDING, empty_table
from edge_spkr.core.header import BACKENDS, MATCHERS, MODES
from edge_spkr.core.model import Model
from edge_spkr.evaluation.trials import TrialSet

from . import enrolment_checks
from .backgrounds import Recordings
from .evidence import Evidence
from .fitting import fit_voice, promise_over, with_the_words_of
from .gathering import Gathered, gather, gather_in_a_place
from .hearing import KINDS
from .near_misses import far_misses, gather_near_misses, holds_near_misses, near_misses
from .words import fit_words

# Templates help with a phrase. With digits they would take most of the time, and add next to nothing.
DEFAULT_WORDS = {"free": (), "phrase": ("dtw", "hmm"), "challenge": ("hmm",)}
T = TypeVar("T")
CLASSICAL = {"vq": ("vq",), "gmm": ("gmm",), "svm": ("svm",), "classic": ("vq", "gmm", "svm")}
CLEAN_NOISINESS = 0.4  # folders quieter than this are also heard in simulated places
LEAST_SIMULATED_STRANGERS = 3000  # a smaller folder would add only noise, unless it is the largest of its mode
UNKNOWN_REPETITION = 0.25  # of a free profile that an earlier release made


def _is_clean(evidence: Evidence) -> bool:
    noisiness, narrowband = (evidence.column(name)[evidence.is_judged] for name in ("noisiness", "narrowband"))
    return bool(len(noisiness) and noisiness.mean() < CLEAN_NOISINESS and narrowband.mean() < 0.5)


def _on_every_core(jobs: Sequence[Callable[[], T]], description: str) -> list[T]:
    """Threads will do, as the core runs without Python's lock."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(track(pool.map(operator.call, jobs), description, len(jobs)))


def measure(
    models: Sequence[Model], folders: Sequence[TrialSet], recordings: Recordings, places: int
) -> list[list[Gathered]]:
    """For each model: the folders as they are, and each quiet one in so many places of each kind."""
    found = _on_every_core([partial(gather, models, trials) for trials in folders], "Scoring the calibration trials")
    strangers = [len(each[0].evidence.of("stranger")) for each in found]
    jobs: list[Callable[[], list[Gathered]]] = [
        partial(gather, models, near_misses(trials)) for trials in folders if trials.mode != "free"
    ]
    jobs += [
        partial(gather, models, far_misses(trials, recordings)) for trials in folders if trials.mode == "challenge"
    ]
    for trials in filter(holds_near_misses, folders):
        jobs += [partial(gather_near_misses, models, trials, recordings, kind) for kind in KINDS]
    numbers = itertools.count()
    for trials, real, count in zip(folders, found, strangers, strict=True):
        most = max(n for n, each in zip(strangers, folders, strict=True) if each.mode == trials.mode)
        if _is_clean(real[0].evidence) and count >= min(LEAST_SIMULATED_STRANGERS, most):
            for number in itertools.islice(numbers, places):
                jobs += [partial(gather_in_a_place, models, trials, recordings, kind, number) for kind in KINDS]
    found += _on_every_core(jobs, "Scoring them in simulated places")
    return [list(its) for its in zip(*found, strict=True)]


def conditions(measured: Sequence[Gathered], mode: str, is_costly: bool = False) -> list[Evidence]:
    return [each.evidence for each in measured if each.mode == mode and (each.has_every_matcher or not is_costly)]


def fit_voices(measured: Sequence[Gathered], voice: Sequence[str], share: float = 1.0) -> dict[str, np.ndarray]:
    """A rule for each mode, with no word check. The score is the same in all, so they share weights and trials."""
    free, phrase, challenge = (conditions(measured, mode, "network" not in voice) for mode in MODES)
    worded = phrase + challenge
    promises = [
        promise_over(free or worded, worded),  # a free profile may be made of a few words, and a stranger may say them
        promise_over(phrase or worded or free, challenge),
        promise_over(worded or free),  # few corpora have each digit many times, so alone it would rest on few speakers
    ]
    return dict(zip(MODES, fit_voice(promises, voice, share), strict=True))


def with_words(voice_rule: np.ndarray, measured: Sequence[Gathered], mode: str, words: Sequence[str]) -> np.ndarray:
    rule = voice_rule.copy()
    rule["matchers"] |= sum(MATCHERS[name] for name in words)
    if words:
        fit_words(rule, conditions(measured, mode, is_costly=(mode, *words) == ("challenge", "dtw")), mode, words)
    return rule


def _fit_rules(table: np.ndarray, measured: Sequence[Gathered], default: tuple[str, ...]) -> None:
    """The classical matchers reward a shared room or microphone, so they judge only when asked for by name."""
    voices = {voice: fit_voices(measured, voice) for voice in (default, *CLASSICAL.values())}
    for rules, mode in zip(table["rules"], MODES, strict=True):
        if mode != "free" and not conditions(measured, mode):
            continue
        checked = cache(partial(with_words, voices[default][mode], measured, mode))
        for index, backend in enumerate(BACKENDS):
            if backend in ("dtw", "hmm"):
                rules[index] = checked((backend,)) if mode != "free" else rules[index]
            else:
                voice = voices[CLASSICAL.get(backend, default)][mode]
                rules[index] = with_the_words_of(checked(DEFAULT_WORDS[mode]), voice)
        rules[ADDING] = rules[BACKENDS.index("embedding" if mode == "free" else "hmm")]


def fit_table(model: Model, measured: Sequence[Gathered], voice: tuple[str, ...] = ("network",)) -> np.ndarray:
    table = empty_table()
    _fit_rules(table, measured, voice)
    table["checks"]["unknown_repetition_q12"] = UNKNOWN_REPETITION * 4096
    enrolment_checks.set_limits(table["checks"], model)
    enrolment_checks.fit_agreement(
        table["checks"], [(each.mode, bool(each.evidence.place), each.enrolments) for each in measured]
    )
    return table
