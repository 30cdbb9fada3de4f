"""list, remove, disable, enable and unpin."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..core.header import MODES
from ..dates import shown
from ..store import models
from ..store.database import Store
from ..store.profiles import checked_name
from ..store.roster import Person, Roster
from ..verifier.people import People
from ..wording import ADVICE
from .common import (
    Arguments,
    add_command,
    add_limit_options,
    columns,
    limits_of,
    note,
    output,
)


def add_commands(commands: Any) -> None:
    add_command(commands, "list", list_people)
    parser = add_command(commands, "remove", remove)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--mode", choices=MODES, help="erase only their profile of this mode")
    add_command(commands, "disable", disable).add_argument("name", metavar="NAME")
    parser = add_command(commands, "enable", enable)
    parser.add_argument("name", metavar="NAME")
    add_limit_options(parser)
    add_command(commands, "unpin", unpin)


def _standing(person: Person) -> str:
    start, until = (None if moment is None else shown(moment) for moment in (person.start, person.until))
    limits = {"from": start, "until": until, "on": person.days, "at": person.hours}
    guest = " ".join(f"{word} {limit}" for word, limit in limits.items() if limit)
    key = f"Number {person.number}{', with a code' * person.has_code}." if person.number else ""
    refusal = person.refusal and ADVICE[person.refusal]
    return " ".join(filter(None, [key, guest and f"A guest {guest}.", refusal, person.note]))


def list_people(args: Arguments) -> None:
    """Show who is enrolled, and who should enrol again."""
    store = Store(args.store)
    people = Roster(store).people()
    if people or args.json:
        rows = [
            (person.name, ",".join(person.modes), shown(person.enrolled_at), _standing(person)) for person in people
        ]
        output(args, {"people": [asdict(person) for person in people]}, columns(rows))
    else:
        note(f"Nobody is enrolled in {store.folder}.")


def unpin(args: Arguments) -> None:
    """Make new enrolments use the newest model again, after --model or --embedder pinned another."""
    store = Store(args.store)
    models.unpin(store)
    Roster(store).drop_unused_models()
    output(args, {"pinned": None}, "New enrolments will use the newest model.")


def remove(args: Arguments) -> None:
    """Erase a person, or one of their profiles."""
    name = checked_name(args.name)
    copies = [str(path) for path in Roster(Store(args.store)).remove(name, args.mode)]
    removed = f"Removed the {args.mode} profile of {name}." if args.mode else f"Removed {name}."
    also = [f"They were erased from {path} too, which an upgrade had kept." for path in copies]
    output(args, {"removed": name, "copies": copies}, " ".join([removed, *also]))


def disable(args: Arguments) -> None:
    """Keep a person out, without erasing their profile."""
    with People(args.store) as verifier:
        verifier.disable(args.name)
        _show_standing(args, verifier)


def enable(args: Arguments) -> None:
    """Let a disabled person in again. With a guest's limits, change only those."""
    with People(args.store) as verifier:
        if limits := limits_of(args):
            verifier.set_limits(args.name, **limits)
        else:
            verifier.enable(args.name)
        _show_standing(args, verifier)


def _show_standing(args: Arguments, verifier: People) -> None:
    person = next(each for each in verifier.people() if each.name == checked_name(args.name))
    way_out = " To let them in: enable NAME --until DATE" if person.refusal in ("expired", "clock_behind") else ""
    if person.disabled:
        way_out = " To let them in: enable NAME"
    output(
        args,
        asdict(person),
        f"{person.name} {'cannot' if person.refusal else 'can'} get in. {_standing(person)}{way_out}".rstrip(),
    )
