"""Finds an outside embedder's file, on disk or on Hugging Face, and opens it."""

from __future__ import annotations

import hashlib
import os
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..errors import ModelError, UsageError, missing_extra
from ..settings import read_settings
from .fbank import Embed

_SUFFIXES = (".tflite", ".onnx")
_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.+-]*)(/(?P<file>.+\.onnx))?")


def _download(repository: str, file: str | None) -> Path:
    try:
        import huggingface_hub as hub
    except ImportError:
        raise missing_extra("An embedder from Hugging Face", "onnx") from None
    try:
        files = [file] if file else [each for each in hub.list_repo_files(repository) if each.endswith(".onnx")]
        if len(files) == 1:
            return Path(hub.hf_hub_download(repository, files[0]))
    except Exception as error:  # its own, its HTTP library's and the disk's
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"there is no such file here, and {repository} cannot be fetched from Hugging Face: {cause}"
        ) from None
    raise UsageError(
        f"{repository} has {len(files)} .onnx files; name one as {repository}/FILE. {', '.join(files[:12])}".strip()
    )


def locate(given: str | os.PathLike[str]) -> Path:
    """What looks like a path to a model, with its folder at hand, is never sent to the network."""
    path, name = Path(given), _HUB_NAME.fullmatch(given) if isinstance(given, str) else None
    if not name or Path(path.parts[0]).exists() or name["repository"].lower().endswith(_SUFFIXES):
        return path
    return _download(name["repository"], name["file"])


def open_file(path: Path, pinned: dict[str, Any] | None) -> tuple[Embed, dict[str, Any]]:
    if path.suffix.lower() not in _SUFFIXES:
        raise UsageError(f"{path}: an outside embedder must be a .tflite or .onnx file, or a Hugging Face name")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(
            f"cannot read the embedder {path}: {error.strerror}; if it has moved, name it with --embedder"
        ) from None
    pin: dict[str, Any] = {"path": str(path.absolute()), "sha256": hashlib.sha256(content).hexdigest()}
    if pinned and pinned.get("sha256") != pin["sha256"]:
        raise ModelError(f"{path} is not the embedder that the store was made with: its hash differs")
    if path.suffix.lower() == ".onnx":
        from .onnx_file import open_onnx

        embed, how = open_onnx(path, content, pinned)
        return embed, pin | how
    from .tflite_file import TfliteSettings, open_tflite

    settings = (
        TfliteSettings(**pinned["settings"]) if pinned else read_settings(path.with_suffix(".toml"), TfliteSettings)
    )
    return open_tflite(path, content, settings), {**pin, "settings": asdict(settings)}
