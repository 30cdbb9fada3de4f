"""Downloads and unpacks each corpus that is not here yet."""

from __future__ import annotations

import shutil
import tempfile
import urllib.request
from collections.abc import Mapping
from pathlib import Path

from edge_spkr.cli.common import note
from edge_spkr.errors import UsageError

from .corpora import CORPORA, Corpus
from .work import Work

STALL_SECONDS = 60


def _unpack(address: str, scratch: Path, out: Path) -> None:
    archive = scratch / address.rpartition("/")[2]
    with urllib.request.urlopen(address, timeout=STALL_SECONDS) as response, archive.open("wb") as file:
        shutil.copyfileobj(response, file)
    if archive.suffix == ".zip":
        shutil.unpack_archive(archive, out)
    elif archive.suffix == ".gz":
        shutil.unpack_archive(archive, out, filter="data")  # which keeps every member inside the folder
    else:
        archive.rename(out / archive.name)


def _fetch(corpus: Corpus, folder: Path) -> None:
    """The folder appears only once it is whole."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        unpacked = Path(scratch, "unpacked")
        unpacked.mkdir()
        for address in corpus.archives:
            note(f"Fetching {address}")
            _unpack(address, Path(scratch), unpacked)
        unpacked.rename(folder)


def run(work: Work, corpora: Mapping[str, Corpus] = CORPORA) -> None:
    work.downloads.mkdir(parents=True, exist_ok=True)
    failures = []
    for name, corpus in corpora.items():
        folder = work.downloads / name
        if folder.exists():
            continue
        if corpus.by_hand:
            note(f"{name} has no plain archive: in {folder}, {corpus.by_hand}")
            continue
        try:
            _fetch(corpus, folder)
        except (OSError, EOFError) as error:
            failures.append(f"{name} ({error})")
    if failures:
        raise UsageError(f"cannot fetch {', '.join(failures)}; try again, or unpack each in {work.downloads}/NAME")
