"""Smaller, briefer and longer trial sets, cut from a folder's. False accepts come from a few pairs of like voices, so
many places with few trials each tell more than a few with all."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

from scipy.cluster.hierarchy import DisjointSet

from edge_spkr.audio.sources import Audio
from edge_spkr.core.header import VISIT_TRIES
from edge_spkr.core.model import Model
from edge_spkr.evaluation.trials import TrialSet

from .backgrounds import Rng

FILES = 260  # takes and attempts, beyond which no further group of speakers is added
ATTEMPTS = 2 * VISIT_TRIES  # of each speaker in a group
BRIEF_SECONDS = (3.0, 1.6)  # of each take, and of an attempt
JOINED = 6  # attempts that make a long one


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
class _Recut(TrialSet):
    cut: Callable[[str, Model], Audio]

    def audio(self, file: str, model: Model) -> Audio:
        return self.cut(file, model)


def brief(trials: TrialSet) -> TrialSet:
    takes = {take.file for own in trials.takes.values() for take in own}

    def read(file: str, model: Model) -> Audio:
        whole = trials.audio(file, model)
        return Audio(whole.samples[: int(BRIEF_SECONDS[file not in takes] * whole.sample_rate)], whole.sample_rate)

    return _Recut(trials.name, trials.folder, trials.takes, trials.trials, read)


def long(trials: TrialSet) -> TrialSet:
    """Each speaker's attempts, joined a few at a time where they are tried against the same profiles."""
    tried, alike = defaultdict(set), defaultdict(list)
    for trial in trials.trials:
        tried[trial.file].add((trial.profile, trial.kind))
    for file in sorted(tried):
        alike[frozenset(tried[file])].append(file)
    runs = [files[start : start + JOINED] for files in alike.values() for start in range(0, len(files), JOINED)]
    parts = {run[0]: run for run in runs}

    def read(file: str, model: Model) -> Audio:
        return Audio.joined([trials.audio(part, model) for part in parts.get(file, [file])])

    return _Recut(trials.name, trials.folder, trials.takes, [t for t in trials.trials if t.file in parts], read)
