"""Finds who speaks in which file: in a folder per speaker, a LibriSpeech tree or a manifest."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..audio.sources import AUDIO_SUFFIXES
from ..errors import UsageError
from .lists import listed_file, read_list

MANIFEST_NAME = "clips.tsv"


@dataclass(frozen=True)
class Clip:
    file: Path
    speaker: str
    text: str = ""


def audio_files(folder: Path) -> list[Path]:
    """Everything audible below a folder, less the hidden files that desktops leave."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in AUDIO_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def find_clips(source: Path) -> list[Clip]:
    if (source / MANIFEST_NAME).is_file():
        source /= MANIFEST_NAME
    if source.is_dir():
        clips = [Clip(file, _speaker_of(file, source)) for file in audio_files(source) if file.parent != source]
    else:
        rows = read_list(source, ["file", "speaker"])
        clips = [Clip(listed_file(source.parent, row["file"]), row["speaker"], row["text"]) for row in rows]
    if len({clip.speaker for clip in clips}) < 2:
        raise UsageError(
            f"{source} has fewer than two speakers: give a folder per speaker, a LibriSpeech tree or a manifest"
        )
    return clips


def _speaker_of(file: Path, root: Path) -> str:
    speaker, chapter = file.parent.parent.name, file.parent.name
    in_librispeech = file.name.startswith(f"{speaker}-{chapter}-")  # at any depth, as its subsets add levels
    return speaker if in_librispeech else file.relative_to(root).parts[0]
