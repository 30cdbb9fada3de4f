"""The public corpora: where each is published, and how its files are named."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

_OPENSLR = "https://www.openslr.org/resources"
TEACHER, _TEACHER_FOLDER = "sv_tdnn_tiny_6s.espdl", "models/speaker_verification/models/p4"
TEACHER_SHA256 = "fbd48ce8e110a23a0dd91d935a082f04a84958c9c58653b567cca19e0d296242"
_LIBRISPEECH_FILES = r"/(?P<speaker>\d+)-(?P<session>\d+)-\d+\.flac$"
_DIGIT_NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


@dataclass(frozen=True)
class Original:
    """A file of a corpus, with the labels that lists/clips.tsv would give it."""

    path: Path
    speaker: str = ""
    session: str = ""
    text: str = ""


def _as_named(originals: list[Original], _folder: Path) -> list[Original]:
    return originals


@dataclass(frozen=True)
class Corpus:
    archives: tuple[str, ...] = ()  # addresses
    files: str = "^$"  # finds the speech by its path; its groups are fields of Original
    relabel: Callable[[list[Original], Path], list[Original]] = _as_named
    is_renamed: bool = False  # the list has names of its own for the speakers
    by_hand: str = ""  # how to get one that has no plain archive

    def originals(self, folder: Path) -> list[Original]:
        paths = (path for path in sorted(folder.rglob("*")) if not path.name.startswith("."))
        matches = ((path, re.search(self.files, f"/{path.relative_to(folder).as_posix()}")) for path in paths)
        return self.relabel([Original(path, **match.groupdict()) for path, match in matches if match], folder)


def _on_github(repository: str) -> tuple[str]:
    return (f"https://github.com/{repository}/archive/HEAD.tar.gz",)


def _with_transcripts(originals: list[Original], folder: Path) -> list[Original]:
    lines = "\n".join(path.read_text() for path in folder.rglob("*.transcription"))
    said = {name: words for words, name in re.findall(r"^(?:<s> )?(.*?)(?: </s>)? \((\S+)\)$", lines, re.MULTILINE)}
    return [replace(each, text=said.get(each.path.stem, "").lower()) for each in originals]


def _with_numerals(originals: list[Original], _folder: Path) -> list[Original]:
    digits = (each for each in originals if each.text in _DIGIT_NAMES)
    return [replace(each, speaker=f"a{each.speaker}", text=str(_DIGIT_NAMES.index(each.text))) for each in digits]


CORPORA = {
    "commands": Corpus(
        ("https://storage.googleapis.com/download.tensorflow.org/data/speech_commands_v0.02.tar.gz",),
        r"/(?P<text>\w+)/(?P<speaker>\w+)_nohash_\d+\.wav$",
    ),
    "librispeech": Corpus(
        (f"{_OPENSLR}/12/train-clean-100.tar.gz", f"{_OPENSLR}/12/dev-clean.tar.gz"), _LIBRISPEECH_FILES
    ),
    "librispeech-other": Corpus((f"{_OPENSLR}/12/dev-other.tar.gz",), _LIBRISPEECH_FILES),
    "speechocean": Corpus((f"{_OPENSLR}/101/speechocean762.tar.gz",), r"/SPEAKER(?P<speaker>\d+)/\d+\.WAV$"),
    "an4": Corpus(
        ("http://www.speech.cs.cmu.edu/databases/an4/an4_sphere.tar.gz",),
        r"/(?P<speaker>\w+)/[\w-]+\.sph$",
        _with_transcripts,
        is_renamed=True,
    ),
    "orders": Corpus(_on_github("Picovoice/speech-to-intent-benchmark"), r"/speech/clean/[^/]+\.wav$"),
    "wake-words": Corpus(_on_github("Picovoice/wake-word-benchmark"), r"/audio/[^/]+/[^/]+\.(?:wav|flac)$"),
    "arabic": Corpus(
        _on_github("abdulkaderghandoura/arabic-speech-commands-dataset"),
        r"/(?P<text>\w+)/0{6}(?P<speaker>\d\d)_NO_(?P<session>\d\d)\.wav$",
        _with_numerals,
    ),
    "fsdd": Corpus(
        _on_github("Jakobovski/free-spoken-digit-dataset"),
        r"/(?P<text>\d)_(?P<speaker>[a-z]+)_(?P<session>\d+)\.wav$",
        is_renamed=True,
    ),
    "cremad": Corpus(
        files=r"/(?P<speaker>\d+)_(?P<text>[A-Z]{3})_(?P<session>[A-Z]{3})_[A-Z]+\.wav$",
        by_hand="clone https://github.com/CheyneyComputerScience/CREMA-D with Git LFS",
    ),
    "coswara": Corpus(
        files=r"/(?P<speaker>\w+)/counting-(?P<session>fast|normal)\.wav$",
        is_renamed=True,
        by_hand="clone https://github.com/iiscleap/Coswara-Data, and run its extract_data.py",
    ),
    "pvqd": Corpus(
        files=r"/(?P<speaker>[A-Z]+\d+)[^/]*\.wav$",
        by_hand="unpack https://data.mendeley.com/datasets/9dz247gnyb/4",
    ),
    "malayalam": Corpus(
        files=r"/(?P<speaker>[^/]+)/[^/]+\.wav$",
        is_renamed=True,
        by_hand="sort the speech of https://gitlab.com/smc/msc into a folder for each speaker",
    ),
    "teacher": Corpus((f"https://github.com/espressif/esp-dl/raw/12c0616d/{_TEACHER_FOLDER}/{TEACHER}",)),
    # lists/sounds.tsv names the files of these.
    "esc": Corpus(_on_github("karolpiczak/ESC-50")),
    "mit-rooms": Corpus(("https://mcdermottlab.mit.edu/Reverb/IRMAudio/Audio.zip",)),
    "ir-library": Corpus(_on_github("itsmusician/IR-Library")),
}
