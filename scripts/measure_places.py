"""The table of awkward places in docs/accuracy.md. Usage: measure_places.py DEV OUT [MODEL] [SEEDS]

Each folder is heard in each kind of place that sites.py makes, which no fit has met. The core's results are also saved
in OUT, so that measure_held_out.py can judge them under other rules.
"""

from __future__ import annotations

import pickle
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from edge_spkr.core.header import VERDICTS
from edge_spkr.evaluation.metrics import percent
from edge_spkr.evaluation.trials import TrialSet
from edge_spkr_tools.calibration.evidence import Evidence
from support.places import KINDS, as_stored, run_in

FOLDERS = ("free", "pin", "challenge")
FIRST_SEED = 701


def hear(job: tuple[Path, str, int, Path | None]) -> tuple[Evidence, float]:
    """And the share of enrolments that succeed."""
    folder, kind, seed, model = job
    trials = TrialSet.read(folder)
    run = run_in(trials.without("wrong-phrase"), trials.mode, kind, seed, *as_stored(model))
    return Evidence.collect(run, kind), len(run.profiles) / len(trials.takes)


def accepted(evidence: Evidence, kind: str) -> float:
    return float(np.mean(evidence.results["verdict"][evidence.kinds == kind] == VERDICTS.index("accept")))


if __name__ == "__main__":
    dev, out = map(Path, sys.argv[1:3])
    model, seeds = Path(sys.argv[3]) if sys.argv[3:] else None, int(sys.argv[4]) if sys.argv[4:] else 5
    kept = []
    print("| Folder | Place | Enrolled | Strangers accepted | At the worst seed | Owners refused |")
    with ProcessPoolExecutor() as pool:
        jobs = [(dev / name, kind, FIRST_SEED + n, model) for name, kind, n in product(FOLDERS, KINDS, range(seeds))]
        heard = pool.map(hear, jobs)
        for name, kind in product(FOLDERS, KINDS):
            sets, enrolled = zip(*(next(heard) for _ in range(seeds)), strict=True)
            strangers, owners = ([accepted(each, who) for each in sets] for who in ("stranger", "owner"))
            rates = [(np.mean(enrolled), 0), (np.mean(strangers), 3), (max(strangers), 3), (1 - np.mean(owners), 0)]
            print(
                f"| {name} | {kind} | {' | '.join(percent(float(rate), digits) for rate, digits in rates)} |",
                flush=True,
            )
            kept += sets
    out.write_bytes(pickle.dumps(kept))
