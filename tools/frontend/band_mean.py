"""The tables of the running mean that the core takes off each band (firmware_ref/src/signal/band_mean.c)."""

from __future__ import annotations

import numpy as np

from edge_spkr.core.frontend import analyse
from edge_spkr.core.model import Model

from ..corpus.voices import Voice, to_pcm
from .tables import join, quantise

PRIOR_FRAMES = 20  # enough to steady the first syllable, and soon outweighed by an odd microphone
CARRIED_FRAMES = 150  # about what a five-digit answer has heard by its middle
MEMORY_SHIFT = 9  # five seconds of speech
MOST_VOICES = 600


def band_mean_section(frontend: Model, voices: list[Voice]) -> bytes:
    heard = (analyse(frontend, to_pcm(voice.joined(4))) for voice in voices[:: 1 + len(voices) // MOST_VOICES])
    speech = [frames["log_bands_q9"][frames["foreground"] & frames["active"]] for frames in heard]
    shape = np.mean([bands.mean(0) for bands in speech if len(bands)], 0)
    return join(PRIOR_FRAMES, CARRIED_FRAMES, MEMORY_SHIFT, quantise(shape - shape.mean(), 0, "<i2"))
