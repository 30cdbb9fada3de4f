"""lock and log."""

from __future__ import annotations

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..store.database import Store
from .common import Arguments, add_command, columns, output

if TYPE_CHECKING:
    pass


def add_commands(commands: Any) -> None:
    parser = add_command(commands, "lock", lock, store=False)
    parser.add_argument("config", metavar="CONFIG.toml", type=Path)
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--dry-run", action="store_true", help="use no pins, commands or MQTT; Enter is the button")
    action.add_argument("--shut", action="store_true", help="lock the door and exit: the service's stop step")
    action.add_argument("--clear-lockout", action="store_true", help="forget the failed attempts and exit")
    add_command(commands, "log", log).add_argument(
        "--last", type=int, default=50, metavar="N", help="how many entries (default: 50)"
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
