"""lock, code and log."""

from __future__ import annotations

import json
from contextlib import closing
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..store.database import Store
from ..verifier.people import People
from .common import Arguments, add_command, columns, output, secret

_ACTIONS = {
    "--example": "write an example config to this file",
    "--dry-run": "use no pins, commands or MQTT; Enter is the button, and a line is as on the keypad",
    "--install": "install and start the systemd service; run it with sudo",
    "--open": "unlock the door for open_seconds",
    "--shut": "lock the door: the service's stop step",
    "--clear-lockout": "forget all failed attempts and wrong codes",
    "--disarm": "call off enroll --lock",
    "--set-pin": "set the admin page's PIN",
    "--sentences": "print all that the lock says, to copy into the config and change",
}


def add_commands(commands: Any) -> None:
    parser = add_command(commands, "lock", lock, store=False)
    parser.add_argument("config", metavar="CONFIG.toml", type=Path)
    actions = parser.add_mutually_exclusive_group()
    for option, meaning in _ACTIONS.items():
        actions.add_argument(option, action="store_true", help=meaning)
    parser = add_command(commands, "code", code)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--number", type=int, metavar="N", help="only set their number (default: the lowest free)")
    parser.add_argument("--remove", action="store_true", help="remove their code, and keep their number")
    add_command(commands, "log", log).add_argument(
        "--last", type=int, default=50, metavar="N", help="how many entries (default: 50)"
    )


def lock(args: Arguments) -> None:
    """Run the door lock, or look after it."""
    import logging

    from ..access.admin.pin import Admin
    from ..lock import arming, installing, local, service, shutting
    from ..lock.config import GATE, LockConfig
    from ..settings import read_settings
    from ..store import lockout

    if args.shut:
        return shutting.shut(args.config)
    if args.example:
        installing.write_example(args.config)
        return print(f"Wrote {args.config}. Set the pins and the relay's polarity in it.")
    config = read_settings(args.config, LockConfig)
    with closing(Store(config.store)) as store:
        if args.install:
            print(f"Installed {installing.install(args.config)}, and started it.")
        elif args.open:
            local.open_door(config, args.config)
        elif args.clear_lockout:
            lockout.forget(store, GATE)
            lockout.forget_codes(store)
        elif args.disarm:
            arming.disarm(store)
        elif args.set_pin:
            Admin(store).set_pin(secret("admin PIN", "EDGE_SPKR_PIN", confirm=True))
        elif args.sentences:
            print("[prompt.sentences]")
            for key, text in config.prompt.in_words.everything().items():
                print(f"{key} = {json.dumps(text, ensure_ascii=False)}")
        else:
            logging.basicConfig(level=logging.INFO, format="%(message)s")
            service.run(config, args.config, args.dry_run)


def code(args: Arguments) -> None:
    """Give a person a code for the lock's keypad, or only a number."""
    if args.remove and args.number is not None:
        raise UsageError("give either --number or --remove")
    with People(args.store) as people:
        name = people.enrolled(args.name)
        if args.number is not None:
            number = people.set_number(name, args.number)
        else:
            number = people.set_code(name, None if args.remove else secret("code", "EDGE_SPKR_CODE", confirm=True))
        has_code = next(person.has_code for person in people.people() if person.name == name)
    text = f"{name} types {number} and Enter, and then speaks." + f" Or {number}*, their code, and Enter." * has_code
    output(args, {"name": name, "number": number, "has_code": has_code}, text)


def log(args: Arguments) -> None:
    """Show the latest tries and faults, and who is often refused."""
    from ..store import audit

    store = Store(args.store)
    entries, tallies = audit.latest(store, min(max(args.last, 0), audit.MOST_ENTRIES)), audit.tallies(store)
    rows: list[list[object]] = [
        ["when", "where", "visit", "who", "verdict", "score", "threshold", "words", "latency_ms", "reason"]
    ]
    for entry in entries:
        figures = (entry.score, entry.threshold, entry.word_score, entry.latency_ms)
        who = entry.name or (f"likely {entry.likely}" if entry.likely else "-")
        reason = entry.explanation if entry.wait_seconds else entry.reason
        cells = ["" if figure is None else f"{figure:.2f}" for figure in figures]
        rows.append(
            [
                f"{datetime.fromtimestamp(entry.at):%Y-%m-%d %H:%M:%S}",
                entry.gate,
                entry.visit or "",
                who,
                entry.verdict,
                *cells,
                reason,
            ]
        )
    help_them = "Often refused: add takes at the door with enroll NAME --add --lock CONFIG."
    people = [[each.name, each.accepted, each.refused, help_them * each.needs_help] for each in tallies]
    summary = "\n\n" + columns([["person", "recent visits opened", "likely refused", ""], *people]) if people else ""
    output(args, {"entries": list(map(asdict, entries)), "people": list(map(asdict, tallies))}, columns(rows) + summary)
