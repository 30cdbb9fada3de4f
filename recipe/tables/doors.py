"""What a door learns, through the lock's real loop, with the first of the networks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from edge_spkr import EnrolmentRefused, Mode
from edge_spkr.core.header import RATE
from edge_spkr.core.model import Model
from edge_spkr_tools.households import learning as five_visits
from edge_spkr_tools.households import year as a_year
from edge_spkr_tools.households.home import Porch, Voice

from ..stage3_lay_out import packed_clips
from ..trial_folders import digit_takes
from ..work import Work, grouped, read_sounds
from .folds import Rows, folds_of

MODES: tuple[Mode, ...] = ("challenge", "free")


def _voices(work: Work, mode: Mode) -> dict[str, Voice]:
    if mode == "challenge":
        speakers = digit_takes(list(packed_clips(work.packed, "dev", "arabic")))
        return {name: Voice.of_digits(rounds) for name, rounds in speakers.items()}
    chapters = (clip for clip in packed_clips(work.packed, "dev", "librispeech") if len(clip.audio) >= 15 * RATE)
    readers = grouped(chapters, lambda clip: clip.speaker)
    return {name: Voice.of_chapters([clip.audio for clip in own]) for name, own in readers.items() if len(own) >= 3}


def _halves(work: Work, mode: Mode) -> Iterator[tuple[Model, dict[str, Voice]]]:
    voices = _voices(work, mode)
    for fold in folds_of(work, work.networks[0])[:2]:  # one split
        yield Model.load(fold.model_file), {name: voice for name, voice in voices.items() if name in fold.speakers}


def _doorway(work: Work) -> Porch:
    return Porch(read_sounds(work.packed / "rooms/dev")[0], read_sounds(work.packed / "noise/dev"))


def learning(work: Work) -> Rows:
    """Households of four, before and after five visits each, on speakers left out of the fit"""
    yield ["Mode", "Place", *five_visits.HEADER]
    for mode, (place, porch) in product(MODES, {"quiet": Porch(), "the doorway": _doorway(work)}.items()):
        counts = Counter[str]()
        for model, voices in _halves(work, mode):
            for seed, household in enumerate(five_visits.households_of(list(voices), seed=0)):
                counts.update(five_visits.live_in(model, mode, porch, voices, household, seed=seed))
        yield [f"`{mode}`", place, *five_visits.cells(counts)]


def year(work: Work) -> Rows:
    """A year in the doorway in challenge mode, as the owner's voice drifts, on speakers left out of the fit"""
    yield [*a_year.HEADER]
    porch, probes = _doorway(work), []
    for model, voices in _halves(work, "challenge"):
        for seed, owner in enumerate(voices):
            with suppress(EnrolmentRefused):
                probes += a_year.live_a_year(model, "challenge", porch, voices, owner, seed=seed)
    for row in a_year.rows(probes):
        yield [*row]
