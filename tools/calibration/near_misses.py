"""Owners' attempts that are nearly right, cut and joined from right ones. The word check is fitted against them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edge_spkr.audio.sources import Audio
from edge_spkr.core.header import PROMPT_DIGITS
from edge_spkr.core.model import Model
from edge_spkr.evaluation.trials import Trial, TrialSet

from ..corpus.voices import plain_frontend

MOST_ATTEMPTS = 200
PHRASE_PARTS = 3
SUFFIX = " near misses"


@dataclass(frozen=True)
class _Edited(TrialSet):
    edits: dict[str, Audio]

    def audio(self, file: str, model: Model) -> Audio:
        return self.edits[file] if file in self.edits else super().audio(file, model)


def _parts(audio: Audio, count: int) -> list[np.ndarray]:
    """About evenly long within the speech, and cut where it is quietest."""
    hop = audio.sample_rate // 100
    blocks = audio.samples[: len(audio.samples) // hop * hop].reshape(-1, hop).astype(float)
    levels = np.convolve(blocks.std(1), np.ones(5), "same")
    first, last = np.flatnonzero(levels >= levels.max() / 8)[[0, -1]]
    reach = (last - first) // count // 4 + 1
    starts = [max(round(at) - reach, 0) for at in np.linspace(first, last, count + 1)[1:-1]]
    return np.split(audio.samples, [hop * (start + levels[start : start + 2 * reach].argmin()) for start in starts])


def _near_miss(trials: TrialSet, trial: Trial, rng: np.random.Generator) -> Audio | None:
    audio = trials.audio(trial.file, plain_frontend())
    if trials.mode == "phrase":
        parts, at = _parts(audio, PHRASE_PARTS), int(rng.integers(PHRASE_PARTS))
        parts[at : at + 1] = [parts[at - 1]] if rng.random() < 0.5 else []
        return Audio(np.concatenate(parts), audio.sample_rate)
    if rng.random() < 0.3:
        parts = _parts(audio, PROMPT_DIGITS)
        return Audio(np.concatenate(parts[1:] if rng.random() < 0.5 else parts[:-1]), audio.sample_rate)
    takes = trials.takes[trial.profile]
    take = takes[int(rng.integers(len(takes)))]
    extra = trials.audio(take.file, plain_frontend())
    if len(take.text) != 1 or extra.sample_rate != audio.sample_rate:
        return None
    return Audio.joined([audio, extra][:: int(rng.choice([1, -1]))])


def near_misses(trials: TrialSet) -> TrialSet:
    """A phrase loses a third, or says another third twice. An answer loses a digit, or gains an enrolled one."""
    rng, listed, edits = np.random.default_rng(0), [], {}
    owners = [trial for trial in trials.trials if trial.kind == "owner"]
    for trial in owners[:: 1 + len(owners) // MOST_ATTEMPTS]:
        listed.append(trial)
        if edited := _near_miss(trials, trial, rng):
            edits[f"{trial.file} edited"] = edited
            listed.append(Trial(trial.profile, f"{trial.file} edited", trial.prompt, "wrong-phrase"))
    return _Edited(trials.name + SUFFIX, trials.folder, trials.takes, listed, edits)
