"""Speech for the tests, as float32 at 16 kHz: the demo's synthetic clips, and real speech where it is at hand."""

import csv
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile

from edge_spkr.audio.demo_clips import CLIPS, DIGIT_TAKES
from edge_spkr.audio.sources import load
from edge_spkr.core.model import Model
from support.needs import lacking

RATE = 16000
ROOT = Path(__file__).parents[2]
CORPUS = Path(os.environ.get("EDGE_SPKR_SPEECH", ROOT.parent / "shared" / "data"))
MODEL = Model.load()


@dataclass(frozen=True)
class Cast:
    takes: list
    owner: np.ndarray
    stranger: np.ndarray


def as_pcm(samples):
    return (np.clip(samples.astype(float), -1, 1 - 2**-31) * 2**31).astype(np.int32)


def hiss(seconds, level=1e-4, seed=0):
    return (level * np.random.default_rng(seed).standard_normal(round(seconds * RATE))).astype(np.float32)


@cache
def synthetic(name):
    return (load(CLIPS / f"{name}.opus", MODEL).samples / 2**31).astype(np.float32)


def synthetic_cast():
    takes = [synthetic(f"owner-take-{n}") for n in (1, 2, 3)]
    return Cast(takes, synthetic("owner-attempt"), synthetic("stranger-attempt"))


def visitor_takes():
    return [synthetic("visitor-take"), synthetic("visitor-attempt")]


def synthetic_digits(digits):
    return np.concatenate([synthetic(f"owner-digit-{digit}") for digit in digits])


def enrol_synthetic(verifier, name, mode):
    phrases = [CLIPS / f"owner-phrase-{n}.opus" for n in (1, 2, 3)]
    takes = {"free": synthetic_cast().takes, "phrase": phrases, "challenge": list(DIGIT_TAKES)}[mode]
    texts = list(DIGIT_TAKES.values()) if mode == "challenge" else None
    return verifier.enroll(name, takes, mode=mode, texts=texts, sample_rate=RATE)


@cache
def index(split, corpus):
    if not (CORPUS / "clips.tsv").is_file():
        is_expected = "EDGE_SPKR_SPEECH" in os.environ or CORPUS.exists()
        (lacking if is_expected else pytest.skip)(
            "needs real speech: set EDGE_SPKR_SPEECH to the packed corpus (docs/testing.md)"
        )
    with (CORPUS / "clips.tsv").open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file, delimiter="\t") if (row["split"], row["corpus"]) == (split, corpus)]


def teacher(name):
    index("dev", "librispeech")
    if not (path := CORPUS.parent / "teacher" / name).is_file():
        lacking(f"needs the teacher {path}")
    return path


@cache
def packed(file):
    return soundfile.read(CORPUS / file, dtype="float32")[0]


def real(row):
    return packed(row["file"])[int(row["start"]) :][: int(row["samples"])]


def speakers(split, corpus):
    return sorted({row["speaker"] for row in index(split, corpus)})


def reader(number):
    """Takes of 5 s from one audiobook chapter."""
    name = speakers("dev", "librispeech")[number]
    chapter = real(next(row for row in index("dev", "librispeech") if row["speaker"] == name))
    return np.split(chapter[: len(chapter) // (5 * RATE) * 5 * RATE], len(chapter) // (5 * RATE))


def real_cast():
    owner = reader(0)
    return Cast(owner[:3], owner[4], reader(3)[1])


def real_digits(number, digits, take):
    """Arabic digits, joined with short pauses. Numbers 0 and 6 speak steadily, so they play owners."""
    name = speakers("dev", "arabic")[number + 2]
    rows = [row for row in index("dev", "arabic") if row["speaker"] == name]
    return np.concatenate([real([row for row in rows if row["text"] == digit][take]) for digit in digits])


def enrol_real_digits(verifier, name, number=0):
    texts = list("0123456789" * 3)
    takes = [real_digits(number, digit, n // 10) for n, digit in enumerate(texts)]
    return verifier.enroll(name, takes, mode="challenge", texts=texts, sample_rate=RATE)


def write_wav(path, samples, rate=RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path
