"""Scores a system on a trial folder. Features and scores are cached on disk."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from edge_spkr.attempt import Attempt, Scoring
from edge_spkr.core.calibration_table import read_table
from edge_spkr.core.model import Model
from edge_spkr.core.shipped import DEFAULT_MODEL
from edge_spkr.evaluation.trials import TrialRun

from ..calibration.enrolment_checks import accept_any_agreement
from ..frontend.tables import RATE, WARPS
from . import codebooks, mixtures, neural, sequences, vectors
from .classifier import Classifier, Person, Setting
from .features import extractor
from .grid import Analysis, System
from .processing import fit_processing, speech_mask
from .recordings import Folder, Recordings

CLASSIFIERS: dict[str, Callable[[Setting, list[Person]], Classifier]] = {
    "vq": codebooks.Vq,
    "gmm": mixtures.OwnGmm,
    "gmm-ubm": mixtures.GmmUbm,
    "svm": vectors.Svm,
    "gmm-svm-serial": vectors.Serial,
    "gmm-svm-parallel": vectors.Parallel,
    "ivector": vectors.Ivector,
    "dtw": sequences.Dtw,
    "hmm": sequences.Hmm,
    "mlp": neural.Mlp,
    "rbf": neural.Rbf,
    "pnn": neural.Pnn,
}
TIMED_PROBES = 20


@dataclass(frozen=True)
class Scored:
    scores: np.ndarray  # for each trial
    shared_bytes: int
    profile_bytes: int
    cpu_ms: float  # for each second of audio, against one profile


def fused(parts: list[Scored], first_weight: float) -> Scored:
    """Each part's scores are standardised over the folder, which uses no labels, and summed."""
    if len(parts) == 1:
        return parts[0]
    standard = [(part.scores - part.scores.mean()) / (part.scores.std() + 1e-12) for part in parts]
    return Scored(
        first_weight * standard[0] + sum(standard[1:]),
        sum(part.shared_bytes for part in parts),
        sum(part.profile_bytes for part in parts),
        sum(part.cpu_ms for part in parts),
    )


class Lab:
    def __init__(self, background: Recordings, cache: Path, seed: int) -> None:
        self._background, self._cache, self._seed = background, cache, seed
        sources = [*sorted(Path(__file__).parents[1].rglob("*.py")), DEFAULT_MODEL]
        self._version = hashlib.sha256(b"".join(file.read_bytes() for file in sources)).hexdigest()
        self._extractor = lru_cache(None)(lambda analysis: extractor(analysis, background.samples))
        self._masks = lru_cache(8)(lambda heard, method: [speech_mask(each, method) for each in heard.samples])
        cache.mkdir(parents=True, exist_ok=True)

    def _cached(self, key: tuple, compute: Callable[[], Any]) -> Any:
        path = self._cache / joblib.hash(repr((self._version, self._background.digest, key)))
        if not path.exists():
            joblib.dump(compute(), path.with_suffix(".partial"))
            path.with_suffix(".partial").replace(path)
        return joblib.load(path)

    def score(self, system: System, folder: Folder) -> Scored:
        def alone(part: System) -> Scored:
            compute = (
                (lambda: _score_in_core(folder))
                if part.classifier == "embedding"
                else (lambda: self._score(part, folder))
            )
            return self._cached((part, folder.digest, self._seed), compute)

        return fused([alone(part) for part in system.scorers()], system.weight)

    def _statics(self, analysis: Analysis, heard: Recordings) -> tuple[list[np.ndarray], float]:
        """And the milliseconds that a second of audio took."""

        def extract() -> tuple[list[np.ndarray], float]:
            one, samples = self._extractor(analysis), heard.samples
            started = time.process_time()
            statics = [one(each).astype(np.float32) for each in samples]
            return statics, 1000 * (time.process_time() - started) * RATE / sum(map(len, samples))

        # The core computes its features faster than a disk returns them.
        return extract() if analysis.features in WARPS else self._cached((analysis, heard.digest), extract)

    def _frames(
        self, system: System, heard: Recordings
    ) -> tuple[list[np.ndarray], list[np.ndarray], list[slice], float]:
        """Of the background and of these recordings, the columns that are modelled apart, and the cost."""
        parts = [(self._statics(each, self._background)[0], *self._statics(each, heard)) for each in system.analyses()]
        streams = [[part] for part in parts] if system.fusion == "model" else [parts]
        masks = [self._masks(each, system.silence) for each in (self._background, heard)]
        processed = []
        for stream in streams:
            statics = [_side_by_side([part[side] for part in stream]) for side in (0, 1)]  # type: ignore[misc]
            process = fit_processing(system, statics[0], masks[0])
            processed.append([list(map(process, *pair)) for pair in zip(statics, masks, strict=True)])
        edges = np.cumsum([0, *(stream[0][0].shape[1] for stream in processed)])
        background, frames = (_side_by_side([stream[side] for stream in processed]) for side in (0, 1))
        return background, frames, [slice(*pair) for pair in pairwise(edges)], sum(part[2] for part in parts)

    def _score(self, system: System, folder: Folder) -> Scored:
        background, frames, streams, feature_ms = self._frames(system, folder.recordings)
        people = [Person([frames[n] for n, _ in takes], [text for _, text in takes]) for takes in folder.people]
        classifier = CLASSIFIERS[system.classifier](Setting(system, background, streams, self._seed), people)
        scores = np.zeros(len(folder.trials))
        for probe in folder.probes:
            scores[probe.trials] = classifier.score(frames[probe.recording], probe.claims, probe.prompt)
        timed, started = folder.probes[:TIMED_PROBES], time.process_time()
        for probe in timed:
            classifier.score(frames[probe.recording], probe.claims[:1], probe.prompt)
        seconds = sum(len(folder.recordings.samples[probe.recording]) for probe in timed) / RATE
        shared, personal = (4 * sum(part.size for part in parts) for parts in (classifier.shared, classifier.personal))
        return Scored(
            scores, shared, personal // len(people), feature_ms + 1000 * (time.process_time() - started) / seconds
        )


def _side_by_side(features: list[list[np.ndarray]]) -> list[np.ndarray]:
    return [np.hstack(columns) for columns in zip(*features, strict=True)]


def _score_in_core(folder: Folder) -> Scored:
    """The default model's network. Its enrolment checks are switched off, as the other classifiers have none."""
    model = Model.load()
    table = read_table(model)
    accept_any_agreement(table["checks"])
    scoring = Scoring(model.with_sections({"calb": table.tobytes()}), "embedding")
    run = TrialRun(replace(folder.listed, trials=folder.trials), scoring, "free")
    cpu_ms = 0.0
    for audio, _, claims in run.claims_by_file():
        started = time.process_time()
        Attempt(scoring, claims[:1], audio.sample_rate).push_all(audio).finish()
        cpu_ms = 1000 * (time.process_time() - started) * audio.sample_rate / max(len(audio.samples), 1)
        break
    shared = sum(len(model.sections[tag]) for tag in ("NETW", "POOL", "coho"))
    profile_bytes = 2 * int.from_bytes(model.sections["POOL"][:4], "little")
    return Scored(np.array([result.score for result in run.results()]), shared, profile_bytes, cpu_ms)
