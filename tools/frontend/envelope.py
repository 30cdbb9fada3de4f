"""The tables of the VQ matcher's features: linear prediction from the band energies (envelope.c in the core)."""

from __future__ import annotations

import numpy as np

from edge_spkr.core import container
from edge_spkr.core.frontend import analyse, envelope_features
from edge_spkr.core.model import Model

from .tables import BANDS, BINS, CEPSTRA, FrontendSpec, filter_weights, join, padded, quantise

ORDER, STATICS = 24, 28


def cosines(spec: FrontendSpec) -> np.ndarray:
    """[lag, band]: from band energies to the autocorrelation of the spectrum that runs straight between them."""
    weights, bins = filter_weights(spec), np.arange(BINS)
    areas = weights.sum(1)
    spectra = np.array([np.interp(bins, weights @ bins / areas, band) for band in np.diag(1 / areas)])
    return np.cos(np.pi / BINS * np.outer(np.arange(ORDER + 1), bins)) @ spectra.T


def envelope_section(spec: FrontendSpec, mean: np.ndarray, gain: np.ndarray) -> bytes:
    rows = cosines(spec)
    return join(quantise(padded(rows / rows.max(), BANDS), 24, "<i4"), *(quantise(x, 10, "<i2") for x in (mean, gain)))


def speech_envelopes(model: Model, samples: np.ndarray) -> np.ndarray:
    """Of the frames that the core's matchers score."""
    frames = analyse(model, samples)
    return envelope_features(model, frames[frames["foreground"] & frames["active"]]).astype(np.float32) / 256


def standardised_envelope(spec: FrontendSpec, frontend: dict[str, bytes], crops: list[np.ndarray]) -> bytes:
    """Each feature gets zero mean and unit variance on this speech."""
    mean, gain = np.zeros(STATICS), np.full(CEPSTRA, 0.25)
    for _ in range(3):
        model = Model(container.pack({**frontend, "ENVL": envelope_section(spec, mean, gain)}))
        features = np.concatenate([speech_envelopes(model, crop) for crop in crops])
        spread = np.maximum(features.std(0), 1e-3)
        mean = mean + features.mean(0)[:STATICS] / gain[:STATICS]
        gain = gain / spread * np.append(np.ones(STATICS), spread[: CEPSTRA - STATICS])
    return envelope_section(spec, mean, gain)
