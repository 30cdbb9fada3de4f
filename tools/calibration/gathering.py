"""Runs trials for their evidence: as they were recorded, and as if everyone had spoken in one simulated place."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edge_spkr.attempt import Scoring
from edge_spkr.core.calibration_table import empty_table, read_table
from edge_spkr.core.enrolment import CoreEnrolment
from edge_spkr.core.header import LOWEST_SCORE, MATCHERS, MODES, REASONS, VISIT_TRIES
from edge_spkr.core.model import Model, Profile
from edge_spkr.errors import EnrolmentRefused
from edge_spkr.evaluation.trials import TrialRun, TrialSet

from ..corpus.voices import plain_frontend
from . import enrolment_checks
from .backgrounds import Recordings
from .evidence import Evidence
from .hearing import hearing_in

ATTEMPTS_IN_A_PLACE = 220  # false accepts come from a few pairs of voices, so more places tell more than more trials


def gathering(model: Model, *, classical: bool, limits: bool = True) -> Model:
    """A copy whose default backend runs the matchers wanted, checks no takes against others, and never accepts."""
    table = empty_table()
    rules, checks = table["rules"], table["checks"]
    rules["matchers"] = sum(bit for name, bit in MATCHERS.items() if classical or name in ("network", "hmm"))
    rules["matchers"][MODES.index("phrase")] |= MATCHERS["dtw"]
    rules["matchers"][0] &= ~(MATCHERS["hmm"] | MATCHERS["dtw"])
    rules["thresholds_q12"], rules["word_weights_q12"] = -LOWEST_SCORE * 4096, 1
    checks["same_voice_base_q12"] = checks["same_words_base_q12"] = -2 * 4096
    if limits:
        enrolment_checks.set_limits(checks, model)
    return model.with_sections({"calb": table.tobytes()})


class Run(TrialRun):
    """It also notes how well each enrolment's takes agree."""

    @cached_property
    def enrolments(self) -> list[enrolment_checks.Honest]:
        return []

    @cached_property
    def _enrolling_model(self) -> Model:
        """The network of 0.1.0 has no band mean. Its profiles were made before there were limits or a foreground."""
        model = self.scoring.model
        if "MEAN" in model.sections:
            return model
        classical = bool(read_table(model)["rules"]["matchers"][0, 0] & MATCHERS["vq"])
        return gathering(model, classical=classical, limits=False).with_sections({"tune": None})

    def _enrol(self, name: str) -> Profile:
        enrolment, kept = CoreEnrolment(self._enrolling_model, self.mode, lean=True), []
        for take in self.trials.takes[name]:
            audio = self._hear(take.file, True)
            progress = enrolment.add(audio.samples, audio.sample_rate, take.text if self.mode == "challenge" else None)
            if REASONS[progress.reason] == "match":
                kept.append(progress)
            elif len(take.text) != 1:  # the core excuses a few single digits
                raise EnrolmentRefused(name, REASONS[progress.reason])
        data, progress = enrolment.finish()
        if not data:
            raise EnrolmentRefused(name, REASONS[progress.reason])
        if len(kept) > 1:
            self.enrolments.append(enrolment_checks.Honest.of(self.scoring.model, enrolment, kept, progress))
        return Profile(self.scoring.model, data, name)


@dataclass(frozen=True)
class Gathered:
    mode: str
    evidence: Evidence
    enrolments: list[enrolment_checks.Honest]
    has_every_matcher: bool
    traits: frozenset[str] = frozenset()  # of the simulated place


def gather(model: Model, trials: TrialSet, *, classical: bool = True) -> Gathered:
    run = Run(trials, Scoring(gathering(model, classical=classical)), trials.mode)
    return Gathered(trials.mode, Evidence.collect(run), run.enrolments, classical)


def _some_attempts(trials: TrialSet, rng: np.random.Generator) -> TrialSet:
    """In runs of files whose names are alike, so that a speaker's tries at one profile stay together for visits."""
    files = sorted({trial.file for trial in trials.trials})
    runs = [files[start : start + 2 * VISIT_TRIES] for start in range(0, len(files), 2 * VISIT_TRIES)]
    chosen = {file for n in rng.permutation(len(runs))[: ATTEMPTS_IN_A_PLACE // (2 * VISIT_TRIES)] for file in runs[n]}
    return replace(trials, trials=[trial for trial in trials.trials if trial.file in chosen])


def gather_in_places(model: Model, trials: TrialSet, recordings: Recordings, kind: str, count: int) -> list[Gathered]:
    """The costly matchers, which the default backend does not use, run in the first place alone."""
    found = []
    for number in range(count):
        rng = np.random.default_rng(zlib.crc32(f"{trials.name} {kind} {number}".encode()))
        place, hear = hearing_in(kind, trials, plain_frontend(), recordings, rng)
        scoring = Scoring(gathering(model, classical=not number))
        run = Run(_some_attempts(trials, rng), scoring, trials.mode, hear)
        found.append(Gathered(trials.mode, Evidence.collect(run, kind), run.enrolments, not number, place.traits))
    return found
