"""Profiles that an earlier release made: what it did with them, and what today's code does with its store."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from edge_spkr import EnrolmentRefused, Verifier
from edge_spkr.attempt import Scoring
from edge_spkr.core.header import VERDICTS
from edge_spkr.core.model import Profile
from edge_spkr.evaluation.metrics import percent
from edge_spkr.evaluation.trials import TrialRun, TrialSet
from edge_spkr.terms import Mode

from ..work import HERE, Work, read_tsv
from .at_sites import at_site
from .folds import Rows, trial_folder
from .verifying import SITE_FOLDERS

RELEASES = {"0.2.0": "efd4b03", "0.1.0": "fd57f15"}  # and their commits
SITES = ("whine", "hall", "swapped")  # in free mode, where a place counts the most


def _installed(work: Work, release: str) -> Path:
    folder = (work.folder / "releases" / release).resolve()
    if not folder.is_dir():
        source = f"git+{HERE.parent.as_uri()}@{RELEASES[release]}"
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-t", folder, source], check=True)
    return folder


def _used_by(work: Work, release: str, trials: TrialSet, mode: Mode) -> Path:
    """A folder with that release's store of these profiles, and its verdicts. It is made once, and then kept."""
    out = (work.folder / "releases" / f"{release}-{trials.name}").resolve()
    if not (out / "scores.tsv").is_file():
        shutil.rmtree(out, ignore_errors=True)
        environment = os.environ | {"PYTHONPATH": str(_installed(work, release))}
        command = [sys.executable, "-P", HERE / "tables" / "in_a_release.py", trials.folder, mode, out]
        subprocess.run(list(map(str, command)), env=environment, stdout=subprocess.DEVNULL, check=True)
    return out


class _StoredRun(TrialRun):
    def __init__(self, trials: TrialSet, mode: Mode, profiles: list[Profile]) -> None:
        self._stored = {profile.name: profile for profile in profiles}
        super().__init__(trials, Scoring(profiles[0].model), mode)

    def _enrol(self, name: str) -> Profile:
        if name not in self._stored:
            raise EnrolmentRefused(name, "too_short")  # by that release; the reason is not shown
        return self._stored[name]


def _accepted_today(store: Path, trials: TrialSet, mode: Mode) -> np.ndarray:
    with tempfile.TemporaryDirectory() as copy, Verifier(shutil.copytree(store, Path(copy, "store"))) as verifier:
        if not (profiles := verifier.profiles()):
            return np.zeros(len(trials.trials), bool)
        return _StoredRun(trials, mode, profiles).heard.results["verdict"] == VERDICTS.index("accept")


def old_profiles(work: Work) -> Rows:
    """Profiles of earlier releases, one try. Both their fit and today's have met these speakers."""
    yield ["Release", "Folder", "Owners accepted then", "Today", "Today, against then", "Strangers then", "Today"]
    folders = [(trial_folder(work, name), mode) for name, mode in SITE_FOLDERS.items()]
    folders += [(at_site(work, "free", kind), "free") for kind in SITES]
    for release, (trials, mode) in product(RELEASES, folders):
        used, kinds = _used_by(work, release, trials, mode), np.array([trial.kind for trial in trials.trials])
        then = np.array([row["verdict"] == "accept" for row in read_tsv(used / "scores.tsv")])
        today = _accepted_today(used / "store", trials, mode)
        owners, strangers = (
            [float(each[kinds == who].mean()) for each in (then, today)] for who in ("owner", "stranger")
        )
        kept = percent(owners[1] / owners[0], 0) if owners[0] else ""
        yield [release, f"`{trials.name}`", *(percent(r, 0) for r in owners), kept, *(percent(r, 3) for r in strangers)]
