"""Runs the recipe's stages in order: python -m recipe WORK [--stage N] [--stop-stage N]"""

from __future__ import annotations

import argparse
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path

from edge_spkr.cli.common import note
from edge_spkr.errors import EdgeSpkrError

from .work import Work

STAGES = dict(enumerate(["fetch", "cut", "lay_out", "train", "round", "calibrate", "tables"], 1))


def build_parser() -> argparse.ArgumentParser:
    stages = ", ".join(f"{number} {name}" for number, name in STAGES.items())
    parser = argparse.ArgumentParser("python -m recipe", description=f"The stages are {stages}.")
    add = parser.add_argument
    add("work", metavar="WORK", type=Path, help="the folder for all that the stages make")
    add("--stage", type=int, choices=STAGES, default=min(STAGES), help="the first to run")
    add("--stop-stage", type=int, choices=STAGES, default=max(STAGES), help="the last to run")
    add("--networks", nargs="+", choices=Work.networks, default=Work.networks)
    add("--packed", metavar="DIR", type=Path, help="the packed speech (default: WORK/packed)")
    add("--data", metavar="DIR", type=Path, help="the training corpus and trial folders (default: WORK/data)")
    add("--tables", metavar="NAME", nargs="+", default=(), help="only these, in stage 7")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(arguments)
    packed, data = args.packed or args.work / "packed", args.data or args.work / "data"
    work = Work(args.work, packed, data, tuple(args.networks), tuple(args.tables))
    try:
        for number in range(args.stage, args.stop_stage + 1):
            note(f"Stage {number}: {STAGES[number]}")
            importlib.import_module(f"recipe.stage{number}_{STAGES[number]}").run(work)  # only some need torch
    except (EdgeSpkrError, OSError) as error:
        note(f"recipe: {error}")
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
