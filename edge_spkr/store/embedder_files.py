"""The store's own copy of each outside embedder's file, so that nobody is locked out when the original goes."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ..core.model import Model
from .database import Store
from .private_files import write_privately

FOLDER_NAME = "embedders"


def pin_of(model: Model) -> dict[str, Any]:
    """What a model remembers of its outside embedder. Empty if it has none."""
    return json.loads(bytes(model.sections["OUTS"][4:])) if "OUTS" in model.sections else {}


def _copy(store: Store, pin: dict[str, Any]) -> Path:
    return store.folder / FOLDER_NAME / f"{pin['sha256']}{Path(pin['path']).suffix}"


def _content(path: Path, pin: dict[str, Any]) -> bytes | None:
    """None unless it is the pinned file."""
    import hashlib  # OpenSSL takes 3 MB, which a store with no embedder has no need of

    try:
        content = path.read_bytes()
    except OSError:
        return None
    return content if hashlib.sha256(content).hexdigest() == pin["sha256"] else None


def find(store: Store, pin: dict[str, Any]) -> Path:
    """The copy if it is sound, or else where the original was."""
    return _copy(store, pin) if _content(_copy(store, pin), pin) else Path(pin["path"])


def keep(store: Store, model: Model, original: Path | None = None) -> None:
    """`original` is where the file is now, if not where the model remembers it."""
    pin = pin_of(model)
    if "path" not in pin or _content(_copy(store, pin), pin):
        return
    if content := _content(original or Path(pin["path"]), pin):
        (store.folder / FOLDER_NAME).mkdir(exist_ok=True)
        write_privately(_copy(store, pin), content)
