"""Keeps an option that names an output from destroying what cannot be made again."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ..errors import UsageError
from ..store.database import FILE_NAME

_PRECIOUS = {b"SQLite format 3": "store", b"ESPM": "model", b"ESPP": "profile", b"edge-spkr backup": "backup"}


def kind_of(path: Path) -> str | None:
    """Which of our own files this is, if any. A store's name is its own even when it is damaged or absent."""
    if path.resolve().name in (FILE_NAME, f"{FILE_NAME}-journal"):
        return "store"
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(max(map(len, _PRECIOUS)))
    return next((kind for magic, kind in _PRECIOUS.items() if start.startswith(magic)), None)


def check_output(path: Path, inputs: Iterable[Path] = (), *, may_replace: str | None = None) -> None:
    if not path.parent.is_dir():
        raise UsageError(f"cannot write {path}: there is no folder {path.parent}")
    if path.is_dir():
        raise UsageError(f"cannot write {path}: it is a folder")
    if (kind := kind_of(path)) not in (None, may_replace):
        raise UsageError(f"{path} is a {kind}, and would be destroyed; choose another name")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise UsageError(f"{path} is an input, and would be destroyed; choose another name")
