"""evaluate and calibrate."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..core.header import MODES, VISIT_TRIES
from ..errors import UsageError, missing_extra
from ..store import models
from .common import (
    Arguments,
    add_command,
    add_scoring_options,
    columns,
    note,
    open_verifier,
    output,
)
from .outputs import check_output


def add_commands(commands: Any) -> None:
    parser = add_command(commands, "evaluate", evaluate)
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="holds enroll.tsv, trials.tsv and their audio")
    parser.add_argument("--mode", choices=MODES, help="default: the one that the trials are laid out for")
    parser.add_argument("--scores", metavar="OUT.tsv", type=Path, help="write one row for each trial")
    parser.add_argument("--report", metavar="OUT.html", type=Path, help="write a page with plots")
    parser.add_argument(
        "--tries", type=int, choices=range(1, VISIT_TRIES + 1), help="also report visits of up to so many tries"
    )
    add_scoring_options(parser)
    parser = add_command(commands, "calibrate", calibrate)
    parser.add_argument(
        "folder", metavar="FOLDER", type=Path, nargs="?", help="a trial folder, or a folder for each speaker"
    )
    parser.add_argument("--mode", choices=MODES, help="default: the one that the trials are laid out for")
    parser.add_argument("--undo", action="store_true", help="go back to the calibration before the last")


def evaluate(args: Arguments) -> None:
    """Measure error rates on a trial folder. The store is not changed."""
    import tempfile

    from ..evaluation import pages, report
    from ..evaluation.metrics import Outcomes, summary_lines
    from ..evaluation.trials import TrialRun, TrialSet, write_scores
    from ..evaluation.visits import visit_lines, visit_rates

    trials = TrialSet.read(args.folder)
    mode = args.mode or trials.mode
    if args.report:
        pages.new_figure(1, 1)  # a missing library is better found before the long run
    for path in filter(None, (args.scores, args.report)):
        embedder = [Path(args.embedder), Path(args.embedder).with_suffix(".toml")] if args.embedder else []
        check_output(path, [*trials.files(), *embedder])
    # Only a store that is named lends its model and calibration, so that everyone gets the same figures.
    with (
        tempfile.TemporaryDirectory() as nowhere,
        open_verifier(Arguments(**{**vars(args), "store": args.store or nowhere})) as verifier,
    ):
        run = TrialRun(trials, verifier.scoring(), mode)
        results = run.results()
        visits = visit_rates(run, args.tries) if args.tries else None
    for name, refusal in run.refusals.items():
        note(f"The enrolment of {name} was refused, so its trials count as retries: {refusal}")
    outcomes = Outcomes.of(trials, results)
    title = f"{trials.name}: {mode} mode, {args.backend} backend"
    if args.scores:
        write_scores(args.scores, trials.trials, results)
    if args.report:
        args.report.write_text(report.render(title, outcomes), encoding="utf-8")
    summary = {"mode": mode, "backend": args.backend, **outcomes.summary(), "refused_enrolments": len(run.refusals)}
    lines = summary_lines(summary) + (visit_lines(visits) if visits else [])
    output(args, summary | ({"visits": visits} if visits else {}), f"{title}\n{columns(lines)}")


def calibrate(args: Arguments) -> None:
    """Set an outside embedder's thresholds from public speech, or fit a store's to your own site."""
    from importlib.metadata import entry_points

    if args.undo == (args.folder is not None):
        raise UsageError("give either a FOLDER or --undo")
    with open_verifier(args) as verifier:
        if args.undo:
            models.undo_calibration(verifier.store)
            output(args, {"undone": True}, "The calibration before the last one is back in use.")
            return
        try:
            fit = entry_points(group="edge_spkr.fitting")["calibrate"].load()
        except ModuleNotFoundError:
            raise missing_extra("Calibrating", "calibrate") from None
        outcome = fit(verifier, args.folder, args.mode, note)
        output(args, asdict(outcome), f"{columns(outcome.rows())}\n{outcome.explanation()}")
