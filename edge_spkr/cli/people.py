"""demo, enroll, list, remove and unpin."""

from __future__ import annotations

import re
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from ..core.header import BACKENDS, MODES
from ..core.model import Model
from ..enrolment import Enrolment
from ..errors import EnrolmentRefused, UsageError
from ..results import Progress
from ..store import models, profiles
from ..store.database import Store
from ..store.profiles import checked_name
from ..store.roster import Roster
from ..verifier import ENGINES
from .common import ERROR, Arguments, add_audio_options, add_command, columns, note, open_verifier, output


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
    parser.add_argument("--overwrite", action="store_true", help="replace the profile if the name is taken")
    parser.add_argument(
        "--add", action="store_true", help="extend the profile with takes from another day, room or microphone"
    )
    parser.add_argument("--undo", action="store_true", help="take back the latest --add")
    for option, choices in (("--backend", BACKENDS), ("--engine", ENGINES)):
        parser.add_argument(
            option, choices=choices, default=choices[0], help="makes no difference here: a profile serves them all"
        )
    add_audio_options(parser)
    add_command(commands, "list", list_people)
    add_command(commands, "remove", remove).add_argument("name", metavar="NAME")
    add_command(commands, "unpin", unpin)


def demo(args: Arguments) -> int | None:
    """Enrol a synthetic voice, then try its owner, a stranger and a replay."""
    from .demo import run_demo

    scenes = run_demo(args.model, None if args.json else print)
    if args.json:
        output(args, [{"scene": scene.title, **scene.result.as_dict()} for scene in scenes], "")
    return None if all(scene.as_expected for scene in scenes) else ERROR


def enroll(args: Arguments) -> None:
    """Make a profile from files or the microphone."""
    if args.undo:
        return _undo_addition(args)
    files, texts = _listed_takes(args)
    with open_verifier(args) as verifier:
        options = {"mode": args.mode, "overwrite": args.overwrite, "add": args.add}
        if files:
            progress = verifier.enroll(
                args.name, files, texts=texts, channel=args.channel, on_progress=_show_progress, **options
            )
        else:
            progress = _enrol_live(args, verifier.enrolment(args.name, **options), verifier.scoring().model)
        profile = verifier.profile(args.name)
    done = "Extended" if args.add else "Enrolled"
    summary = f"{done} {profile.name} in {profile.mode} mode, from {progress.speech_seconds:.1f} s of speech."
    if progress.percent < 100 and not args.add:
        summary += " More speech would mean fewer refusals: use enroll --add."
    output(
        args,
        {
            "name": profile.name,
            "mode": profile.mode,
            "speech_seconds": progress.speech_seconds,
            "percent": progress.percent,
        },
        summary,
    )


def _undo_addition(args: Arguments) -> None:
    if args.files or args.takes or args.overwrite:
        raise UsageError("--undo takes only a name")
    name = checked_name(args.name)
    profiles.undo_addition(Store(args.store), name)
    output(args, {"undone": name}, f"The profile of {name} is as it was before the last addition.")


def _listed_takes(args: Arguments) -> tuple[list[Any], list[str] | None]:
    from ..evaluation.lists import listed_file, read_list

    if args.takes and (args.files or args.text):
        raise UsageError("give the takes either in --takes or as files, not both")
    if args.takes:
        rows = read_list(args.takes, ["file", "text"] if args.mode == "challenge" else ["file"])
        if not rows:
            raise UsageError(f"{args.takes} lists no takes")
        texts = [row["text"] for row in rows]
        has_digits = args.mode == "challenge" or (args.add and all(re.fullmatch(r"[\d\s-]+", text) for text in texts))
        return [listed_file(args.takes.parent, row["file"]) for row in rows], texts if has_digits else None
    if args.files and args.mode == "challenge" and not (args.text or args.add):
        raise UsageError("challenge takes need their digits: use --text, or --takes with a list")
    return args.files, args.text and [text for listed in args.text for text in listed.split(",")]


def _show_progress(progress: Progress) -> None:
    note(f"{progress.percent:3d}%  {progress.speech_seconds:.1f} s of speech" if progress.kept else progress.advice)


def _enrol_live(args: Arguments, enrolment: Enrolment, model: Model) -> Progress:
    from ..live.guide import gather_takes
    from .meter import listening

    def heard(progress: Progress) -> None:
        meter.clear(failed=not progress.kept)
        _show_progress(progress)

    with listening(args, model) as (listener, meter):
        try:
            gather_takes(enrolment, listener, lambda request, *_: note(f"{request}."), heard)
        except EnrolmentRefused as refusal:
            raise EnrolmentRefused(
                f"{refusal} To check the microphone, run: edge-spkr doctor", refusal.reason
            ) from None
    enrolment.finish()
    return enrolment.progress


def list_people(args: Arguments) -> None:
    """Show who is enrolled, and who should enrol again."""
    store = Store(args.store)
    people = Roster(store).people()
    if people or args.json:
        rows = [
            (person.name, person.mode, f"{datetime.fromtimestamp(person.enrolled_at):%Y-%m-%d %H:%M}", person.note)
            for person in people
        ]
        output(args, [asdict(person) for person in people], columns(rows))
    else:
        note(f"Nobody is enrolled in {store.folder}.")


def unpin(args: Arguments) -> None:
    """Make new enrolments use the newest model again, after --model or --embedder pinned another."""
    store = Store(args.store)
    models.unpin(store)
    Roster(store).drop_unused_models()
    output(args, {"pinned": None}, "New enrolments will use the newest model.")


def remove(args: Arguments) -> None:
    """Erase a profile."""
    name = checked_name(args.name)
    Roster(Store(args.store)).remove(name)
    output(args, {"removed": name}, f"Removed {name}.")
