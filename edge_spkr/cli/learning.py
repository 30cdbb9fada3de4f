"""that-was and unlearn."""

from __future__ import annotations

from typing import Any

from ..dates import shown
from ..errors import UsageError
from ..store import audit
from ..verifier.people import People
from .common import Arguments, add_command, output


def add_commands(commands: Any) -> None:
    parser = add_command(commands, "that-was", that_was)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument(
        "visit", metavar="VISIT", type=int, nargs="?", help="its number in the log (default: the latest)"
    )
    parser = add_command(commands, "unlearn", unlearn)
    parser.add_argument("name", metavar="NAME", nargs="?")
    parser.add_argument("--all", action="store_true", help="for everyone")


def that_was(args: Arguments) -> None:
    """Say whose a refused visit was, so that their profile learns from it."""
    with People(args.store) as people:
        name, visit = people.enrolled(args.name), people.that_was(args.name, args.visit)
        times = [entry.at for entry in audit.latest(people.store, audit.MOST_ENTRIES) if entry.visit == visit]
    when = f", at {shown(times[0])}" if times else ""
    output(args, {"name": name, "visit": visit}, f"The profile of {name} has learned from visit {visit}{when}.")


def unlearn(args: Arguments) -> None:
    """Forget all that visits have taught a profile, and keep its enrolment."""
    if args.all == (args.name is not None):
        raise UsageError("give either a name or --all")
    with People(args.store) as people:
        people.unlearn(args.name)
    output(args, {"unlearned": args.name}, f"What was learned of {args.name or 'everyone'} is forgotten.")
