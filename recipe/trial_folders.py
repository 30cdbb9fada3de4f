"""How each corpus becomes a trial folder: who enrols with what, and who then tries."""

from __future__ import annotations

import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_spkr.core.header import RATE

from .sites import Doorway
from .work import grouped, write_sound, write_tsv

DIGITS = "0123456789"


@dataclass
class Clip:
    corpus: str
    speaker: str
    sex: str  # "f", "m", or "" where unknown
    session: str  # chapter, mood or round, by corpus
    text: str
    audio: np.ndarray


class TrialWriter:
    """Collects one folder: audio/, enroll.tsv and trials.tsv."""

    def __init__(self, folder: Path, doorway: Doorway | None = None) -> None:
        self.folder, self.doorway = folder, doorway
        self.rng = random.Random(1)
        self.enrolments: list[tuple[str, str, str]] = []
        self.trials: list[tuple[str, str, str, str]] = []

    def save(self, name: str, audio: np.ndarray, snr_db: float = 10) -> str:
        if self.doorway:
            audio = self.doorway.record(audio, snr_db, self.rng)
        write_sound(self.folder / f"audio/{name}.wav", audio)
        return f"audio/{name}.wav"

    def enroll(self, profile: str, takes: list[tuple[np.ndarray, str]]) -> None:
        for n, (audio, text) in enumerate(takes):
            self.enrolments.append((profile, self.save(f"{profile}-enroll{n}", audio, snr_db=25), text))

    def close(self) -> None:
        write_tsv(self.folder / "enroll.tsv", ["profile", "file", "text"], self.enrolments)
        write_tsv(self.folder / "trials.tsv", ["profile", "file", "prompt", "kind"], self.trials)


def free_speech(clips: list[Clip], out: TrialWriter) -> None:
    """Enrol on 15 s of one chapter; test on 3 s pieces of other chapters; strangers of the same sex."""
    profiles, tests = [], []
    for (speaker, chapter), parts in grouped(clips, lambda c: (c.speaker, c.session)).items():
        audio, sex = np.concatenate([c.audio for c in parts]), parts[0].sex
        if len(audio) < 30 * RATE:
            continue
        name = f"{speaker}-{chapter}"
        out.enroll(name, [(take, "") for take in audio[: 15 * RATE].reshape(3, -1)])
        profiles.append((name, speaker, sex))
        for n in range(min(10, len(audio) // (3 * RATE) - 5)):
            piece = audio[(5 + n) * 3 * RATE : (6 + n) * 3 * RATE]
            tests.append((out.save(f"{name}-test{n}", piece), name, speaker, sex))
    for name, speaker, sex in profiles:
        for file, test_name, test_speaker, test_sex in tests:
            if test_sex == sex and test_name != name:
                out.trials.append((name, file, "", "owner" if test_speaker == speaker else "stranger"))
    out.close()


def phrase_trials(out: TrialWriter, profiles: list[tuple[str, ...]], tests: list[tuple[str, ...]]) -> None:
    """Each is a profile's name or a file, and then its speaker, sex and phrase."""
    for name, speaker, sex, phrase in profiles:
        for file, test_speaker, test_sex, test_phrase in tests:
            if test_speaker == speaker:
                out.trials.append((name, file, "", "owner" if test_phrase == phrase else "wrong-phrase"))
            elif test_sex == sex and test_phrase == phrase:
                out.trials.append((name, file, "", "stranger"))
    out.close()


def sentence(clips: list[Clip], out: TrialWriter) -> None:
    """One studio microphone for all; enrol in three moods, test in three others."""
    profiles, tests = list[tuple[str, ...]](), list[tuple[str, ...]]()
    for (speaker, text), takes in grouped(clips, lambda c: (c.speaker, c.text)).items():
        mood, sex, name = {c.session: c.audio for c in takes}, takes[0].sex, f"{speaker}-{text}"
        if len(mood) < 6:
            continue
        out.enroll(name, [(mood[m], "") for m in ("NEU", "HAP", "SAD")])
        profiles.append((name, speaker, sex, text))
        tests += [(out.save(f"{name}-{m}", mood[m]), speaker, sex, text) for m in ("DIS", "FEA", "ANG")]
    phrase_trials(out, profiles, tests)


def digit_takes(clips: list[Clip]) -> dict[str, list[dict[str, np.ndarray]]]:
    """For each speaker, their rounds in order, each of which has every digit."""
    return {
        speaker: [{c.text: c.audio for c in takes} for takes in grouped(own, lambda c: c.session).values()]
        for speaker, own in grouped(clips, lambda c: c.speaker).items()
    }


def say(digits: str, takes: dict[str, np.ndarray]) -> np.ndarray:
    return np.concatenate([takes[d] for d in digits])


def pin(clips: list[Clip], out: TrialWriter) -> None:
    """A fixed three-digit phrase; enrol on rounds 1-3, test on the rest."""
    profiles, tests = list[tuple[str, ...]](), list[tuple[str, ...]]()
    for speaker, rounds in digit_takes(clips).items():
        for phrase in ("150", "827", "493", "694", "281"):
            name = f"{speaker}-{phrase}"
            out.enroll(name, [(say(phrase, takes), "") for takes in rounds[:3]])
            profiles.append((name, speaker, "", phrase))
            for n, takes in enumerate(rounds[3:]):
                tests.append((out.save(f"{name}-test{n}", say(phrase, takes)), speaker, "", phrase))
    phrase_trials(out, profiles, tests)


def pin_near(clips: list[Clip], out: TrialWriter) -> None:
    """As `pin`, but each wrong phrase is the owner's near miss: one digit changed, or one left out."""
    rng, phrase = random.Random(3), "827"
    speakers = digit_takes(clips)
    for speaker, rounds in speakers.items():
        out.enroll(speaker, [(say(phrase, takes), "") for takes in rounds[:3]])
        for n, takes in enumerate(rounds[3:]):
            file = out.save(f"{speaker}-test{n}", say(phrase, takes))
            out.trials += [(p, file, "", "owner" if p == speaker else "stranger") for p in speakers]
            others = [rng.choice([d for d in DIGITS if d not in phrase]) for _ in phrase]
            for said in [phrase[:at] + others[at] + phrase[at + 1 :] for at in range(3)] + [phrase[:2], phrase[1:]]:
                out.trials.append((speaker, out.save(f"{speaker}-{said}-{n}", say(said, takes)), "", "wrong-phrase"))
    out.close()


def challenge(clips: list[Clip], out: TrialWriter) -> None:
    """Enrol each digit three times; answer a five-digit prompt. A wrong-phrase trial is the owner's
    recording of another prompt: two unrelated, one with a digit changed, one with two digits swapped."""
    rng, speakers = random.Random(2), digit_takes(clips)
    for speaker, rounds in speakers.items():
        out.enroll(speaker, [(takes[d], d) for takes in rounds[:3] for d in DIGITS])
        for n, takes in enumerate(rounds[3:] * 5):
            said = rng.sample(DIGITS, 5)
            prompt = "".join(said)
            file = out.save(f"{speaker}-test{n}", say(prompt, takes))
            out.trials += [(p, file, prompt, "owner" if p == speaker else "stranger") for p in speakers]
            changed, swapped, at = said.copy(), said.copy(), rng.randrange(4)
            changed[rng.randrange(5)] = rng.choice([d for d in DIGITS if d not in said])
            swapped[at : at + 2] = said[at + 1], said[at]
            others = map("".join, (rng.sample(DIGITS, 5), rng.sample(DIGITS, 5), changed, swapped))
            out.trials += [(speaker, file, other, "wrong-phrase") for other in others if other != prompt]
    out.close()


def spare_speakers(clips: list[Clip], out: TrialWriter) -> None:
    """Enrol on up to 15 s, and test on 3 s pieces of the rest. Strangers are of the same corpus and sex.
    Those who count enrol at their usual pace and test fast, so that everyone says the same words."""
    profiles, tests = [], []
    for (corpus, speaker), own in grouped(clips, lambda c: (c.corpus, c.speaker)).items():
        audio = np.concatenate([c.audio for c in sorted(own, key=lambda c: c.session == "fast")])
        usual = sum(len(c.audio) for c in own if c.session == "normal")
        split = min(usual or len(audio) - 3 * RATE, 15 * RATE) // 3 * 3
        rest, name, kind = audio[max(split, usual) :], f"{corpus}_{speaker}".replace("-", "_"), (corpus, own[0].sex)
        if split < 9 * RATE or len(rest) < 3 * RATE:
            continue
        out.enroll(name, [(take, "") for take in audio[:split].reshape(3, -1)])
        profiles.append((name, kind))
        for n in range(min(6, len(rest) // (3 * RATE))):
            tests.append((out.save(f"{name}-test{n}", rest[n * 3 * RATE :][: 3 * RATE]), name, kind))
    for name, kind in profiles:
        alike = [(file, who) for file, who, their_kind in tests if their_kind == kind]
        out.trials += [(name, file, "", "owner" if who == name else "stranger") for file, who in alike]
    out.close()
