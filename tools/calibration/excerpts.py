"""Smaller, briefer and longer trial sets, cut from a folder's. False accepts come from a few pairs of like voices, so
many places with few trials each tell more than a few with all."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from edge_spkr.audio.sources import Audio
from edge_spkr.core.header import VISIT_TRIES
from edge_spkr.core.model import Model
from edge_spkr.evaluation.trials import TrialSet

from .backgrounds import Rng

FILES = 330  # takes and attempts, beyond which no further group of speakers is added
ATTEMPTS = 2 * VISIT_TRIES  # of each speaker in a group
BRIEF_SECONDS = (3.0, 1.5)  # of each take, and of an attempt
JOINED = 4  # attempts that make a long one


def _groups(trials: TrialSet) -> list[set[str]]:
    """Profiles and files that are tried against each other: those of one sex and phrase, say."""
    linked = DisjointSet([*trials.takes, *(trial.file for trial in trials.trials)])
    for trial in trials.without("wrong-phrase").trials:
        linked.merge(trial.profile, trial.file)
    return sorted(linked.subsets(), key=min)


def some_of(trials: TrialSet, rng: Rng) -> TrialSet:
    """One profile and a few attempts of each speaker, in as many groups as there is room for."""
    groups, speakers, chosen, files = _groups(trials), trials.speakers(), set[str](), 0
    for number in rng.permutation(len(groups)):
        own = defaultdict(list)
        for key in rng.permutation(sorted(groups[number])).tolist():
            own[speakers[key], key in trials.takes].append(key)
        for (_, is_profile), keys in own.items():
            chosen.update(keys[: 1 if is_profile else ATTEMPTS])
            files += len(trials.takes[keys[0]]) if is_profile else len(keys[:ATTEMPTS])
        if files >= FILES:
            break
    return replace(trials, trials=[trial for trial in trials.trials if {trial.profile, trial.file} <= chosen])


@dataclass(frozen=True)
class _Brief(TrialSet):
    def audio(self, file: str, model: Model) -> Audio:
        whole = super().audio(file, model)
        is_take = any(file == take.file for takes in self.takes.values() for take in takes)
        return Audio(whole.samples[: int(BRIEF_SECONDS[not is_take] * whole.sample_rate)], whole.sample_rate)


def brief(trials: TrialSet) -> TrialSet:
    return _Brief(trials.name, trials.folder, trials.takes, trials.trials)


@dataclass(frozen=True)
class _Long(TrialSet):
    parts: dict[str, list[str]]

    def audio(self, file: str, model: Model) -> Audio:
        return Audio.joined([TrialSet.audio(self, part, model) for part in self.parts.get(file, [file])])


def long(trials: TrialSet) -> TrialSet:
    """Each speaker's attempts, joined a few at a time where they are tried against the same profiles."""
    tried, alike = defaultdict(set), defaultdict(list)
    for trial in trials.trials:
        tried[trial.file].add((trial.profile, trial.kind))
    for file in sorted(tried):
        alike[frozenset(tried[file])].append(file)
    parts = {run[0]: run for files in alike.values() for run in np.array_split(files, -(-len(files) // JOINED))}
    kept = [trial for trial in trials.trials if trial.file in parts]
    return _Long(trials.name, trials.folder, trials.takes, kept, {file: list(run) for file, run in parts.items()})
