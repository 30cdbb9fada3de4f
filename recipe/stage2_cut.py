"""Cuts the listed clips, noises and rooms out of the corpora, at 16 kHz.

The lists give each clip's labels and length, but not its file or where in that it starts. So each row gets the
shortest unused file that has its labels and is long enough, and keeps the loudest stretch of that.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import soundfile

from edge_spkr.cli.common import note
from edge_spkr.core.header import RATE
from edge_spkr.errors import UsageError
from edge_spkr_tools.corpus.voices import read_float

from .corpora import CORPORA, Original
from .work import Row, Work, grouped, read_tsv, write_sound, write_tsv

LABELS = ("split", "corpus", "speaker", "sex", "session", "text")


@cache
def _length(path: Path) -> int:
    about = soundfile.info(path)
    return round(about.frames * RATE / about.samplerate)


def _loudest(samples: np.ndarray, length: int) -> np.ndarray:
    if len(samples) <= length:
        return samples
    energies = np.append(0, np.square(samples, dtype=np.float64).cumsum())
    return samples[int(np.argmax(energies[length:] - energies[:-length])) :][:length]


def _joined(paths: Iterable[Path], length: int, used: set[Path]) -> np.ndarray:
    parts = [np.zeros(0, np.float32)]
    for path in paths:
        if sum(map(len, parts)) >= length:
            break
        parts.append(read_float(path))
        used.add(path)
    return np.concatenate(parts)[:length]


def _fits(original: Original, row: Row) -> bool:
    return row["session"] in ("", original.session) and row["text"] in ("", original.text)


def _cut(row: Row, originals: list[Original], used: set[Path]) -> np.ndarray:
    """A clip that is longer than any file, such as a stretch of a chapter, is joined from several."""
    length = int(row["samples"])
    paths = [each.path for each in originals if _fits(each, row) and each.path not in used]
    long_enough = [path for path in paths if _length(path) >= length]
    if not long_enough:
        return _joined(paths, length, used)
    chosen = min(long_enough, key=_length)
    used.add(chosen)
    return _loudest(read_float(chosen), length)


def _matched(listed: dict[str, list[Row]], speakers: dict[str, list[Original]]) -> dict[str, list[Original]]:
    """Each listed speaker gets the one left who said the most of their clips."""
    left, matched = dict(speakers), {}
    for name, rows in listed.items():
        said = {real: sum(any(_fits(each, row) for each in own) for row in rows) for real, own in left.items()}
        matched[name] = left.pop(max(said, key=said.__getitem__)) if left else []
    return matched


def _originals_by_speaker(name: str, rows: list[Row], folder: Path) -> dict[str, list[Original]]:
    corpus = CORPORA[name]
    originals = corpus.originals(folder)
    speakers = grouped(originals, lambda each: each.speaker)
    if corpus.is_renamed:
        return _matched(grouped(rows, lambda row: row["speaker"]), speakers)
    tried = {row["speaker"] for row in rows if row["split"] in ("dev", "spare")}  # no network may hear these
    return speakers | {"": [each for each in originals if each.speaker not in tried]}


def _pack_corpus(name: str, rows: list[Row], work: Work) -> Iterator[list[object]]:
    """Writes a file for each speaker, and yields the rows of the index."""
    originals, used = _originals_by_speaker(name, rows, work.downloads / name), set[Path]()
    packs = grouped(rows, lambda row: (not row["speaker"], row["split"], row["speaker"]))  # the unlabelled choose last
    for (_, split, speaker), own in packs.items():
        file, clips, start = f"{split}/{name}/{speaker or 'all'}.flac", [], 0
        for row in own:
            clip = _cut(row, originals.get(speaker, []), used)
            if len(clip):
                yield [*(row[label] for label in LABELS), file, start, len(clip)]
                clips.append(clip)
                start += len(clip)
        if clips:
            write_sound(work.packed / file, np.concatenate(clips))


def _pack_sound(row: Row, work: Work) -> None:
    """A noise is joined from the files that match, and a room is the first of them."""
    folder, length = work.downloads / row["corpus"], int(row["samples"])
    files = (path for path in sorted(folder.rglob("*")) if not path.name.startswith("."))
    paths = [path for path in files if Path(str(path).lower()).match(row["files"])]
    if not paths:
        note(f"{row['name']}: no file of {folder} matches {row['files']}")
    elif row["name"].startswith("rooms/"):
        response = read_float(paths[0])
        write_sound(work.packed / f"{row['name']}.flac", response[max(np.abs(response).argmax() - 16, 0) :][:length])
    else:
        write_sound(work.packed / f"{row['name']}.flac", _joined(paths, length, set()))


def run(work: Work) -> None:
    if not work.downloads.is_dir():
        raise UsageError(f"there is no {work.downloads}: run stage 1 first")
    listed = grouped(read_tsv(work.lists / "clips.tsv"), lambda row: row["corpus"])
    index = [row for name, rows in listed.items() for row in _pack_corpus(name, rows, work)]
    write_tsv(work.packed / "clips.tsv", [*LABELS, "file", "start", "samples"], index)
    found = Counter(row[LABELS.index("corpus")] for row in index)
    for name, rows in listed.items():
        note(f"{name}: {found[name]:,} of {len(rows):,} clips")
    for row in read_tsv(work.lists / "sounds.tsv"):
        _pack_sound(row, work)
