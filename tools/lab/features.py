"""Every static feature by name. The filterbank family, and the cepstra of the source signals, come from the C core."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from edge_spkr.core.frontend import analyse

from ..corpus.voices import to_pcm
from ..frontend.tables import WARPS, FrontendSpec
from ..training.assembly import frontend_model, standardised_frontend
from . import auditory, prediction, source
from .framing import TINY, emphasised, to_signal
from .grid import Analysis

Extractor = Callable[[np.ndarray], np.ndarray]

_SOURCES = {"rmfcc": source.residual, "rpcc": source.residual_phase, "glfcc": source.glottal_flow}
_OF_PREDICTION: dict[str, Callable[[np.ndarray, np.ndarray, Analysis], np.ndarray]] = {
    "lpc": lambda polynomials, _, __: polynomials[:, 1:],
    "lpcc": lambda polynomials, _, analysis: prediction.cepstra(polynomials, analysis.coefficients),
    "refl": lambda _, reflections, __: reflections,
    "lar": lambda _, reflections, __: 2 * np.arctanh(reflections),
    "arcsin": lambda _, reflections, __: np.arcsin(reflections),
    "lsf": lambda polynomials, _, __: prediction.line_frequencies(polynomials),
    "formants": lambda polynomials, _, __: prediction.formants(polynomials),
}
_OF_SIGNAL: dict[str, Callable[[np.ndarray, Analysis], np.ndarray]] = {
    "plp": lambda sound, a: auditory.plp(sound, a.filters, a.order, a.coefficients, a.window),
    "pncc": lambda sound, a: auditory.pncc(sound, a.filters, a.coefficients, a.window),
    "mpdss": lambda sound, a: source.mpdss(sound, a.order, min(a.filters, 24), a.window),
    "prosody": lambda sound, _: source.prosody(sound),
}


def _through_core(spec: FrontendSpec, background: list[np.ndarray], prepare: Extractor | None = None) -> Extractor:
    """The core's fixed-point cepstra are scaled to the speech that they will see, as `train` does."""
    heard = prepare or (lambda samples: samples)
    model = frontend_model(standardised_frontend(spec, [heard(each) for each in background[:60]], prepare is None))
    return lambda samples: analyse(model, heard(samples))["cepstra_q8"][:, : spec.statics] / 256


def extractor(analysis: Analysis, background: list[np.ndarray]) -> Extractor:
    """From the core's samples to one row for each frame."""
    name = analysis.features

    def source_signal(samples: np.ndarray) -> np.ndarray:
        sound = _SOURCES[name](to_signal(samples), analysis.order, analysis.window)
        return to_pcm(sound / (2 * np.abs(sound).max() + TINY))

    def predicted(samples: np.ndarray) -> np.ndarray:
        found = prediction.predict(emphasised(to_signal(samples)), analysis.order, analysis.window)
        return _OF_PREDICTION[name](*found, analysis)

    if name in WARPS:
        return _through_core(analysis.spec(name), background)
    if name in _SOURCES:
        return _through_core(analysis.spec(), background, source_signal)
    return predicted if name in _OF_PREDICTION else lambda samples: _OF_SIGNAL[name](to_signal(samples), analysis)
