"""Part of a trial folder, as if everyone in it had enrolled and spoken at one awkward site."""

from __future__ import annotations

import zlib
from dataclasses import astuple

import numpy as np

from edge_spkr.evaluation.trials import TrialSet
from edge_spkr_tools.calibration import excerpts
from edge_spkr_tools.calibration.hearing import floats_of
from edge_spkr_tools.corpus.voices import plain_frontend

from .. import sites
from ..work import Work, write_sound, write_tsv
from .folds import trial_folder

SEED = 2601  # no fit, margin or setting was chosen at it
LONG = "-long"  # after a folder's name: each speaker's attempts are joined


def at_site(work: Work, name: str, kind: str) -> TrialSet:
    """It is written once, and then kept."""
    out = work.folder / "sites" / f"{name}-{kind}"
    if not (out / "trials.tsv").is_file():
        rng = np.random.default_rng([SEED, zlib.crc32(out.name.encode())])
        trials = excerpts.some_of(trial_folder(work, name.removesuffix(LONG)), rng)
        trials = excerpts.long(trials) if name.endswith(LONG) else trials
        profiles, site = sorted({trial.profile for trial in trials.trials}), sites.KINDS[kind](work.packed, rng)
        takes = [(profile, take.file, take.text) for profile in profiles for take in trials.takes[profile]]
        for file in sorted({file for _, file, _ in takes} | {trial.file for trial in trials.trials}):
            write_sound(out / file, site(floats_of(trials.audio(file, plain_frontend()), plain_frontend())))
        write_tsv(out / "enroll.tsv", ["profile", "file", "text"], takes)
        write_tsv(out / "trials.tsv", ["profile", "file", "prompt", "kind"], map(astuple, trials.trials))
    return TrialSet.read(out)
