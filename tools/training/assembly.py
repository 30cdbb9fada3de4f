"""Puts a trained embedder, its cohort and the classical background models into one model, not yet calibrated."""

from __future__ import annotations

import numpy as np

from edge_spkr.attempt import Scoring
from edge_spkr.core import container
from edge_spkr.core.calibration_table import cohort_section
from edge_spkr.core.frontend import analyse
from edge_spkr.core.model import Model
from edge_spkr.enrolment import Enrolment
from edge_spkr.errors import UsageError

from ..corpus.channels import Channels, Harshness, spectrum_of
from ..corpus.voices import Voice, to_pcm
from ..frontend.envelope import speech_envelopes, standardised_envelope
from ..frontend.tables import RATE, FrontendSpec, Standardiser, frontend_sections
from .classic import Background

COHORT = 640
BACKGROUND_CROPS = 900
CROP_SECONDS = 6
# The classical matchers lose their edge in quiet if much of their background is noisy.
MILD = Harshness(room=0.15, equaliser=0.3, noise=0.15, narrowband=0.03, distortion=0)


def speech_cepstra(model: Model, samples: np.ndarray) -> np.ndarray:
    """Of the frames that the core's matchers score."""
    frames = analyse(model, samples)
    return frames["cepstra_q8"][frames["speech"] & frames["active"]].astype(np.float32) / 256


def typical_crops(voices: list[Voice], channels: Channels, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """One from each of the voices with the most speech, in random order."""
    longest = sorted(voices, key=lambda voice: -voice.seconds)[:count]
    chosen = [longest[index].joined(CROP_SECONDS) for index in rng.permutation(len(longest))]
    return [to_pcm(channels.record(spectrum_of(samples, channels.length), rng)) for samples in chosen]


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
    spec: FrontendSpec, voices: list[Voice], noises: list[np.ndarray], rooms: list[np.ndarray], seed: int
) -> tuple[dict[str, bytes], Background]:
    """The front end's sections, and the float models on its cepstra."""
    rng = np.random.default_rng([seed, 1])
    crops = typical_crops(
        voices, Channels(CROP_SECONDS * RATE, noises, rooms, rng, MILD, variety=60), BACKGROUND_CROPS, rng
    )
    sections = standardised_frontend(spec, crops)
    sections["ENVL"] = standardised_envelope(spec, sections, crops[:200])
    frontend = frontend_model(sections)
    cepstra = [frames for frames in (speech_cepstra(frontend, crop) for crop in crops) if len(frames)]
    frames, envelopes = (
        np.concatenate([each[:: 1 + len(crops) // 500] for each in features])
        for features in (cepstra, [speech_envelopes(frontend, crop) for crop in crops])
    )
    return sections, Background.train(frames, cepstra, envelopes, seed)


def with_cohort(
    sections: dict[str, bytes], voices: list[Voice], noises: list[np.ndarray], rooms: list[np.ndarray], seed: int
) -> Model:
    """The cohort is enrolled by the core itself, under a stand-in cohort that enrolment does not use."""
    length = int.from_bytes(sections["POOL"][:4], "little")
    model = Model(container.pack({**sections, "coho": cohort_section(np.eye(2, length))}))
    rng, embeddings = np.random.default_rng([seed, 2]), []
    channels = Channels(CROP_SECONDS * RATE, noises, rooms, rng, Harshness(), variety=200)
    for crop in typical_crops(voices, channels, COHORT, rng):
        enrolment = Enrolment(Scoring(model), "cohort", "free")
        if enrolment.add(crop, sample_rate=RATE).kept:
            embeddings.append(enrolment.latest_embedding())
    if len(embeddings) < 2:
        raise UsageError("fewer than two training speakers have enough clear speech for a cohort")
    return model.with_sections({"coho": cohort_section(np.array(embeddings))})
