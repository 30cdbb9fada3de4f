"""evaluate, calibrate and doctor."""

from __future__ import annotations

import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..core.header import MODES, VISIT_TRIES
from ..errors import UsageError
from ..store import models
from ..wording import duration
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
    parser = add_command(commands, "doctor", doctor)
    parser.add_argument("--seconds", type=float, default=4.0, help="how long to listen (default: 4)")
    parser.add_argument(
        "--config", metavar="CONFIG.toml", type=Path, help="check this lock's microphone and spoken prompt"
    )
    add_audio_options(parser)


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


class _Estimate:
    """Shows how far the work has got, and how long the rest should take."""

    def __init__(self) -> None:
        self._began, self._shown = 0.0, -1

    def __call__(self, done: float) -> None:
        self._began = self._began or time.monotonic()
        if done >= 0.02 and int(done * 10) > self._shown:
            self._shown = int(done * 10)
            note(f"{done:4.0%} done, about {duration((time.monotonic() - self._began) * (1 - done) / done)} to go")


def calibrate(args: Arguments) -> None:
    """Set an outside embedder's thresholds from public speech, or fit a store's to your own site."""
    from ..calibration.public_calibration import calibrate_embedder
    from ..calibration.site_calibration import calibrate_store
    from ..evaluation.trials import is_trial_folder

    if args.undo == (args.folder is not None):
        raise UsageError("give either a FOLDER or --undo")
    with open_verifier(args) as verifier:
        if args.undo:
            models.undo_calibration(verifier.store)
            output(args, {"undone": True}, "The calibration before the last one is back in use.")
        else:
            is_public = "cal0" in verifier.scoring().model.sections and not (args.mode or is_trial_folder(args.folder))
            outcome = (
                calibrate_embedder(verifier, args.folder, _Estimate())
                if is_public
                else calibrate_store(verifier, args.folder, args.mode)
            )
            output(args, asdict(outcome), f"{columns(outcome.rows())}\n{outcome.explanation()}")


def doctor(args: Arguments) -> int | None:
    """Check the microphone, and measure this board's speed."""
    from ..live.doctor import examine
    from ..lock.config import LockConfig
    from ..lock.voice import MutePrompt, Voice
    from ..settings import read_settings

    if not 0.5 <= args.seconds <= 60:
        raise UsageError("--seconds must be from 0.5 to 60")
    config = read_settings(args.config, LockConfig) if args.config else LockConfig()
    with open_verifier(Arguments(**{**vars(args), "store": args.store or config.store})) as verifier:
        findings = examine(
            verifier,
            config.microphone.device if args.device is None else args.device,
            config.microphone.channel if args.channel is None else args.channel,
            args.seconds,
            lambda: note(f"Speak normally for {args.seconds:g} s."),
        )
    try:
        Voice(config.prompt).check()
        findings.prompt = "good" if config.prompt.speak else "off"
    except MutePrompt as error:
        findings.prompt = str(error)
        findings.fault = findings.fault or (findings.prompt if args.config else None)
    output(args, asdict(findings), columns(findings.rows()))
    return ERROR if findings.fault else None
