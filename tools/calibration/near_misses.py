"""Owners' attempts that are nearly right, cut and joined from right ones. The word check is fitted against them."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge_spkr.audio.sources import Audio
from edge_spkr.core.header import PROMPT_DIGITS, RATE
from edge_spkr.core.model import Model
from edge_spkr.evaluation.trials import Trial, TrialSet

from ..corpus.voices import plain_frontend, to_pcm
from .backgrounds import Recordings, talker
from .gathering import Gathered, gather
from .hearing import hearing_in

MOST_ATTEMPTS = 200
PHRASE_PARTS = 3
IN_A_PLACE = 6, 3  # attempts of each profile: near misses, and right ones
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


def far_misses(trials: TrialSet, recordings: Recordings) -> TrialSet:
    """Answers that stop early, play backwards, or are any talk. A fit that never met them may favour them."""
    rng, listed, edits = np.random.default_rng(1), [], {}
    owners = [trial for trial in trials.trials if trial.kind == "owner"]
    for number, trial in enumerate(owners[:: 1 + len(owners) // MOST_ATTEMPTS]):
        audio = trials.audio(trial.file, plain_frontend())
        if number % 2 and recordings.talk:
            talk = talker(recordings, rng)[: int(rng.uniform(1.5, 5) * RATE)]
            edited = Audio(to_pcm(talk / 30), RATE)
        elif number % 3:
            parts = _parts(audio, PROMPT_DIGITS)[: rng.integers(1, PROMPT_DIGITS - 1)]
            edited = Audio(np.concatenate(parts), audio.sample_rate)
        else:
            edited = Audio(audio.samples[::-1].copy(), audio.sample_rate)
        edits[f"{trial.file} edited"] = edited
        listed.append(Trial(trial.profile, f"{trial.file} edited", trial.prompt, "wrong-phrase"))
    return _Edited(f"{trials.name} far misses", trials.folder, trials.takes, owners[::20] + listed, edits)


def holds_near_misses(trials: TrialSet) -> bool:
    """Its wrong phrases were recorded as such, and are not other profiles' right ones."""
    right, wrong = ({trial.file for trial in trials.trials if trial.kind == kind} for kind in ("owner", "wrong-phrase"))
    return bool(wrong) and not wrong & right


def gather_near_misses(models: Sequence[Model], trials: TrialSet, recordings: Recordings, kind: str) -> list[Gathered]:
    """In a simulated place. Without these, a fit takes a noisy enrolment as an excuse for any wrong word."""
    rng, listed = np.random.default_rng(zlib.crc32(f"near {kind}".encode())), []
    for profile in trials.takes:
        for trial_kind, count in zip(("wrong-phrase", "owner"), IN_A_PLACE, strict=True):
            own = [trial for trial in trials.trials if (trial.profile, trial.kind) == (profile, trial_kind)]
            listed += [own[number] for number in rng.permutation(len(own))[:count]]
    _, hear = hearing_in(kind, trials, plain_frontend(), recordings, rng)
    heard = {take.file: hear(take.file, True) for takes in trials.takes.values() for take in takes}
    heard |= {trial.file: hear(trial.file, False) for trial in listed}
    found = gather(models, _Edited(trials.name, trials.folder, trials.takes, listed, heard))
    return [replace(each, evidence=replace(each.evidence, place=kind)) for each in found]
