"""The table of docs/embedders.md. Usage: measure_embedder.py STORE DEV [SEED], after `edge-spkr calibrate` in STORE."""

from __future__ import annotations

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from edge_spkr import Verifier
from edge_spkr.core.calibration_table import read_table
from edge_spkr.core.header import EVIDENCE_NAMES, MODES
from edge_spkr.core.model import Model
from edge_spkr.evaluation.metrics import percent
from edge_spkr.evaluation.trials import TrialRun, TrialSet
from edge_spkr_tools.calibration.evidence import Evidence, Rates
from support.places import KINDS, hearing

Job = tuple[Path, Path, str, int]  # the store, the folder, the kind of place and its seed


def hear(job: Job) -> tuple[int, Evidence]:
    """The mode's number, and the evidence."""
    store, folder, kind, seed = job
    whole = TrialSet.read(folder)
    trials = whole.without("wrong-phrase")
    with Verifier(store) as verifier:
        run = TrialRun(trials, verifier.scoring(), whole.mode, hearing(trials, kind, seed) if kind else None)
        return MODES.index(whole.mode), Evidence.collect(run, kind)


def jobs_of(store: Path, dev: Path, seed: int) -> list[Job]:
    places = product(("free", "pin", "challenge"), KINDS)
    return [(store, folder, "", 0) for folder in sorted(dev.iterdir())] + [(store, dev / n, k, seed) for n, k in places]


def row(evidence: Evidence, ours: np.ndarray, both: np.ndarray) -> str:
    cosine_alone = ours.copy()
    cosine_alone["voice_weights_q12"] = 4096 * np.equal(EVIDENCE_NAMES, "outside_cosine")
    own, outside, fused = (Rates.of([(evidence, rule)]) for rule in (ours, cosine_alone, both))
    cells = [*(percent(each.eer) for each in (own, outside, fused)), percent(fused.strangers_accepted, 3)]
    cells += [percent(each.owners_refused, 0) for each in (own, fused)]
    return f"| {evidence.name} {evidence.place} | {' | '.join(cells)} |"


if __name__ == "__main__":
    store, dev = map(Path, sys.argv[1:3])
    with Verifier(store) as opened:
        ours, both = (read_table(model)["rules"][:, 0] for model in (Model.load(), opened.scoring().model))
    print("| | EER: ours | its cosine | together | Strangers accepted | Owners refused: ours | together |")
    with ProcessPoolExecutor() as pool:
        for mode, evidence in pool.map(hear, jobs_of(store, dev, int(sys.argv[3]) if sys.argv[3:] else 501)):
            print(row(evidence, np.array(ours[mode]), np.array(both[mode])), flush=True)
