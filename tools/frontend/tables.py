"""The front end's fixed-point tables: resampling filter, window, FFT twiddles, filterbank and DCT."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edge_spkr.core.calibration_table import SETTINGS
from edge_spkr.core.header import BANDS, CEPSTRA
from edge_spkr.core.header import RATE as RATE
from edge_spkr.errors import UsageError

WINDOW, FFT, BINS = 400, 512, 256
SINC_CROSSINGS, SINC_STEPS = 24, 64
LOW_HZ, HIGH_HZ, PREEMPHASIS = 20.0, 7600.0, 0.97

Curve = Callable[[np.ndarray], np.ndarray]

WARPS: dict[str, Curve] = {
    "subband": lambda hz: np.log1p(hz / 700),
    "mfcc": lambda hz: np.log1p(hz / 700),
    "lfcc": lambda hz: hz,
    "bfcc": lambda hz: np.arcsinh(hz / 600),
    "gfcc": lambda hz: np.log1p(hz * 0.00437),
}
# Of the distance from a band's centre, in band spacings.
SHAPES: dict[str, Curve] = {
    "triangular": lambda d: np.maximum(1 - np.abs(d), 0),
    "rectangular": lambda d: (np.abs(d) < 1).astype(float),
    "hann": lambda d: np.cos(np.pi / 2 * d) ** 2 * (np.abs(d) < 1),
}
WINDOWS: dict[str, Callable[[int], np.ndarray]] = {
    "hamming": np.hamming,
    "hann": np.hanning,
    "blackman": np.blackman,
    "kaiser": lambda length: np.kaiser(length, 6.0),
    "rectangular": np.ones,
}
EXPONENTS = {"log": 0.0, "cube-root": 1 / 3, "none": 1.0}


@dataclass(frozen=True)
class FrontendSpec:
    features: str = "mfcc"
    filters: int = BANDS
    shape: str = "triangular"  # gfcc has a shape of its own
    compression: str = "log"
    window: str = "hamming"
    coefficients: int = 30

    def __post_init__(self) -> None:
        known = {"features": WARPS, "shape": SHAPES, "compression": EXPONENTS, "window": WINDOWS}
        for option, choices in known.items():
            if getattr(self, option) not in choices:  # type: ignore[operator]
                raise UsageError(f"{option} = {getattr(self, option)!r} is not one of: {', '.join(choices)}")  # type: ignore[arg-type]
        most = CEPSTRA if self.features == "subband" else BANDS
        if not 8 <= self.filters <= most:
            raise UsageError(f"{self.features} takes 8 to {most} filters, not {self.filters}")
        if not 1 <= self.coefficients <= CEPSTRA:
            raise UsageError(f"coefficients must be 1 to {CEPSTRA}, not {self.coefficients}")

    @property
    def statics(self) -> int:
        return self.filters if self.features == "subband" else min(self.coefficients, self.filters)


@dataclass(frozen=True)
class Standardiser:
    """Takes the cepstra to zero mean and unit variance, as (raw - mean) * gain."""

    mean: np.ndarray
    gain: np.ndarray
    delta_gain: np.ndarray

    @classmethod
    def rough(cls, spec: FrontendSpec) -> Standardiser:
        """Small enough that nothing saturates; `refined` goes on from here."""
        mean = transform(spec) @ np.full(spec.filters, -10.0 if spec.compression == "log" else 0.0)
        return cls(mean, np.full(spec.statics, 1 / 16), np.full(CEPSTRA, 0.25))

    def refined(self, cepstra: np.ndarray) -> Standardiser:
        """From cepstra that the core computed with this standardiser."""
        statics = len(self.mean)
        deltas = min(statics, CEPSTRA - statics)
        spread = np.maximum(cepstra.std(0), 1e-3)
        delta_gain = self.delta_gain.copy()
        delta_gain[:deltas] *= spread[:deltas] / spread[statics : statics + deltas]
        return Standardiser(self.mean + cepstra.mean(0)[:statics] / self.gain, self.gain / spread[:statics], delta_gain)


def filter_weights(spec: FrontendSpec) -> np.ndarray:
    """[filters, BINS], on power."""
    warp, hz = WARPS[spec.features], np.arange(BINS) * RATE / FFT
    edges = np.linspace(warp(np.array(LOW_HZ)), warp(np.array(HIGH_HZ)), spec.filters + 2)
    if spec.features == "gfcc":
        centres = np.interp(edges[1:-1], warp(hz), hz)[:, None]
        weights = (1 + ((hz - centres) / (1.019 * 24.7 * (1 + 0.00437 * centres))) ** 2) ** -4.0
        weights *= weights > 1e-3
    else:
        weights = SHAPES[spec.shape]((warp(hz) - edges[1:-1, None]) / (edges[1] - edges[0]))
    weights[:, 0] = 0
    if weights.max(1).min() < 1e-3:
        raise UsageError(f"{spec.filters} filters are too narrow for the FFT at the low end; use fewer")
    return weights


def transform(spec: FrontendSpec) -> np.ndarray:
    """[statics, filters]: the orthonormal DCT-II, or nothing for subband."""
    if spec.features == "subband":
        return np.eye(spec.filters)
    rows = np.cos(np.pi / spec.filters * np.outer(np.arange(spec.statics), np.arange(spec.filters) + 0.5))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def quantise(values: object, fraction_bits: int, dtype: str) -> np.ndarray:
    """Rounds and saturates, symmetrically for signed types."""
    limits = np.iinfo(dtype)
    scaled = np.round(np.asarray(values, float) * 2.0**fraction_bits)
    return np.clip(scaled, max(limits.min, -limits.max), limits.max).astype(dtype)


def join(*parts: object) -> bytes:
    """The fields of a C struct in order: arrays as they are, plain integers as int32."""
    return b"".join((p if isinstance(p, np.ndarray) else np.array(p, "<i4")).tobytes() for p in parts)


def padded(values: np.ndarray, length: int) -> np.ndarray:
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, length - values.shape[-1])])


def _sinc() -> bytes:
    half = SINC_CROSSINGS * SINC_STEPS
    return join(quantise(np.sinc(np.arange(half + 1) / SINC_STEPS) * np.kaiser(2 * half + 1, 8.0)[half:], 30, "<i4"))


def _spectrum(spec: FrontendSpec) -> bytes:
    twiddle = 2 * np.pi * np.outer(np.arange(16), np.arange(16)).ravel() / 256
    split = 2 * np.pi * np.arange(1, 129) / FFT
    waves = [wave(angle) for angle in (twiddle, split) for wave in (np.cos, np.sin)]
    tables = [(np.array([PREEMPHASIS]), 31), (WINDOWS[spec.window](WINDOW), 23), *((wave, 31) for wave in waves)]
    return join(*(quantise(values, bits, "<i4") & ~1 for values, bits in tables))


def _filterbank(spec: FrontendSpec) -> bytes:
    rows = quantise(filter_weights(spec), 15, "<u2")
    first = (rows > 0).argmax(1)
    end = BINS - (rows[:, ::-1] > 0).argmax(1)
    layout = [padded(field, BANDS).astype("<i2") for field in (first, end - first)]
    return join(spec.filters, *layout, *(row[a:b] for row, a, b in zip(rows, first, end, strict=True)))


def _cepstrum(spec: FrontendSpec, scale: Standardiser) -> bytes:
    rows = padded(transform(spec) * scale.gain[:, None], BANDS)
    return join(
        spec.statics,
        round(EXPONENTS[spec.compression] * 256),
        quantise(padded(0.5 / 256 - scale.mean * scale.gain, CEPSTRA), 22, "<i4"),
        quantise(scale.delta_gain, 12, "<i2"),
        quantise(rows, 13, "<i2"),
    )


def settings_section() -> bytes:
    """edge_spkr_tools.h says what each one does."""
    decibel = 170
    values = {
        "level_decay_q9": 17,  # 10 dB a second: steady across words, yet a thump is soon forgotten
        "active_above_floor_q9": 5 * decibel,
        "active_below_peak_q9": 45 * decibel,
        "least_movement_q9": 2 * decibel,
        "least_peakiness_q9": 2 * decibel,
        "least_periodicity_q6": 23,  # a correlation of 0.6
        "vowel_frames": 3,
        "knock_step_q9": 2 * decibel,
        "knock_falls": 5,
        "hangover_frames": 20,
        # Together these keep some 93% of a clean voice, and under a tenth of a talker 15 to 22 dB behind it.
        "background_q9": 15 * decibel,
        "takeover_q9": 18 * decibel,
        "foreground_decay_q9": 2,
        "quiet_filler_cost": 77,
        "loud_filler_cost": 205,
        "skip_cost": 20,
        "word_peak_decay_q9": 8,
        "clean_snr_db": 30,
        "noisy_snr_db": 5,
        "wide_treble_db": 20,
        "narrow_treble_db": 30,
        "extra_digit_cost": 750,  # a real digit gains about three times this, and a bark or a cough less
        "above_talk_q9": 5 * decibel,
        "takeover_peak_q9": 10 * decibel,
        "most_speech_percent": 160,  # leaves room for words that are said at two thirds of their pace
    }
    return join(*(values[name] for name in SETTINGS.names or ()))


def frontend_sections(spec: FrontendSpec, scale: Standardiser | None = None) -> dict[str, bytes]:
    return {
        "SINC": _sinc(),
        "SPEC": _spectrum(spec),
        "BANK": _filterbank(spec),
        "CEPS": _cepstrum(spec, scale or Standardiser.rough(spec)),
        "tune": settings_section(),
    }
