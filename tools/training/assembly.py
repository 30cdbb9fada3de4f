"""Fits the front end's tables and the classical matchers' background models to the training speech."""

from __future__ import annotations

import numpy as np

from edge_spkr.core import container
from edge_spkr.core.frontend import analyse
from edge_spkr.core.model import Model
from edge_spkr.errors import UsageError

from ..calibration.backgrounds import Recordings
from ..calibration.places import Place, random_traits
from ..corpus.voices import Voice, to_pcm
from ..frontend.band_mean import band_mean_section
from ..frontend.envelope import speech_envelopes, standardised_envelope
from ..frontend.tables import RATE, FrontendSpec, Standardiser, frontend_sections
from .classic import Background

BACKGROUND_CROPS = 900
CROP_SECONDS = 6
PLAIN_SHARE = 0.7  # the classical matchers lose their edge in quiet if much of their background is noisy


def speech_cepstra(model: Model, samples: np.ndarray) -> np.ndarray:
    """Of the frames that the core's matchers score."""
    frames = analyse(model, samples)
    return frames["cepstra_q8"][frames["foreground"] & frames["active"]].astype(np.float32) / 256


def typical_crops(voices: list[Voice], recordings: Recordings, rng: np.random.Generator) -> list[np.ndarray]:
    """One from each of the voices with the most speech, in random order."""
    longest = sorted(voices, key=lambda voice: -voice.seconds)[:BACKGROUND_CROPS]
    chosen = [longest[index].joined(CROP_SECONDS) for index in rng.permutation(len(longest))]
    places = (Place(random_traits(rng, PLAIN_SHARE), recordings, rng) for _ in chosen)
    return [
        to_pcm(place.record(np.resize(x, CROP_SECONDS * RATE), rng)) for place, x in zip(places, chosen, strict=True)
    ]


def frontend_model(sections: dict[str, bytes]) -> Model:
    return Model(container.pack(sections))


def standardised_frontend(spec: FrontendSpec, crops: list[np.ndarray], is_speech: bool = True) -> dict[str, bytes]:
    """Where the crops are not speech as it is heard, all their frames count."""
    scale = Standardiser.rough(spec)
    for _ in range(3):
        model = frontend_model(frontend_sections(spec, scale))
        cepstra = np.concatenate(
            [
                speech_cepstra(model, crop) if is_speech else analyse(model, crop)["cepstra_q8"] / 256
                for crop in crops[:200]
            ]
        )
        if len(cepstra) < 500:
            raise UsageError("the training audio holds less than 5 s of speech")
        scale = scale.refined(cepstra)
    return frontend_sections(spec, scale)


def train_background(
    spec: FrontendSpec, voices: list[Voice], recordings: Recordings, seed: int
) -> tuple[dict[str, bytes], Background]:
    """The front end's sections, and the float models on its cepstra."""
    rng = np.random.default_rng([seed, 1])
    crops = typical_crops(voices, recordings, rng)
    sections = standardised_frontend(spec, crops)
    sections["ENVL"] = standardised_envelope(spec, sections, crops[:200])
    sections["MEAN"] = band_mean_section(frontend_model(sections), voices)
    frontend = frontend_model(sections)
    cepstra = [frames for frames in (speech_cepstra(frontend, crop) for crop in crops) if len(frames)]
    frames, envelopes = (
        np.concatenate([each[:: 1 + len(crops) // 500] for each in features])
        for features in (cepstra, [speech_envelopes(frontend, crop) for crop in crops])
    )
    return sections, Background.train(frames, cepstra, envelopes, seed)
