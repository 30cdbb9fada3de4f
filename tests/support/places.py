"""The awkward places that come with the real speech. No fit has met them."""

import importlib
import sys
from functools import cache

import numpy as np

from edge_spkr.attempt import Scoring
from edge_spkr.audio.sources import Audio
from edge_spkr.evaluation.trials import TrialRun
from support import speech


@cache
def _sites():
    speech.index("dev", "librispeech")
    sys.path.append(str(speech.CORPUS))
    return importlib.import_module("sites")


def place(kind, seed):
    """A function from float samples to the same, as heard there."""
    record = _sites().KINDS[kind](np.random.default_rng(seed))

    def hear(samples):
        heard = record(samples)
        return heard / max(1, np.abs(heard).max())

    return hear


def run_in(trials, kind, seed, model=speech.MODEL):
    hear = place(kind, seed)

    def recorded(file, _):
        return Audio(speech.as_pcm(hear(trials.audio(file, model).samples / 2**31)), speech.RATE)

    return TrialRun(trials, Scoring(model), trials.mode, recorded)
