"""lock, kiosk, wyoming, log, backup and restore."""

from __future__ import annotations

import os
import sys
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UsageError
from ..store.database import Store
from .common import Arguments, add_audio_options, add_command, columns, note, open_verifier, output
from .outputs import check_output, kind_of

if TYPE_CHECKING:
    from ..store.backup import Contents


def add_commands(commands: Any) -> None:
    parser = add_command(commands, "lock", lock, store=False)
    parser.add_argument("config", metavar="CONFIG.toml", type=Path)
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--dry-run", action="store_true", help="use no pins, commands or MQTT; Enter is the button")
    action.add_argument("--shut", action="store_true", help="lock the door and exit: the service's stop step")
    action.add_argument("--clear-lockout", action="store_true", help="forget the failed attempts and exit")
    parser = add_command(commands, "kiosk", kiosk)
    parser.add_argument("--port", type=int, default=8750)
    parser.add_argument("--host", default="127.0.0.1", help="the address to serve on (default: this machine only)")
    parser.add_argument("--set-pin", action="store_true", help="set the admin PIN and exit")
    parser.add_argument("--far", type=float, help="strangers given any name, per visit (default: 0.001)")
    add_audio_options(parser)
    parser = add_command(commands, "wyoming", wyoming)
    parser.add_argument(
        "--upstream", metavar="URI", required=True, help="the speech-to-text service, as in tcp://127.0.0.1:10300"
    )
    parser.add_argument("--uri", default="tcp://127.0.0.1:10350", help="where to serve (default: %(default)s)")
    parser.add_argument(
        "--mqtt", metavar="CONFIG.toml", type=Path, help="a file with an [mqtt] table, as the lock's has"
    )
    parser.add_argument(
        "--tag",
        nargs="?",
        const="[{name}] {text}",
        metavar="TEMPLATE",
        help='tag the transcript (default: "[{name}] {text}")',
    )
    parser.add_argument("--withhold-strangers", action="store_true", help="give an empty transcript if nobody is named")
    parser.add_argument(
        "--timeout", type=float, default=30.0, metavar="SECONDS", help="for the upstream to answer (default: 30)"
    )
    parser.add_argument(
        "--enroll", metavar="NAME", help="first enrol this person, from the next things said to a satellite"
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="with --enroll: replace the profile if the name is taken"
    )
    parser.add_argument("--far", type=float, help="strangers given any name, per utterance (default: 0.001)")
    add_command(commands, "log", log).add_argument(
        "--last", type=int, default=50, metavar="N", help="how many entries (default: 50)"
    )
    for name, handler in (("backup", backup), ("restore", restore)):
        parser = add_command(commands, name, handler)
        parser.add_argument("file", metavar="FILE", type=Path)
        parser.add_argument(
            "--overwrite",
            action="store_true",
            help="replace the file" if handler is backup else "replace all that the store holds",
        )


def lock(args: Arguments) -> None:
    """Run the door lock."""
    import logging

    from ..lock import controller, service, shutting
    from ..lock.config import LockConfig
    from ..settings import read_settings
    from ..store.lockout import Lockout

    if args.shut:
        return shutting.shut(args.config)
    config = read_settings(args.config, LockConfig)
    if args.clear_lockout:
        Lockout(Store(config.store), controller.GATE).clear()
    else:
        logging.basicConfig(level=logging.INFO, format="%(message)s")
        service.run(config, args.config, args.dry_run)


def kiosk(args: Arguments) -> None:
    """Serve the kiosk page. Results go to standard output as JSON lines."""
    from ..kiosk.admin import Admin

    with open_verifier(args) as verifier:
        if args.set_pin:
            Admin(verifier.store).set_pin(_secret("admin PIN", "EDGE_SPKR_PIN", confirm=True))
            output(args, {"pin_set": True}, "The admin PIN is set.")
        else:
            from ..kiosk.server import serve

            serve(verifier, args.host, args.port, args.device, args.channel)


def wyoming(args: Arguments) -> None:
    """Say who is speaking in a Home Assistant voice pipeline, between it and its speech-to-text service."""
    from ..wyoming.server import Options, serve

    options = Options(args.upstream, args.tag, args.withhold_strangers, args.timeout)
    with open_verifier(args) as verifier:
        enrolment = verifier.enrolment(args.enroll, overwrite=args.overwrite) if args.enroll else None
        serve(verifier, args.uri, options, args.mqtt, enrolment)


def log(args: Arguments) -> None:
    """Show the latest tries and faults, and who is often refused."""
    from ..store import audit

    store = Store(args.store)
    entries, tallies = audit.latest(store, min(max(args.last, 0), audit.MOST_ENTRIES)), audit.tallies(store)
    rows: list[list[object]] = [
        ["when", "where", "who", "verdict", "score", "threshold", "words", "latency_ms", "reason"]
    ]
    for entry in entries:
        figures = (entry.score, entry.threshold, entry.word_score, entry.latency_ms)
        who = entry.name or (f"likely {entry.likely}" if entry.likely else "-")
        reason = entry.explanation if entry.wait_seconds else entry.reason
        cells = ["" if figure is None else f"{figure:.2f}" for figure in figures]
        rows.append(
            [f"{datetime.fromtimestamp(entry.at):%Y-%m-%d %H:%M:%S}", entry.gate, who, entry.verdict, *cells, reason]
        )
    help_them = "Often refused: add takes at the door with enroll --add, or enrol again."
    people = [[each.name, each.accepted, each.refused, help_them * each.needs_help] for each in tallies]
    summary = "\n\n" + columns([["person", "accepted", "likely refused", ""], *people]) if people else ""
    output(args, {"entries": list(map(asdict, entries)), "people": list(map(asdict, tallies))}, columns(rows) + summary)


def backup(args: Arguments) -> None:
    """Write the store to one file, encrypted with a passphrase."""
    from ..store.backup import write_backup

    store = Store(args.store)
    check_output(args.file, may_replace="backup")
    if args.file.exists() and not (args.overwrite and kind_of(args.file) == "backup"):
        raise UsageError(f"{args.file} exists; choose another name, or use --overwrite to replace an older backup")
    contents = write_backup(store, args.file, _secret("passphrase", "EDGE_SPKR_PASSPHRASE", confirm=True))
    _report(args, f"Wrote {args.file}.", contents)


def restore(args: Arguments) -> None:
    """Fill a store from a backup."""
    from ..store.backup import restore_backup

    if args.model or args.embedder:
        raise UsageError("a backup brings its own models, so restore takes neither --model nor --embedder")
    store = Store(args.store)
    contents = restore_backup(store, args.file, _secret("passphrase", "EDGE_SPKR_PASSPHRASE"), overwrite=args.overwrite)
    _report(args, f"Restored {store.folder}.", contents)


def _report(args: Arguments, done: str, contents: Contents) -> None:
    for name in contents.damaged:
        note(f"The profile of {name} is damaged and cannot be restored. They must enrol again.")
    if contents.needs_embedder:
        note("The store's outside embedder is no part of a backup. Keep a copy of it too.")
    people = len(contents.people)
    output(args, {"people": people, "damaged": contents.damaged}, f"{done} People: {people}.")


def _secret(what: str, variable: str, confirm: bool = False) -> str:
    """Never an option, which every user of the machine could read in the process list."""
    from getpass import getpass

    if variable in os.environ:
        return os.environ[variable]
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    secret = getpass(f"Enter the {what}: ")
    if confirm and getpass("Enter it again: ") != secret:
        raise UsageError("the two did not match; nothing was changed")
    return secret
