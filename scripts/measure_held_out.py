"""The held-out tables of docs/accuracy.md, and its DET curve. Usage: measure_held_out.py TRAIN DEV PLACES CACHE

PLACES is what measure_places.py saved. CACHE keeps the calibration trials' evidence, which takes minutes to gather.
"""

from __future__ import annotations

import pickle
import sys
from pathlib import Path
from statistics import NormalDist

import numpy as np
from matplotlib.figure import Figure

from edge_spkr.core.calibration_table import read_table
from edge_spkr.core.header import MODES
from edge_spkr.core.model import Model
from edge_spkr.evaluation.corpus import find_clips
from edge_spkr.evaluation.metrics import ErrorCurve, percent
from edge_spkr_tools.calibration import figures, table
from edge_spkr_tools.calibration.evidence import Evidence
from edge_spkr_tools.calibration.gathering import Gathered
from edge_spkr_tools.corpus.voices import load_voices
from edge_spkr_tools.training.train import Job, load_recordings, trial_sets

# The kinds of our own simulated places that resemble each kind of sites.py.
ALIKE = {
    "whine": {"tones"},
    "hum": {"hum"},
    "hiss": {"noise"},
    "music": {"music"},
    "television": {"talker", "babble"},
    "telephone": {"narrow-band"},
    "no-bass": {"thin"},
    "high-voices": {"high-voices"},
    "wrong-rate": {"high-voices", "low-voices"},
    "hall": {"room", "echo"},
}
FOLDER_OF = dict(zip(MODES, ("free", "pin", "challenge"), strict=True))
DRAWN = {"free": "C0", "sentence": "C1", "pin": "C2", "challenge": "C3"}
TICKS = [0.001, 0.01, 0.05, 0.2, 0.5, 0.8]


def show(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def draw(curves: dict[str, ErrorCurve], path: Path) -> None:
    deviates = np.vectorize(lambda rate: NormalDist().inv_cdf(min(max(rate, 1e-5), 1 - 1e-5)))
    figure = Figure(figsize=(6.4, 5.4), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        misses, false_accepts = map(deviates, curve.rates())
        colour = DRAWN[name.removesuffix("-doorway")]
        axes.plot(false_accepts, misses, "--" if name.endswith("doorway") else "-", color=colour, label=name)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(deviates(TICKS), [f"{100 * tick:g}%" for tick in TICKS])
    axes.set(
        xlim=deviates([3e-4, 0.5]), ylim=deviates([1e-3, 0.9]), xlabel="Strangers accepted", ylabel="Owners refused"
    )
    axes.grid(alpha=0.3)
    axes.legend(loc="upper right")
    figure.savefig(path, dpi=100)


def report(measured: list[Gathered], places: list[Evidence]) -> None:
    splits, curves = {mode: list(figures.held_out_folds(measured, mode)) for mode in MODES}, {}
    shipped = read_table(Model.load())["rules"]
    show(figures.HEADER)
    for each in (each for each in measured if not each.evidence.place):
        evidence = each.evidence
        show([evidence.name, each.mode, *figures.held_out_rates(evidence, splits[each.mode]).cells()])
        if evidence.name.removesuffix("-doorway") in DRAWN:
            halves = [(evidence.among(unmet), rule) for folds in splits[each.mode] for rule, unmet in folds]
            owners, strangers = (
                np.concatenate([half.scores(rule)[half.kinds == kind] for half, rule in halves])
                for kind in ("owner", "stranger")
            )
            curves[evidence.name] = ErrorCurve(owners, strangers)
    draw(curves, Path(__file__).parents[1] / "docs" / "det.png")
    show(
        [
            "Folder",
            "Place",
            "Strangers",
            "Owners refused",
            "Strangers, speakers left out",
            "Owners refused",
            "Strangers, kind left out",
            "Owners refused",
        ]
    )
    for mode, name in FOLDER_OF.items():
        for kind, alike in ALIKE.items():
            heard = Evidence.joined([each for each in places if (each.name, each.place) == (name, kind)])
            rule = table.fit_backend([each for each in measured if not each.traits & alike], mode, "default")
            as_shipped = figures.Rates.of([(heard, shipped[MODES.index(mode), 0])])
            rates = as_shipped, figures.held_out_rates(heard, splits[mode]), figures.Rates.of([(heard, rule)])
            show(
                [
                    name,
                    kind,
                    *(c for r in rates for c in (percent(r.strangers_accepted, 3), percent(r.owners_refused, 0))),
                ]
            )


if __name__ == "__main__":
    train, dev, saved_places, cache = map(Path, sys.argv[1:])
    if not cache.exists():
        recordings = load_recordings(train, load_voices(find_clips(train)))
        cache.write_bytes(pickle.dumps(table.measure(Model.load(), trial_sets([dev]), recordings, Job.places)))
    report(pickle.loads(cache.read_bytes()), pickle.loads(saved_places.read_bytes()))
