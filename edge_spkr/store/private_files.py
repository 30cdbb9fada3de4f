"""Files that only their owner may read, and that a failure or a power cut leaves as they were, or whole."""

from __future__ import annotations

import os
from pathlib import Path


def move_into_place(whole: Path, path: Path) -> None:
    whole.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)  # or a power cut could undo the renaming
    finally:
        os.close(folder)


def write_privately(path: Path, content: bytes) -> None:
    """A file that it replaces does not pass on its permissions."""
    if path.exists() and not path.is_file():  # a pipe or a device
        path.write_bytes(content)
        return
    path = path.resolve()
    import tempfile  # it brings shutil and three compressors, which reading a store has no need of

    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        (partial := Path(folder) / "partial").touch(0o600)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        move_into_place(partial, path)
