"""The tables of docs/accuracy.md. Usage: measure_accuracy.py DEV [TABLE...], where DEV holds the trial folders."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from edge_spkr import EnrolmentRefused, Result
from edge_spkr.attempt import Attempt, Scoring
from edge_spkr.audio.sources import Audio
from edge_spkr.core.attempt import Claim
from edge_spkr.core.model import Model
from edge_spkr.enrolment import Enrolment
from edge_spkr.evaluation.metrics import Outcomes, eer, percent
from edge_spkr.evaluation.trials import TrialRun, TrialSet

RATE, SCORING = 16000, Scoring(Model.load())
Rows = Iterator[list[object]]
MOST_OFFERS = 600
RATES = ["Voice EER", "Strangers accepted", "Owners refused"]


def rates(owners: list[Result], strangers: list[Result]) -> list[object]:
    error_rate = eer(*(np.array([result.score for result in each]) for each in (owners, strangers)))
    let_in, welcomed = (float(np.mean([result.accepted for result in each])) for each in (strangers, owners))
    return [percent(error_rate, 1), percent(let_in, 3), percent(1 - welcomed, 0)]


def folders(dev: Path) -> Rows:
    yield [
        "Folder",
        "Mode",
        "Voice EER (95% interval)",
        "Strangers accepted",
        "Wrong phrase accepted",
        "Owners refused",
    ]
    for trials in map(TrialSet.read, sorted(dev.iterdir())):
        outcomes = Outcomes.of(trials, TrialRun(trials, SCORING, trials.mode).results())
        found, (low, high) = outcomes.summary(), outcomes.intervals()["eer"]
        yield [
            trials.name,
            trials.mode,
            f"{percent(found['eer'])} ({100 * low:.1f} to {100 * high:.1f})",
            f"{round(found['false_accept_rate'] * found['trials']['stranger'])} of {found['trials']['stranger']:,}",
            percent(found["wrong_phrase_accept_rate"]),
            percent(found["false_reject_rate"] + found["retry_rate"], 1),
        ]


def backends(dev: Path) -> Rows:
    sets = [TrialSet.read(dev / name) for name in ("free", "free-doorway", "sentence", "pin", "pin-doorway")]
    yield ["Backend: voice EER / owners refused", *(trials.name for trials in sets)]
    for backend in ("vq", "gmm", "svm", "classic", "embedding"):
        runs = (TrialRun(trials, SCORING.but(backend, None), trials.mode) for trials in sets)
        found = [Outcomes.of(run.trials, run.results()).summary() for run in runs]
        yield [
            backend,
            *(f"{percent(f['eer'], 1)} / {percent(f['false_reject_rate'] + f['retry_rate'], 0)}" for f in found),
        ]


class Chapters:
    """The `free` folder: a profile for each audiobook chapter, and the 3 s pieces that follow its enrolment."""

    def __init__(self, dev: Path) -> None:
        self.trials = TrialSet.read(dev / "free")
        self.profiles, self.speaker = TrialRun(self.trials, SCORING, "free").profiles, self.trials.speakers()
        self.pieces: dict[str, list[Audio]] = defaultdict(list)
        self.rivals: dict[str, dict[str, str]] = defaultdict(dict)  # for each chapter: profile, and kind of trial
        for file in sorted({trial.file for trial in self.trials.trials}):
            self.pieces[self._chapter(file)].append(self.trials.audio(file, SCORING.model))
        for trial in self.trials.trials:
            if trial.profile in self.profiles:
                self.rivals[self._chapter(trial.file)][trial.profile] = trial.kind

    @staticmethod
    def _chapter(file: str) -> str:
        return Path(file).stem.rpartition("-")[0]

    def stretches(self, seconds: float) -> Iterator[tuple[str, Audio]]:
        size = round(seconds * RATE)
        for chapter, pieces in self.pieces.items():
            samples = Audio.joined(pieces).samples
            for start in range(0, len(samples) - size + 1, max(size, 3 * RATE)):
                yield chapter, Audio(samples[start : start + size], RATE)


def seconds(dev: Path) -> Rows:
    yield ["Seconds of audio", *RATES, "Owners refused on the day of enrolment"]
    data = Chapters(dev)
    for length in (1.5, 3, 5, 10):
        found = defaultdict(list)
        for chapter, audio in data.stretches(length):
            kinds = data.rivals[chapter] | ({chapter: "same day"} if chapter in data.profiles else {})
            claims = [Claim(data.profiles[name]) for name in kinds]
            results = Attempt(SCORING, claims, RATE).push_all(audio).results()
            for kind, result in zip(kinds.values(), results, strict=True):
                found[kind].append(result)
        yield [length, *rates(found["owner"], found["stranger"]), rates(found["same day"], found["stranger"])[-1]]


def identify(dev: Path) -> Rows:
    yield [
        "Enrolled",
        "Seconds",
        "Best match is right",
        "Named",
        "Named on the day of enrolment",
        "Wrong name",
        "Strangers named",
    ]
    data, rng, chapters = Chapters(dev), np.random.default_rng(0), defaultdict(list)
    for name in data.profiles:
        chapters[data.speaker[name]].append(name)
    for people, length in ((5, 3), (20, 3), (40, 3)):
        found = defaultdict(list)
        for chapter, audio in data.stretches(length):
            claims = [Claim(profile) for profile in data.profiles.values()]
            results = dict(
                zip(data.profiles, Attempt(SCORING, claims, RATE, crowd=people).push_all(audio).results(), strict=True)
            )
            own = chapters[data.speaker[chapter]]
            for _ in range(10):  # draws of who else is enrolled
                others = [rng.choice(names) for names in chapters.values() if names is not own and names]
                rivals = [results[name] for name in rng.permutation(others)[:people]]
                found["stranger"].append(any(rivals))
                for name in own:
                    best = max([results[name], *rivals[: people - 1]], key=lambda result: result.score)
                    found["same day" if name == chapter else "named"].append(best.name == name)
                    if name != chapter:
                        found["right"].append(best is results[name])
                        found["wrong"].append(best.name not in (name, None))
        shown = {"right": 0, "named": 0, "same day": 0, "wrong": 3, "stranger": 3}
        yield [people, length, *(percent(float(np.mean(found[key])), digits) for key, digits in shown.items())]


def added(dev: Path) -> Rows:
    """Each profile gains the takes of a second chapter, and is tried on the speaker's remaining ones."""
    data, found, refused = Chapters(dev), defaultdict(list), []
    for name, profile in data.profiles.items():
        others = [other for other, kind in data.rivals[name].items() if kind == "owner"]
        if len(others) < 2:
            continue
        enrolment = Enrolment(SCORING, name, "free", extend=profile)
        try:
            for take in data.trials.takes[others[0]]:
                enrolment.require(data.trials.folder / take.file)
            extended = enrolment.finish()
        except EnrolmentRefused:
            extended = profile
        refused.append(extended is profile)
        for chapter, audio in data.stretches(3):
            if name in data.rivals[chapter] and chapter != others[0]:
                results = Attempt(SCORING, [Claim(profile), Claim(extended)], RATE).push_all(audio).results()
                for side, result in enumerate(results):
                    found[side, data.rivals[chapter][name]].append(result)
    yield [f"{len(refused)} profiles, of which {sum(refused)} refused the added takes", *RATES]
    for side, label in enumerate(["One chapter", "After enroll --add with a second"]):
        yield [label, *rates(found[side, "owner"], found[side, "stranger"])]


def additions(dev: Path) -> Rows:
    """Each profile is offered takes that it has not heard: its owner's, and those of strangers of the same sex."""
    yield ["Folder", "Takes offered", "Honest additions stored", "Strangers' additions stored"]
    for name, count in (("free", 3), ("free-doorway", 3), ("sentence", 3), ("pin", 3), ("pin", 1), ("challenge", 2)):
        trials, rng = TrialSet.read(dev / name), np.random.default_rng(0)
        profiles, speaker = TrialRun(trials, SCORING, trials.mode).profiles, trials.speakers()
        offers, stored = defaultdict(list), defaultdict(list)
        for trial in trials.without("wrong-phrase").trials:
            if trial.profile in profiles:
                offers[trial.kind, trial.profile, speaker[trial.file]].append(trial)
        for kind in ("owner", "stranger"):
            chosen = [tried for key, tried in offers.items() if key[0] == kind]
            for tried in (chosen[index][:count] for index in rng.permutation(len(chosen))[:MOST_OFFERS]):
                enrolment = Enrolment(SCORING, "", trials.mode, extend=profiles[tried[0].profile])
                try:
                    for trial in tried:
                        enrolment.require(trials.folder / trial.file, trial.prompt)
                    stored[kind].append(bool(enrolment.finish()))
                except EnrolmentRefused:
                    stored[kind].append(False)
        yield [name, count, *(f"{sum(each)} of {len(each)}" for each in stored.values())]


TABLES: list[Callable[[Path], Rows]] = [folders, backends, seconds, identify, added, additions]

if __name__ == "__main__":
    for table in TABLES:
        if table.__name__ in (sys.argv[2:] or [table.__name__]):
            print(f"\n{table.__name__}")
            for row in table(Path(sys.argv[1])):
                print(f"| {' | '.join(map(str, row))} |", flush=True)
