"""Trials as if everyone in them had spoken in one simulated place."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from edge_spkr.audio.sources import Audio
from edge_spkr.core.frontend import resample
from edge_spkr.core.header import RATE
from edge_spkr.core.model import Model
from edge_spkr.core.samples import to_array
from edge_spkr.evaluation.trials import TrialSet

from .backgrounds import Recordings, Rng
from .places import TRAITS, VOICE_SPEEDS, Place, random_traits

KINDS = (*TRAITS, *VOICE_SPEEDS)
OTHER_TRAIT_SHARE = 0.35  # of places that have more traits than their kind's


def floats_of(audio: Audio, model: Model) -> np.ndarray:
    return resample(model, audio.samples, audio.sample_rate).astype(np.float32) / 2**31


def recorded(place: Place, samples: np.ndarray, rng: Rng, margin_seconds: float, quieter_db: float = 0.0) -> Audio:
    return Audio(to_array(place.record(samples, rng, margin_seconds, quieter_db).clip(-1, 1)), RATE)


def hearing_in(
    kind: str, trials: TrialSet, model: Model, recordings: Recordings, rng: Rng, member: int | None = None
) -> tuple[Place, Callable[[str, bool], Audio]]:
    """A place of this kind, and the `hear` of a TrialRun in it."""
    place = Place({kind, *random_traits(rng, 1 - OTHER_TRAIT_SHARE)}, recordings, rng, member)
    margin_seconds, quieter_db = rng.uniform(0.3, 1), rng.choice([0, 0, 10])

    def hear(file: str, enrolling: bool) -> Audio:
        samples = floats_of(trials.audio(file, model), model)
        return recorded(place, samples, rng, margin_seconds, quieter_db * enrolling)

    return place, hear
