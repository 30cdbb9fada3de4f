"""evaluate, calibrate and doctor."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..core.header import MODES
from ..errors import UsageError
from ..store import models
from .common import (
    ERROR,
    Arguments,
    add_audio_options,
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
    add_scoring_options(parser)
    parser = add_command(commands, "calibrate", calibrate)
    parser.add_argument(
        "folder", metavar="FOLDER", type=Path, nargs="?", help="a trial folder, or a folder for each speaker"
    )
    parser.add_argument("--mode", choices=MODES, help="default: the one that the trials are laid out for")
    parser.add_argument("--undo", action="store_true", help="go back to the calibration before the last")
    parser = add_command(commands, "doctor", doctor)
    parser.add_argument("--seconds", type=float, default=4.0, help="how long to listen (default: 4)")
    add_audio_options(parser)


def evaluate(args: Arguments) -> None:
    """Measure error rates on a trial folder. The store is not changed."""
    import tempfile

    from ..evaluation import pages, report
    from ..evaluation.metrics import Outcomes, summary_lines
    from ..evaluation.trials import TrialRun, TrialSet, write_scores

    trials = TrialSet.read(args.folder)
    mode = args.mode or trials.mode
    if args.report:
        pages.new_figure(1, 1)  # a missing library is better found before the long run
    for path in filter(None, (args.scores, args.report)):
        check_output(
            path,
            [*trials.files(), *filter(None, [args.embedder, args.embedder and args.embedder.with_suffix(".toml")])],
        )
    # Only a store that is named lends its model and calibration, so that everyone gets the same figures.
    with (
        tempfile.TemporaryDirectory() as nowhere,
        open_verifier(Arguments(**{**vars(args), "store": args.store or nowhere})) as verifier,
    ):
        run = TrialRun(trials, verifier.scoring(), mode)
        results = run.results()
    for name, refusal in run.refusals.items():
        note(f"The enrolment of {name} was refused, so its trials count as retries: {refusal}")
    outcomes = Outcomes.of(trials, results)
    title = f"{trials.name}: {mode} mode, {args.backend} backend"
    if args.scores:
        write_scores(args.scores, trials.trials, results)
    if args.report:
        args.report.write_text(report.render(title, outcomes), encoding="utf-8")
    summary = {"mode": mode, "backend": args.backend, **outcomes.summary(), "refused_enrolments": len(run.refusals)}
    output(args, summary, f"{title}\n{columns(summary_lines(summary))}")


def calibrate(args: Arguments) -> None:
    """Fit the store's fusion and thresholds to recordings from your own site."""
    from ..calibration.site_calibration import calibrate_store

    if args.undo == (args.folder is not None):
        raise UsageError("give either a FOLDER or --undo")
    with open_verifier(args) as verifier:
        if args.undo:
            models.undo_calibration(verifier.store)
            output(args, {"undone": True}, "The calibration before the last one is back in use.")
        else:
            outcome = calibrate_store(verifier, args.folder, args.mode)
            output(args, asdict(outcome), f"{columns(outcome.rows())}\n{outcome.explanation()}")


def doctor(args: Arguments) -> int | None:
    """Check the microphone, and measure this board's speed."""
    from ..live.doctor import examine

    if not 0.5 <= args.seconds <= 60:
        raise UsageError("--seconds must be from 0.5 to 60")
    with open_verifier(args) as verifier:
        findings = examine(
            verifier,
            args.device,
            args.channel,
            args.seconds,
            lambda: note(f"Speak normally for {args.seconds:g} s."),
        )
    output(args, asdict(findings), columns(findings.rows()))
    return ERROR if findings.fault else None
