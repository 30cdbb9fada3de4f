"""demo and enroll."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..core.calibration_table import rarest_rate
from ..core.header import MODES
from ..errors import EnrolmentRefused, UsageError
from ..results import Progress
from ..store import profiles
from ..store.database import Store
from ..store.profiles import checked_name
from ..verifier import Verifier
from ..wording import DROPPED_ZERO
from .common import (
    ERROR,
    Arguments,
    add_audio_options,
    add_command,
    add_limit_options,
    add_raw_option,
    limits_of,
    note,
    open_verifier,
    output,
    source_of,
)


def add_commands(commands: Any) -> None:
    add_command(commands, "demo", demo)
    parser = add_command(commands, "enroll", enroll)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument(
        "files", metavar="FILE", nargs="*", help='takes; "-" is standard input (default: the microphone)'
    )
    parser.add_argument("--mode", choices=MODES, help="free speech (the default), a passphrase, or prompted digits")
    parser.add_argument(
        "--text", action="append", metavar="DIGITS", help="what each challenge file says: repeat it, or write 012,345"
    )
    parser.add_argument(
        "--takes", type=Path, metavar="LIST", help="a TSV or CSV list of takes, with the columns file and text"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace their profile of this mode")
    parser.add_argument(
        "--add", action="store_true", help="extend the profile with takes from another day, room or microphone"
    )
    parser.add_argument("--undo", action="store_true", help="take back the latest --add")
    parser.add_argument(
        "--lock",
        type=Path,
        metavar="CONFIG.toml",
        help="have this lock guide the person at the door, and return at once",
    )
    add_limit_options(parser)
    add_raw_option(parser)
    add_audio_options(parser)


def demo(args: Arguments) -> int | None:
    """Enrol a synthetic voice, then try its owner, a stranger and a replay."""
    from .demo import run_demo

    scenes = run_demo(args.model, None if args.json else print)
    if args.json:
        output(args, {"scenes": [{"scene": scene.title, **scene.result.as_dict()} for scene in scenes]}, "")
    return None if all(scene.as_expected for scene in scenes) else ERROR


def enroll(args: Arguments) -> None:
    """Make a profile from files or the microphone."""
    if args.undo:
        return _undo_addition(args)
    if args.lock:
        return _arm(args)
    with open_verifier(args) as verifier:
        args.mode = verifier.mode_to_enrol(args.name, args.mode, args.overwrite, args.add)
        files, texts = _listed_takes(args)
        options: dict[str, Any] = {"mode": args.mode, "overwrite": args.overwrite, "add": args.add, **limits_of(args)}
        if files:
            progress = verifier.enroll(
                args.name,
                [source_of(args, file) for file in files],
                texts=texts,
                channel=args.channel,
                on_progress=_show_progress,
                **options,
            )
        else:
            progress = _enrol_live(args, verifier, options)
        profile = verifier.profile(args.name, args.mode)
        others = [mode for mode in profiles.modes_of(verifier.store, profile.name) if mode != profile.mode]
    done = "Extended" if args.add else "Enrolled"
    summary = f"{done} {profile.name} in {profile.mode} mode, from {progress.speech_seconds:.1f} s of speech."
    if others:
        summary += f" They are still enrolled in {' and '.join(others)} mode too."
    if not rarest_rate(profile.model, profile.mode, "default"):
        summary += " The embedder accepts nobody until you run: edge-spkr calibrate FOLDER"
    elif progress.percent < 100 and not args.add:
        summary += " More speech would mean fewer refusals: use enroll --add."
    output(
        args,
        {
            "name": profile.name,
            "mode": profile.mode,
            "speech_seconds": progress.speech_seconds,
            "percent": progress.percent,
            "left_out": [{"take": each.take, "label": each.label, "reason": each.reason} for each in progress.left_out],
        },
        "\n".join([summary, *(f"Left out {each}" for each in progress.left_out if files)]),
    )


def _arm(args: Arguments) -> None:
    from ..lock import arming, local
    from ..lock.config import LockConfig
    from ..settings import read_settings

    if args.files or any((args.takes, args.store, args.model, args.embedder, args.device, args.channel is not None)):
        raise UsageError("with --lock, the store, the model and the microphone are the lock's own; give no others")
    config = read_settings(args.lock, LockConfig)
    plan = {"name": args.name, "mode": args.mode, "overwrite": args.overwrite, "add": args.add, **limits_of(args)}
    with Verifier(config.store) as verifier:
        text = arming.arm(verifier, config, plan)
    stopped = "" if local.is_running(args.lock) else " The lock is not running: start it first."
    output(
        args, {"armed": args.name, "seconds": arming.ARMED_SECONDS}, f"{text}{stopped} The log will say how it went."
    )


def _undo_addition(args: Arguments) -> None:
    if args.files or args.takes or args.overwrite or args.lock or limits_of(args):
        raise UsageError("--undo takes only a name, and perhaps --mode; do one thing at a time")
    name = checked_name(args.name)
    profiles.undo_addition(Store(args.store), name, args.mode)
    output(args, {"undone": name}, f"The profile of {name} is as it was before the last addition.")


def _listed_takes(args: Arguments) -> tuple[list[Any], list[str] | None]:
    from ..evaluation.lists import listed_file, read_list

    if args.takes and (args.files or args.text):
        raise UsageError("give the takes either in --takes or as files, not both")
    if args.takes:
        needs_texts = args.mode == "challenge" and not args.add
        rows = read_list(args.takes, ["file", "text"] if needs_texts else ["file"])
        if not rows:
            raise UsageError(f"{args.takes} lists no takes")
        texts = [row["text"] for row in rows]
        has_digits = needs_texts or (args.mode == "challenge" and all(texts))
        if (
            has_digits
            and (lost := [row for row in rows if sorted(row["text"]) == list("123456789")])
            and len({*map(len, texts)}) > 1
        ):
            raise UsageError(f"{lost[0].where}: the text has every digit but 0. {DROPPED_ZERO}")
        return [listed_file(args.takes.parent, row["file"]) for row in rows], texts if has_digits else None
    if args.files and args.mode == "challenge" and not (args.text or args.add):
        raise UsageError("challenge takes need their digits: use --text, or --takes with a list")
    return args.files, args.text and [text for listed in args.text for text in listed.split(",")]


def _show_progress(progress: Progress) -> None:
    note(f"{progress.percent:3d}%  {progress.speech_seconds:.1f} s of speech" if progress.kept else progress.advice)


def _enrol_live(args: Arguments, verifier: Verifier, options: dict[str, Any]) -> Progress:
    from ..live import sessions
    from .meter import Meter

    meter = Meter()
    try:
        progress = sessions.enrol(
            verifier.scoring().model,
            verifier.enrolment(args.name, **options),
            meter.ask,
            args.device,
            args.channel,
            meter,
        )
    except EnrolmentRefused as refusal:
        meter.clear(failed=True)
        raise EnrolmentRefused(f"{refusal} To check the microphone, run: edge-spkr doctor", refusal.reason) from None
    finally:
        meter.clear()
    _show_progress(progress)
    return progress
