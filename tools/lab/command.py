"""`edge-spkr-tools lab`."""

from __future__ import annotations

from typing import get_args, get_type_hints

from edge_spkr.cli.common import Arguments, columns, note
from edge_spkr.errors import UsageError

from ..frontend.tables import EXPONENTS, SHAPES, WINDOWS
from .grid import CLASSIFIERS, FEATURES, System, preset_names, read_grid


def list_offer() -> None:
    """Only the names go to standard output."""
    offer = {
        "features": FEATURES,
        "classifier": CLASSIFIERS,
        "shape": SHAPES,
        "compression": EXPONENTS,
        "window": WINDOWS,
    }
    offer |= {key: get_args(kind) for key, kind in get_type_hints(System).items() if get_args(kind)}
    for key, names in {**offer, "presets": preset_names()}.items():
        note(f"# {key}")
        print("\n".join(names), flush=True)


def run_lab(args: Arguments) -> None:
    if args.list:
        return list_offer()
    if args.grid is None:
        raise UsageError(f"name a grid file or a preset ({', '.join(preset_names())}), or use --list")
    grid, beside = read_grid(args.grid)
    base = args.data or beside
    train, trials = (
        args.train or (grid.train and base / grid.train),
        args.trials or [base / each for each in grid.trials],
    )
    if not (train and trials):
        raise UsageError(
            "the lab needs a training folder and trial folders: set train and trials, or --train and --trials"
        )
    for path in (train, *trials):
        if not path.exists():
            raise UsageError(f"there is no {path}; say where the data is with --data, or --train and --trials")

    from rich.console import Console
    from rich.progress import track

    from edge_spkr.evaluation import pages

    from . import decisions, recordings, results
    from .experiment import Lab

    pages.new_figure(1, 1)  # a missing library is better found before the long run
    folders = [recordings.Folder(path) for path in trials]
    for folder in folders:
        if folder.is_owner.all() or not folder.is_owner.any():
            raise UsageError(f"{folder.listed.folder} needs both owner and stranger trials")
    lab = Lab(recordings.background(train, grid.background_speakers), args.out / "cache", grid.seed)
    work = [
        (each.title, *item, folder)
        for each in grid.comparisons()
        for item in each.systems.items()
        for folder in folders
    ]
    rows = []
    for title, label, system, folder in track(work, "Running the grid", console=Console(stderr=True)):
        scored = lab.score(system, folder)
        rates = decisions.rates(scored.scores, folder.is_owner, [probe.trials for probe in folder.probes], grid.costs)
        rows.append(results.Row(title, label, folder.listed.name, system, rates, scored))
    results.write_table(args.out / "results.tsv", rows)
    results.write_report(args.out / "report.html", grid.title, rows)
    print(columns([results.HEADER, *(row.cells() for row in rows)]))
    note(f"Wrote {args.out / 'results.tsv'} and {args.out / 'report.html'}")
