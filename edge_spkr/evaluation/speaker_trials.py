"""Lays out trials from recordings that are labelled only by speaker."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..audio.sources import Audio, load
from ..core.model import Model
from ..errors import UsageError
from ..terms import Mode
from .corpus import Clip
from .trials import Take, Trial, TrialSet

PIECE_SECONDS, ENROLMENT_SECONDS = 3, 15
MOST_ATTEMPTS, MOST_SPEAKERS = 12, 200


@dataclass(frozen=True)
class PieceSet(TrialSet):
    """Its "files" name pieces of recordings, which it holds at hand."""

    pieces: dict[str, Audio]
    laid_out_for: Mode

    @property
    def mode(self) -> Mode:
        return self.laid_out_for

    def audio(self, file: str, model: Model) -> Audio:
        return self.pieces[file]


def pieces_of(files: list[Path], model: Model, whole: bool) -> list[Audio]:
    """Long files are cut, and short ones are joined, so that free speech comes in attempts of a few seconds."""
    pieces: list[Audio] = []
    for file in files:
        audio = load(file, model)
        rate, samples = audio.sample_rate, audio.samples
        if (
            not whole
            and pieces
            and pieces[-1].sample_rate == rate
            and len(pieces[-1].samples) < (PIECE_SECONDS - 1) * rate
        ):
            samples = np.concatenate([pieces.pop().samples, samples])
        pieces += [
            Audio(part, rate)
            for part in np.array_split(samples, 1 if whole else max(len(samples) // (PIECE_SECONDS * rate), 1))
        ]
        if len(pieces) > ENROLMENT_SECONDS // PIECE_SECONDS + MOST_ATTEMPTS:
            break
    return pieces


def lay_out(name: str, clips: Sequence[Clip], model: Model, mode: Mode) -> PieceSet:
    """Each speaker's first recordings enrol, and the later ones are tried against everyone."""
    if mode == "challenge":
        raise UsageError("challenge mode needs a trial folder, which gives each file's digits")
    files = defaultdict(list)
    for clip in clips:
        files[clip.speaker].append(clip.file)
    takes, attempts = {}, []
    audio: dict[str, Audio] = {}
    for speaker in sorted(files)[:MOST_SPEAKERS]:
        pieces = pieces_of(files[speaker], model, whole=mode == "phrase")
        enrolling = 3 if mode == "phrase" else max(min(ENROLMENT_SECONDS // PIECE_SECONDS, len(pieces) - 2), 3)
        names = [f"{speaker}, piece {number + 1}" for number in range(min(len(pieces), enrolling + MOST_ATTEMPTS))]
        audio.update(zip(names, pieces, strict=False))
        if len(names) > enrolling:
            takes[speaker] = [Take(piece) for piece in names[:enrolling]]
            attempts += [(speaker, piece) for piece in names[enrolling:]]
    if len(takes) < 2:
        raise UsageError(
            f"{name} needs two speakers or more, each with " + ("four takes" if mode == "phrase" else "12 s of speech")
        )
    trials = [
        Trial(profile, piece, "", "owner" if profile == speaker else "stranger")
        for profile in takes
        for speaker, piece in attempts
    ]
    return PieceSet(name, Path(), takes, trials, audio, mode)
