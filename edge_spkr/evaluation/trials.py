"""Runs a trial folder through the path that `enroll` and `verify` take, analysing each file once."""

from __future__ import annotations

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..attempt import Attempt, Scoring
from ..audio.sources import Audio, load
from ..core.attempt import Claim
from ..core.calibration_table import RESULT, as_core_results
from ..core.header import PROMPT_DIGITS, REASONS, VERDICTS, VISIT_TRIES
from ..core.model import Model, Profile
from ..enrolment import Enrolment
from ..errors import EnrolmentRefused, UsageError
from ..prompts import plain_digits
from ..results import Result
from ..terms import Mode
from .lists import Row, as_text_cell, listed_file, read_list

KINDS = ("owner", "stranger", "wrong-phrase")


@dataclass(frozen=True)
class Take:
    file: str
    text: str = ""


@dataclass(frozen=True)
class Trial:
    profile: str
    file: str
    prompt: str
    kind: str


@dataclass(frozen=True)
class TrialSet:
    name: str
    folder: Path
    takes: dict[str, list[Take]]  # by profile
    trials: list[Trial]

    @classmethod
    def read(cls, folder: Path) -> TrialSet:
        takes = defaultdict(list)
        for row in read_list(_list_in(folder, "enroll"), ["profile", "file"]):
            takes[row["profile"]].append(Take(row["file"], row["text"]))
        trials = [_trial(row, takes) for row in read_list(_list_in(folder, "trials"), ["profile", "file", "kind"])]
        if not trials:
            raise UsageError(f"{folder} lists no trials")
        return cls(folder.resolve().name, folder, dict(takes), trials)

    @property
    def mode(self) -> Mode:
        """The one that the trials were laid out for."""
        if any(trial.prompt for trial in self.trials):
            return "challenge"
        return "phrase" if any(trial.kind == "wrong-phrase" for trial in self.trials) else "free"

    def audio(self, file: str, model: Model) -> Audio:
        return load(listed_file(self.folder, file), model)

    def without(self, kind: str) -> TrialSet:
        return replace(self, trials=[trial for trial in self.trials if trial.kind != kind])

    def files(self) -> list[Path]:
        """All that a run reads."""
        listed = {trial.file for trial in self.trials} | {take.file for takes in self.takes.values() for take in takes}
        return [
            _list_in(self.folder, "enroll"),
            _list_in(self.folder, "trials"),
            *(listed_file(self.folder, file) for file in listed),
        ]

    def speakers(self) -> dict[str, str]:
        """For each profile and each owner's file, its speaker's first profile. Owners' trials link them."""
        leader = {key: key for key in (*self.takes, *(trial.file for trial in self.trials))}

        def find(key: str) -> str:
            while leader[key] != key:
                leader[key] = leader[leader[key]]
                key = leader[key]
            return key

        own = [(trial.profile, trial.file) for trial in self.trials if trial.kind != "stranger"]
        for pair in (*own, *self._profiles_of_one_speaker(own)):
            first, second = sorted(map(find, pair), key=lambda key: (key not in self.takes, key))
            leader[second] = first
        return {key: find(key) for key in leader}

    def visits(self) -> list[list[int]]:
        """Trials by their numbers. Each begins a visit, and the same person's next trials against its profile
        follow."""
        speakers, alike = self.speakers(), defaultdict(list)
        for number, trial in enumerate(self.trials):
            alike[trial.profile, speakers[trial.file], trial.kind].append(number)
        return [
            [numbers[(first + later) % len(numbers)] for later in range(VISIT_TRIES)]
            for numbers in alike.values()
            if len(numbers) >= VISIT_TRIES
            for first in range(len(numbers))
        ]

    def _profiles_of_one_speaker(self, own: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """Two sessions of one person may share no owner's file. But where everyone also plays a stranger to the
        others, only one person's profiles have the very same strangers."""
        strangers, alike = defaultdict(set), defaultdict(list)
        for trial in self.trials:
            if trial.kind == "stranger":
                strangers[trial.profile].add(trial.file)
        everyones = set().union(*strangers.values())
        for profile in sorted({profile for profile, file in own if file in everyones} & strangers.keys()):
            alike[frozenset(strangers[profile])].append(profile)
        return [(group[0], other) for group in alike.values() for other in group[1:]]


def is_trial_folder(folder: Path) -> bool:
    return any((folder / f"trials.{suffix}").is_file() for suffix in ("tsv", "csv"))


def _list_in(folder: Path, stem: str) -> Path:
    for path in (folder / f"{stem}.tsv", folder / f"{stem}.csv"):
        if path.is_file():
            return path
    raise UsageError(f"{folder} is not a trial folder: it has no {stem}.tsv")


def _trial(row: Row, takes: dict[str, list[Take]]) -> Trial:
    if row["kind"].lower() not in KINDS:
        raise UsageError(f"{row.where}: the kind {row['kind']!r} is not one of {', '.join(KINDS)}")
    if row["profile"] not in takes:
        raise UsageError(f"{row.where}: the profile {row['profile']!r} is not in the enrolment list")
    try:  # a spreadsheet drops a prompt's leading zeros
        prompt = row["prompt"] and plain_digits(row["prompt"]).zfill(PROMPT_DIGITS)
    except UsageError as error:
        raise UsageError(f"{row.where}: the prompt {error}") from None
    if len(prompt) > PROMPT_DIGITS:
        raise UsageError(f"{row.where}: the prompt {prompt} has more than five digits")
    return Trial(row["profile"], row["file"], prompt, row["kind"].lower())


@dataclass(frozen=True)
class Heard:
    """What the core found, by trial."""

    results: np.ndarray  # spkr_result
    latencies_ms: np.ndarray
    voice_of: np.ndarray  # into `voices`
    voices: list[np.ndarray]  # each file's embedding

    def visits(self, trials: TrialSet) -> tuple[np.ndarray, np.ndarray]:
        """[visit, try] numbers of trials, and the cosines between each visit's tries."""
        visits = np.array(trials.visits(), int).reshape(-1, VISIT_TRIES)
        cosines, heard = np.inner(self.voices, self.voices) if self.voices else np.zeros((1, 1)), self.voice_of[visits]
        return visits, cosines[heard[:, [0, 0, 1]], heard[:, [1, 2, 2]]]


class TrialRun:
    """`hear` may replace the reading of a file; its second argument is true for enrolment."""

    def __init__(
        self, trials: TrialSet, scoring: Scoring, mode: Mode, hear: Callable[[str, bool], Audio] | None = None
    ) -> None:
        self.trials, self.scoring, self.mode, self._hear = (
            trials,
            scoring,
            mode,
            hear or (lambda file, _: trials.audio(file, scoring.model)),
        )
        self.profiles: dict[str, Profile] = {}
        self.refusals: dict[str, EnrolmentRefused] = {}
        for name in sorted({trial.profile for trial in trials.trials}):
            try:
                self.profiles[name] = self._enrol(name)
            except EnrolmentRefused as refusal:
                self.refusals[name] = refusal

    def _enrol(self, name: str) -> Profile:
        enrolment = Enrolment(self.scoring, name, self.mode)
        for take in self.trials.takes[name]:
            audio = self._hear(take.file, True)
            enrolment.add(audio.samples, take.text if self.mode == "challenge" else None, sample_rate=audio.sample_rate)
        return enrolment.finish()

    def claim(self, number: int) -> Claim:
        trial = self.trials.trials[number]
        return Claim(self.profiles[trial.profile], trial.prompt if self.mode == "challenge" else None)

    def claims_by_file(self) -> Iterator[tuple[Audio, list[int], list[Claim]]]:
        """Each file's audio, and the numbers and claims of its trials whose profile was enrolled."""
        by_file = defaultdict(list)
        for index, trial in enumerate(self.trials.trials):
            if trial.profile in self.profiles:
                by_file[trial.file].append(index)
        for file, indices in by_file.items():
            yield self._hear(file, False), indices, [self.claim(index) for index in indices]

    @cached_property
    def heard(self) -> Heard:
        trials = self.trials.trials
        heard = Heard(np.zeros(len(trials), RESULT), np.zeros(len(trials)), np.zeros(len(trials), int), [])
        heard.results["verdict"] = VERDICTS.index("retry")
        heard.results["reason"] = heard.results["objection"] = [
            REASONS.index(self.refusals[t.profile].reason) if t.profile in self.refusals else 0 for t in trials
        ]
        for audio, indices, claims in self.claims_by_file():
            attempt = Attempt(self.scoring, claims, audio.sample_rate).push_all(audio)
            heard.results[indices], heard.voice_of[indices] = attempt.core_results(), len(heard.voices)
            heard.latencies_ms[indices] = attempt.finish().latency_ms
            heard.voices.append(attempt.embedding())
        return heard

    def results(self) -> list[Result]:
        """One for each trial, in order. Those of a refused enrolment are retries."""
        found = zip(
            self.trials.trials, as_core_results(self.heard.results), self.heard.latencies_ms.tolist(), strict=True
        )
        return [
            Result("retry", self.refusals[trial.profile].reason)
            if trial.profile in self.refusals
            else Result.from_core(result, trial.profile, self.mode != "free", latency_ms)
            for trial, result, latency_ms in found
        ]


def write_scores(path: Path, trials: list[Trial], results: list[Result]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(["profile", "file", "prompt", "score", "verdict"])
        for trial, result in zip(trials, results, strict=True):
            writer.writerow(
                [
                    as_text_cell(trial.profile),
                    as_text_cell(trial.file),
                    trial.prompt,
                    f"{result.score:.4f}",
                    result.verdict,
                ]
            )
