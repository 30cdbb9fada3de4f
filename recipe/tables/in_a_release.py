"""Enrols a trial folder in a store, and scores it: in_a_release.py FOLDER MODE OUT

It runs under an earlier release, so it uses only what every release's docs show.
"""

from __future__ import annotations

import csv
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge_spkr import EnrolmentRefused, Verifier
from edge_spkr.cli import main


def enrol_and_score(folder: Path, mode: Any, out: Path) -> int:
    takes = defaultdict(list)
    for row in csv.DictReader((folder / "enroll.tsv").read_text(encoding="utf-8").splitlines(), delimiter="\t"):
        takes[row["profile"]].append(row)
    with Verifier(out / "store") as verifier:
        for name, rows in takes.items():
            texts = [row["text"] for row in rows] if mode == "challenge" else None
            with suppress(EnrolmentRefused):
                verifier.enroll(name, [folder / row["file"] for row in rows], mode=mode, texts=texts)
    options = ["--mode", mode, "--store", str(out / "store"), "--scores", str(out / "scores.tsv")]
    return main(["evaluate", str(folder), *options])


if __name__ == "__main__":
    sys.exit(enrol_and_score(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])))
