"""Runs trials for their evidence: as they were recorded, and as if everyone had spoken in one simulated place."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import PurePath

import numpy as np

from edge_spkr.attempt import Scoring
from edge_spkr.audio.sources import Audio
from edge_spkr.core import container
from edge_spkr.core.attempt import Claim
from edge_spkr.core.calibration_table import empty_table, read_table
from edge_spkr.core.enrolment import CoreEnrolment
from edge_spkr.core.header import EVIDENCE_NAMES, LOWEST_SCORE, MATCHERS, MODES, REASONS
from edge_spkr.core.model import Model, Profile
from edge_spkr.errors import EnrolmentRefused
from edge_spkr.evaluation.trials import TrialRun, TrialSet, is_trial_folder

from ..corpus.voices import plain_frontend
from . import enrolment_checks, excerpts
from .backgrounds import Recordings
from .evidence import Evidence
from .hearing import KINDS, hearing_in

# How the free-speech trials of successive places are cut. Strangers who say the enrolled words gain most when long.
LENGTHS = (None, excerpts.long, None, excerpts.brief, excerpts.long)
FEW_STRANGERS = 1000  # places made from so small a folder cannot calibrate the classical matchers, so it does
CLASSICAL_EVERY = 7  # places, as those matchers are slow and the default backend does not use them
_WORD_TERMS = [n for n, name in enumerate(EVIDENCE_NAMES) if name.startswith(("dtw_", "hmm_"))]


def gathering(model: Model, *, classical: bool, limits: bool = True) -> Model:
    """A copy whose default backend runs the matchers wanted, checks no takes against others, and never accepts."""
    table = empty_table()
    rules, checks = table["rules"], table["checks"]
    rules["matchers"] = sum(bit for name, bit in MATCHERS.items() if classical or name in ("network", "hmm"))
    rules["matchers"][MODES.index("phrase")] |= MATCHERS["dtw"]
    rules["matchers"][0] &= ~(MATCHERS["hmm"] | MATCHERS["dtw"])
    rules["thresholds_q12"], rules["word_weights_q12"] = -LOWEST_SCORE * 4096, 1
    enrolment_checks.accept_any_agreement(checks)
    if limits:
        enrolment_checks.set_limits(checks, model)
    return model.with_sections({"calb": table.tobytes()})


class Run(TrialRun):
    """It also notes how well each enrolment's takes agree."""

    @cached_property
    def enrolments(self) -> list[np.ndarray]:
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
        enrolment = CoreEnrolment(self._enrolling_model, self.mode, lean=True)
        for take in self.trials.takes[name]:
            audio = self._hear(take.file, True)
            enrolment.add(audio.samples, audio.sample_rate, take.text if self.mode == "challenge" else None)
        data, progress = enrolment.finish()
        if not data:
            raise EnrolmentRefused(name, REASONS[progress.reason])
        self.enrolments.append(enrolment.agreement())
        return Profile(self.scoring.model, data, name)

    @cached_property
    def _wordless(self) -> dict[str, Profile]:
        def as_free(profile: Profile) -> Profile:
            sections = container.unpack(memoryview(profile.data))
            head = bytes(sections["HEAD"][:8]) + bytes(4) + sections["HEAD"][12:]
            changes = {"HEAD": head, "REPT": np.int32(4096).tobytes()}
            return Profile(profile.model, container.pack({**sections, **changes}, b"ESPP"), profile.name)

        return {name: as_free(profile) for name, profile in self.profiles.items()}

    @cached_property
    def _stand_ins(self) -> dict[int, int]:
        """Searching every stranger's words would take most of the time. So each is taken to fit them as well as they
        fit their own profile's, in that trial."""
        trials = list(enumerate(self.trials.trials)) if self.mode != "free" else []
        own = {trial.file: n for n, trial in trials if trial.kind == "owner" and trial.profile in self.profiles}
        strangers = [(n, trial) for n, trial in trials if trial.kind == "stranger" and trial.profile in self.profiles]
        return {n: own[trial.file] for n, trial in strangers if trial.file in own}

    def claim(self, number: int) -> Claim:
        if number in self._stand_ins:
            return Claim(self._wordless[self.trials.trials[number].profile])
        return super().claim(number)

    def evidence(self, place: str, people: dict[str, str]) -> Evidence:
        results, strangers, owners = self.heard.results, [*self._stand_ins], [*self._stand_ins.values()]
        results["evidence_q12"][np.ix_(strangers, _WORD_TERMS)] = results["evidence_q12"][np.ix_(owners, _WORD_TERMS)]
        results["objection"][strangers] = results["objection"][owners]
        return Evidence.collect(self, place, people)


@dataclass(frozen=True)
class Gathered:
    mode: str
    evidence: Evidence
    enrolments: list[np.ndarray]  # spkr_agreement
    has_every_matcher: bool
    traits: frozenset[str] = frozenset()  # of the simulated place


def _people(trials: TrialSet) -> dict[str, str]:
    """In trial folders, profiles and files that are named SPEAKER-anything are one person's, in any folder."""
    speakers = trials.speakers()
    if not is_trial_folder(trials.folder):
        return speakers
    return {key: PurePath(speaker).name.split("-")[0] for key, speaker in speakers.items()}


def _gather_with(
    models: Sequence[Model],
    whole: TrialSet,
    trials: TrialSet,
    hear: Callable[[str, bool], Audio],
    classical: bool,
    kind: str = "",
    traits: frozenset[str] = frozenset(),
) -> list[Gathered]:
    heard_once, people = cache(hear), _people(whole)
    runs = (Run(trials, Scoring(gathering(model, classical=classical)), whole.mode, heard_once) for model in models)
    return [Gathered(whole.mode, run.evidence(kind, people), run.enrolments, classical, traits) for run in runs]


def gather(models: Sequence[Model], trials: TrialSet) -> list[Gathered]:
    """What each model finds in the trials as they were recorded."""
    is_small = 0 < sum(trial.kind == "stranger" for trial in trials.trials) < FEW_STRANGERS
    return _gather_with(models, trials, trials, lambda file, _: trials.audio(file, plain_frontend()), is_small)


def gather_in_a_place(
    models: Sequence[Model], whole: TrialSet, recordings: Recordings, kind: str, number: int
) -> list[Gathered]:
    """The same for some of the trials, in the place of this kind that has this number."""
    rng, turn = np.random.default_rng(zlib.crc32(f"{kind} {number}".encode())), number + KINDS.index(kind)
    trials = excerpts.some_of(whole, rng)
    if whole.mode == "free" and (cut := LENGTHS[turn % len(LENGTHS)]):
        trials = replace(cut(trials), name=f"{whole.name} {cut.__name__}")
    place, hear = hearing_in(kind, trials, plain_frontend(), recordings, rng, number)
    return _gather_with(models, whole, trials, hear, turn % CLASSICAL_EVERY == 0, kind, place.traits)
