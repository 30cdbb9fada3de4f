"""The `edge-spkr` command. Exit status: 0 accept or success, 1 reject, 2 error, 3 retry."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from . import attempts, backups, doctor, door, enrolling, kiosk, learning, measure, people, transfer, wyoming
from .common import ShowVersion, run_command


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="edge-spkr",
        description="Speaker verification on the device.",
        epilog="Exit status: 0 accept or success, 1 reject, 2 error, 3 retry.",
    )
    parser.add_argument("--version", action=ShowVersion)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for group in (enrolling, people, transfer, attempts, measure, doctor, door, learning, kiosk, wyoming, backups):
        group.add_commands(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command(build_parser(), arguments)
