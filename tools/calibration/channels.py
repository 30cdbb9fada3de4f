"""What happens to sound after the microphone: codecs, telephone lines, and the faults of cheap drivers."""

from __future__ import annotations

import io
from collections.abc import Callable
from functools import partial

import numpy as np
import soundfile
from scipy import ndimage, signal

from .backgrounds import RATE, Rng, log_uniform

SPEECH_RMS = 0.04
Channel = Callable[[np.ndarray], np.ndarray]


def _coded(samples: np.ndarray, subtype: str, rate: int = RATE) -> np.ndarray:
    file = io.BytesIO()
    soundfile.write(file, samples.clip(-1, 1), rate, subtype, format="WAV")
    file.seek(0)
    return soundfile.read(file, len(samples), dtype="float32")[0]


def telephone_line(samples: np.ndarray, subtype: str) -> np.ndarray:
    """Through one of libsndfile's codecs at 8 kHz, and back."""
    coded = _coded(signal.resample_poly(samples, 1, 2, window=("kaiser", 8)), subtype, RATE // 2)
    return signal.resample_poly(coded, 2, 1, window=("kaiser", 8))[: len(samples)]


def _levels(samples: np.ndarray, seconds: float) -> np.ndarray:
    return np.sqrt(ndimage.uniform_filter1d(samples**2, int(seconds * RATE)).clip(1e-12))


def _suppressed(samples: np.ndarray, strength: float) -> np.ndarray:
    """Spectral subtraction, as a headset does it."""
    spectra = signal.stft(np.pad(samples, (0, 512)), nperseg=512)[2]
    floor = np.quantile(np.abs(spectra), 0.3, axis=1, keepdims=True)
    gains = (1 - strength * floor / (np.abs(spectra) + 1e-12)).clip(0.05)
    return signal.istft(spectra * gains, nperseg=512)[1][: len(samples)]


def _codec(rng: Rng) -> list[Channel]:
    limit, seconds = rng.uniform(1.5, 4) * SPEECH_RMS, log_uniform(rng, 0.05, 0.5)
    return [
        *(partial(_coded, subtype=subtype) for subtype in ("IMA_ADPCM", "GSM610", "PCM_U8")),
        partial(_suppressed, strength=rng.uniform(1.5, 3)),
        lambda x: limit * np.tanh(x / limit),
        lambda x: x * ndimage.maximum_filter1d(_levels(x, 0.01) > SPEECH_RMS / 8, RATE // 7),  # a gate
        lambda x: x * SPEECH_RMS / (_levels(x, seconds) + SPEECH_RMS / 10),  # a gain control
    ]


def _line(_: Rng) -> list[Channel]:
    return [partial(telephone_line, subtype=subtype) for subtype in ("ULAW", "ALAW", "GSM610", "G721_32", "IMA_ADPCM")]


def swapped_pairs(samples: np.ndarray) -> np.ndarray:
    """As when an I2S driver reads 16-bit samples as 32-bit words."""
    return samples[: len(samples) // 2 * 2].reshape(-1, 2)[:, ::-1].ravel()


def _driver(rng: Rng) -> list[Channel]:
    held, block = int(rng.choice([2, 2, 3])), int(rng.choice([64, 128, 256, 512, 1024]))
    lost, offset, hz = int(log_uniform(rng, 1, block / 12)), rng.uniform(0, 1.5) * SPEECH_RMS, log_uniform(rng, 30, 300)
    weaker = rng.uniform(0, 0.8)

    def late_in_block(x: np.ndarray) -> np.ndarray:
        return np.arange(len(x)) % block >= lost

    return [
        swapped_pairs,
        lambda x: x[::held].repeat(held)[: len(x)],  # resampled with no filter
        lambda x: x * np.resize(np.array([1, weaker]), len(x)),  # two converters in turn
        lambda x: x * late_in_block(x),  # each buffer starts with zeros
        lambda x: x[late_in_block(x)],  # or loses its start
        lambda x: x.clip(-offset - SPEECH_RMS / 2),  # one rail is near
        lambda x: x * (1 + 0.5 * np.sin(np.arange(len(x), dtype=np.float32) * (2 * np.pi * hz / RATE))),  # ripple
    ]


FAMILIES: dict[str, Callable[[Rng], list[Channel]]] = {"codec": _codec, "telephone-line": _line, "driver": _driver}


def draw(family: str, rng: Rng, member: int | None = None) -> Channel:
    """`member` goes round the family, so that a few places show all of it."""
    members = FAMILIES[family](rng)
    chosen = members[int(rng.integers(len(members))) if member is None else member % len(members)]
    return lambda samples: np.asarray(chosen(samples), np.float32)
