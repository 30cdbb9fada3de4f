"""The awkward places that come with the real speech. No fit has met them."""

import importlib
import sys
from functools import cache

import numpy as np

from edge_spkr.attempt import Scoring
from edge_spkr.audio.sources import Audio
from edge_spkr.core import container
from edge_spkr.core.model import Model, Profile
from edge_spkr.evaluation.trials import TrialRun
from support import speech

KINDS = ("whine", "hum", "hiss", "music", "television", "telephone", "no-bass", "high-voices", "wrong-rate", "hall")


@cache
def _sites():
    speech.index("dev", "librispeech")
    sys.path.append(str(speech.CORPUS))
    return importlib.import_module("sites")


def place(kind, seed):
    """A function from float samples to the same, as heard there. With no kind, it is a plain room."""
    record = _sites().KINDS[kind](np.random.default_rng(seed)) if kind else np.asarray

    def hear(samples):
        heard = record(samples)
        return heard / max(1, np.abs(heard).max())

    return hear


@cache
def as_stored(path):
    """The model as it opens today, and as it was when it made its profiles."""
    model = Model.load(path)
    return model, Model.as_written(path.read_bytes()) if "cal1" in model.sections else model


def hearing(trials, kind, seed):
    """The `hear` of a TrialRun."""
    hear = place(kind, seed)
    return lambda file, _: Audio(speech.as_pcm(hear(trials.audio(file, speech.MODEL).samples / 2**31)), speech.RATE)


def run_in(trials, mode, kind, seed, model=speech.MODEL, enrolling_model=speech.MODEL):
    run = TrialRun(trials, Scoring(enrolling_model), mode, hearing(trials, kind, seed))
    if enrolling_model is not model:
        run.scoring = Scoring(model)
        for name, profile in run.profiles.items():  # as 0.1.0 wrote them
            sections = {
                tag: bytes(part) for tag, part in container.unpack(memoryview(profile.data)).items() if tag != "COND"
            }
            run.profiles[name] = Profile(model, container.pack(sections, b"ESPP"), name)
    return run
