"""backup and restore."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UsageError
from ..store.database import Store
from .common import Arguments, add_command, note, output, secret
from .outputs import check_output, kind_of

if TYPE_CHECKING:
    from ..store.backup import Contents


def add_commands(commands: Any) -> None:
    for name, handler in (("backup", backup), ("restore", restore)):
        parser = add_command(commands, name, handler)
        parser.add_argument("file", metavar="FILE", type=Path)
        parser.add_argument(
            "--overwrite",
            action="store_true",
            help="replace the file" if handler is backup else "replace all that the store holds",
        )


def backup(args: Arguments) -> None:
    """Write the store to one file, encrypted with a passphrase."""
    from ..store.backup import write_backup

    store = Store(args.store)
    check_output(args.file, may_replace="backup")
    if args.file.exists() and not (args.overwrite and kind_of(args.file) == "backup"):
        raise UsageError(f"{args.file} exists; choose another name, or use --overwrite to replace an older backup")
    contents = write_backup(store, args.file, secret("passphrase", "EDGE_SPKR_PASSPHRASE", confirm=True))
    _report(args, f"Wrote {args.file}.", contents)


def restore(args: Arguments) -> None:
    """Fill a store from a backup."""
    from ..store.backup import restore_backup

    if args.model or args.embedder:
        raise UsageError("a backup brings its own models, so restore takes neither --model nor --embedder")
    store = Store(args.store)
    contents = restore_backup(store, args.file, secret("passphrase", "EDGE_SPKR_PASSPHRASE"), overwrite=args.overwrite)
    _report(args, f"Restored {store.folder}.", contents)


def _report(args: Arguments, done: str, contents: Contents) -> None:
    for name, mode in contents.damaged:
        note(f"The {mode} profile of {name} is damaged and cannot be restored. They must enrol again.")
    if contents.needs_embedder:
        note("An outside embedder is no part of a backup. Keep the store's embedders folder too, and put it back.")
    people, damaged = len(contents.people), sorted({name for name, _ in contents.damaged})
    output(args, {"people": people, "damaged": damaged}, f"{done} People: {people}.")
