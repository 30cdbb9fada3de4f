"""What the commands share: options, output, and turning errors into exit statuses."""

from __future__ import annotations

import argparse
import io
import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, cast

from ..audio.raw import RawFile
from ..audio.sources import Source
from ..core.header import BACKENDS
from ..errors import EdgeSpkrError, EnrolmentRefused, UsageError
from ..verifier import ENGINES, Verifier
from ..verifier.people import Limits

SUCCESS, REJECT, ERROR, RETRY = 0, 1, 2, 3
STATUS = {"accept": SUCCESS, "reject": REJECT, "retry": RETRY}

Arguments = argparse.Namespace
Handler = Callable[[Arguments], int | None]


class ShowVersion(argparse.Action):
    """Looking the version up takes as long as a verification, so it waits to be asked."""

    def __init__(self, option_strings: Sequence[str], dest: str) -> None:
        super().__init__(option_strings, dest, nargs=0, help="show the version and exit")

    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from importlib.metadata import version

        print(f"{parser.prog} {version('edge-spkr')}")
        parser.exit()


def add_command(commands: Any, name: str, handler: Handler, *, store: bool = True) -> argparse.ArgumentParser:
    """The handler's docstring is the help."""
    parser = commands.add_parser(name, help=handler.__doc__, description=handler.__doc__)
    parser.set_defaults(handler=handler, parser=parser)
    if store:
        shared = parser.add_argument_group("shared options")
        shared.add_argument(
            "--store", metavar="DIR", type=Path, help="the store's folder (default: in your data directory)"
        )
        shared.add_argument(
            "--model", metavar="FILE|small|large", help="the model for new enrolments (default: the newest)"
        )
        shared.add_argument(
            "--embedder", metavar="MODEL", help="an outside embedder for new enrolments: a file or a Hugging Face name"
        )
        shared.add_argument("--json", action="store_true", help="print JSON")
    return parser


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--far", type=float, help="false accepts allowed per attempt, or per visit at the microphone (default: 0.001)"
    )
    parser.add_argument("--backend", choices=BACKENDS, default="default", help="which matchers score the attempt")
    parser.add_argument("--engine", choices=ENGINES, default="c", help="what runs the network (default: c)")


def add_audio_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="the microphone's number, or part of its name")
    parser.add_argument(
        "--channel", type=channel_number, help="left, right, or a number from 0 (default: the one with speech)"
    )


def add_raw_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--raw", metavar="FORMAT", help="the files are bare samples: ENCODING,RATE[,CHANNELS], as in S16_LE,16000"
    )


def add_limit_options(parser: argparse.ArgumentParser) -> None:
    guest = parser.add_argument_group("for a guest", '"never" or "any" removes a limit')
    guest.add_argument("--from", dest="start", metavar="DATE", help="their first day, or a time")
    guest.add_argument("--until", metavar="DATE", help="their last day, as in 2031-03-25, or a time, 2031-03-25T18:00")
    guest.add_argument("--days", help="such as mon-fri, or tue,sat")
    guest.add_argument("--hours", help="such as 08:00-18:00")


def limits_of(args: Arguments) -> Limits:
    given = {key: text for key in Limits.__annotations__ if (text := getattr(args, key)) is not None}
    return cast(Limits, {key: None if text.lower() in ("never", "any") else text for key, text in given.items()})


def source_of(args: Arguments, file: str | Path) -> Source:
    return RawFile.parse(file, args.raw) if args.raw else file


def channel_number(text: str) -> int:
    number = {"left": 0, "right": 1}[text] if text in ("left", "right") else int(text)
    if number < 0:
        raise ValueError
    return number


def open_verifier(args: Arguments) -> Verifier:
    scoring = {option: getattr(args, option) for option in ("backend", "far", "engine") if hasattr(args, option)}
    return Verifier(args.store, model=args.model, embedder=args.embedder, **scoring)


def output(args: Arguments, data: object, text: str) -> None:
    print(json.dumps(data) if args.json else text, flush=True)


def note(text: str) -> None:
    """For the person, not for a script."""
    print(text, file=sys.stderr, flush=True)


def columns(rows: Iterable[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def parse_command(parser: argparse.ArgumentParser, arguments: Sequence[str] | None) -> Arguments:
    """Options may stand between a command's other arguments, which argparse allows only without subcommands."""
    arguments = sys.argv[1:] if arguments is None else arguments
    command = parser.parse_known_args(arguments)[0].parser
    return command.parse_intermixed_args(arguments[1:])


def run_command(parser: argparse.ArgumentParser, arguments: Sequence[str] | None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    args = parse_command(parser, arguments)
    try:
        return args.handler(args) or SUCCESS
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ERROR
    except EnrolmentRefused as refusal:
        status, message = RETRY, f"enrolment refused: {refusal}"
        details: dict[str, object] = {
            "verdict": "retry",
            "reason": refusal.reason,
            "take": refusal.take,
            "advice": str(refusal),
        }
    except Exception as error:  # left alone, Python would exit with 1, which means "reject"
        if os.environ.get("EDGE_SPKR_TRACEBACK"):
            raise
        message = _explain(error)
        status, details = ERROR, {"verdict": "error", "error": message}
    if getattr(args, "json", False):
        print(json.dumps(details))
    note(f"{parser.prog}: {message}")
    return status


def _explain(error: Exception) -> str:
    if isinstance(error, EdgeSpkrError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"unexpected {type(error).__name__}: {error} (set EDGE_SPKR_TRACEBACK=1 to see where)"


def secret(what: str, variable: str, confirm: bool = False) -> str:
    """Never an option, which every user of the machine could read in the process list."""
    from getpass import getpass

    if variable in os.environ:
        return os.environ[variable]
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    typed = getpass(f"Enter the {what}: ")
    if confirm and getpass("Enter it again: ") != typed:
        raise UsageError("the two did not match; nothing was changed")
    return typed
