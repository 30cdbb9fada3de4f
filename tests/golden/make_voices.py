"""Writes voices.npz, from the recipe's trial folders at its awkward sites: python -m tests.golden.make_voices WORK"""

import sys
from pathlib import Path

import numpy as np

from edge_spkr.attempt import Scoring
from edge_spkr.core import container
from edge_spkr.core.header import EVIDENCE_NAMES, REASONS
from edge_spkr.core.model import Model
from edge_spkr.evaluation.trials import TrialRun
from recipe.tables.at_sites import at_site
from recipe.work import Work

SETS = [("free", "free", "hum"), ("free", "free", "telephone"), ("free-counting", "free", "hiss")]
SETS += [("pin", "phrase", "whine"), ("pin", "phrase", "high-voices"), ("challenge", "challenge", "music")]

folder, model = Path(sys.argv[1]), Model.load()
work, saved = Work(folder, folder / "packed", folder / "data"), {"identity": model.identity}
for name, mode, kind in SETS:
    trials = at_site(work, name, kind).without("wrong-phrase")
    run = TrialRun(trials, Scoring(model), mode)
    heard, names = run.heard, list(run.profiles)
    enrolled = [
        np.frombuffer(container.unpack(memoryview(p.data))["EMBD"], "<i2") / 2**14 for p in run.profiles.values()
    ]
    found = {
        "enrolled": np.round(np.array(enrolled) * 256).clip(-127, 127).astype(np.int8),
        "heard": np.round(np.array(heard.voices) * 256).clip(-127, 127).astype(np.int8),
        "profile": np.int16([names.index(t.profile) if t.profile in names else 0 for t in trials.trials]),
        "voice": heard.voice_of.astype(np.int16),
        "is_owner": np.array([trial.kind == "owner" for trial in trials.trials]),
        "is_judged": heard.results["objection"] == REASONS.index("match"),
        "speech_ms": heard.results["quality"]["speech_ms"].astype(np.int16),
        "repetition_q12": heard.results["evidence_q12"][:, EVIDENCE_NAMES.index("repetition")].astype(np.int16),
        "visits": np.int16(trials.visits()),
    }
    saved |= {f"{mode} {name} {kind}/{key}": value for key, value in found.items()}
np.savez_compressed(Path(__file__).with_name("voices.npz"), **saved)
