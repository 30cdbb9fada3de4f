"""wyoming."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .common import Arguments, add_command, open_verifier


def add_commands(commands: Any) -> None:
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
        help='for an LLM agent only: put the name in the transcript (default: "[{name}] {text}")',
    )
    parser.add_argument(
        "--withhold-strangers",
        action="store_true",
        help="give an empty transcript if nobody is named, as happens to many of the owners' short commands too",
    )
    parser.add_argument(
        "--timeout", type=float, default=30.0, metavar="SECONDS", help="for the upstream to answer (default: 30)"
    )
    parser.add_argument(
        "--enroll", metavar="NAME", help="first enrol this person, from the next things said to a satellite"
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="with --enroll: replace their free-mode profile, if they have one"
    )
    parser.add_argument("--far", type=float, help="strangers given any name, per utterance (default: 0.001)")


def wyoming(args: Arguments) -> None:
    """Say who is speaking in a Home Assistant voice pipeline, between it and its speech-to-text service."""
    from ..wyoming.enrolling import Enrolling
    from ..wyoming.options import Options
    from ..wyoming.server import serve

    options = Options(args.upstream, args.tag, args.withhold_strangers, args.timeout)
    with open_verifier(args) as verifier:
        enrolment = verifier.enrolment(args.enroll, mode="free", overwrite=args.overwrite) if args.enroll else None
        serve(verifier, args.uri, options, args.mqtt, Enrolling(enrolment) if enrolment else None)
