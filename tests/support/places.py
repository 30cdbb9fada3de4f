"""The recipe's awkward sites. No fit has met them."""

import numpy as np

from edge_spkr.attempt import Scoring
from edge_spkr.audio.sources import Audio
from edge_spkr.core import container
from edge_spkr.core.model import Profile
from edge_spkr.evaluation.trials import TrialRun
from edge_spkr_tools.calibration.gathering import gathering
from recipe import sites
from support import speech


def place(kind, seed):
    """A function from float samples to the same, as heard there. With no kind, it is a plain room."""
    speech.index("dev", "librispeech")
    record = sites.KINDS[kind](speech.CORPUS, np.random.default_rng(seed)) if kind else np.asarray

    def hear(samples):
        heard = record(samples)
        return heard / max(1, np.abs(heard).max())

    return hear


def run_in(trials, mode, hear, model=speech.MODEL):
    def heard(file, _):
        return Audio(speech.as_pcm(hear(trials.audio(file, speech.MODEL).samples / 2**31)), speech.RATE)

    if "MEAN" in model.sections:
        return TrialRun(trials, Scoring(model), mode, heard)
    # Release 0.1.0 enrolled under no limits, and recorded no conditions.
    unchecked = gathering(model, classical=False, limits=False).with_sections({"tune": None})
    run = TrialRun(trials, Scoring(unchecked), mode, heard)
    run.scoring = Scoring(model)
    for name, profile in run.profiles.items():
        sections = {**container.unpack(memoryview(profile.data)), "COND": None, "REPT": None}
        run.profiles[name] = Profile(model, container.pack(sections, b"ESPP"), name)
    return run
