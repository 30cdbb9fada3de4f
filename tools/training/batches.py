"""Freshly cut and distorted training crops, as the C front end sees them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft

from edge_spkr.core.frontend import analyse
from edge_spkr.core.model import Model

from ..corpus.channels import Channels
from ..corpus.voices import Voice, to_pcm
from ..frontend.tables import BANDS, BINS, FFT, RATE, FrontendSpec, filter_weights, transform

CLEAN_CEPSTRA = 16  # the word features that learn to undo noise; the rest learn the sounds of words
WORD_STATES = 4
UNLABELLED = -100
_HOP, _EDGE_FRAMES, _PITCH_STEP = 160, 19, 0.025
_DCT = transform(FrontendSpec(coefficients=CLEAN_CEPSTRA)).T.astype(np.float32)
_CEPSTRAL_GAINS = np.arange(1, CLEAN_CEPSTRA + 1, dtype=np.float32) ** 0.6 / 14  # part way to equal variances


@cache
def _formant_shift(spec: FrontendSpec, steps: int) -> np.ndarray:
    """A matrix on log bands that moves the spectral envelope and leaves the harmonics. After a change of speed it
    puts the formants back, so that one speaker is heard at another pitch."""
    weights = filter_weights(spec)
    hz = weights @ np.arange(BINS) * RATE / FFT / weights.sum(1)
    spacing = np.gradient(hz)
    bands = np.arange(spec.filters)

    def envelope_at(where: np.ndarray) -> np.ndarray:
        at = np.interp(where, hz, bands)
        width = np.maximum(110 / np.interp(at, bands, spacing), 0.7)
        kernel = np.exp(-0.5 * ((bands[:, None] - at) / width) ** 2)
        return kernel / kernel.sum(0)

    change = envelope_at(hz * np.exp(-steps * _PITCH_STEP)) - envelope_at(hz)
    return (np.eye(BANDS) + np.pad(change, (0, BANDS - spec.filters))).astype(np.float32)


@dataclass(frozen=True)
class Batch:
    inputs: np.ndarray  # [crop, frame, band]
    classes: np.ndarray  # each speed of a speaker is a class of its own
    clean_cepstra: np.ndarray  # [crop, frame, CLEAN_CEPSTRA], for the first few crops only
    word_states: np.ndarray  # [crop, frame]


class Batches:
    def __init__(
        self,
        voices: list[Voice],
        model: Model,
        spec: FrontendSpec,
        channels: Channels,
        speeds: tuple[float, ...],
        pitch_spread: float,
    ) -> None:
        self.voices, self.model, self.channels, self.speeds = voices, model, channels, speeds
        self.spec, self.pitch_spread = spec, pitch_spread
        self.clip_ends = [np.cumsum([len(clip) for clip in voice.clips]) for voice in voices]
        shares = np.minimum([voice.seconds for voice in voices], 30)
        self.shares = shares / shares.sum()
        # Clips of one word that many people say teach the sounds of words.
        speakers_of = Counter(text for voice in voices for text in set(voice.texts) if text and " " not in text)
        self.words = {word: n for n, word in enumerate(sorted(w for w, count in speakers_of.items() if count >= 100))}

    def _crop(self, speaker: int, length: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Samples and their word states, starting anywhere and going on with other clips as needed."""
        voice, ends = self.voices[speaker], self.clip_ends[speaker]
        samples, states = np.zeros(length, np.float32), np.full(length // _HOP + 1, UNLABELLED)
        filled = int(rng.integers(RATE // 2)) if rng.random() < 0.2 else 0  # as when listening starts before speech
        while filled < length:
            index = int(np.searchsorted(ends, rng.integers(ends[-1]), side="right"))
            clip = voice.clips[index]
            start = 0 if filled and len(clip) < length else rng.integers(max(len(clip) - length, len(clip) // 3, 1))
            piece = clip[start : start + length - filled]
            samples[filled : filled + len(piece)] = piece
            if voice.texts[index] in self.words:
                frames = np.arange(-(-filled // _HOP), (filled + len(piece)) // _HOP)
                state = (frames * _HOP - filled + start) * WORD_STATES // len(clip)
                states[frames] = self.words[voice.texts[index]] * WORD_STATES + state
            filled += len(piece)
        return samples, states

    def draw(self, size: int, rng: np.random.Generator) -> Batch:
        length, bins = self.channels.length, len(self.channels.hz)
        inputs, classes, word_states = [], [], []
        clean_cepstra: list[np.ndarray] = []
        for speaker in rng.choice(len(self.voices), size, p=self.shares):
            variant = int(rng.integers(len(self.speeds)))
            pitch_steps = int(np.clip(np.round(rng.normal(0, self.pitch_spread / _PITCH_STEP)), -12, 12))
            pitch = np.exp(pitch_steps * _PITCH_STEP)
            speed = self.speeds[variant] * pitch
            samples, states = self._crop(speaker, fft.next_fast_len(int(length * speed) - 50), rng)
            # Reading a longer or shorter crop's spectrum at this length changes its speed and pitch.
            spectrum = np.zeros(bins, np.complex64)
            whole = fft.rfft(samples)[:bins]
            spectrum[: len(whole)] = whole
            spectrum[: 30 * length // RATE] = 0
            heard = analyse(self.model, to_pcm(self.channels.record(spectrum, rng)))["network_input"]
            # A thump, or a louder word before the crop, sets the front end's level too high.
            too_quiet = rng.exponential(10) if rng.random() < 0.4 else 0
            heard = np.clip(
                np.round(heard @ _formant_shift(self.spec, -pitch_steps) - min(too_quiet, 36)), 0, 127
            ).astype(np.int8)
            if rng.random() < 0.15:  # the core puts silence before and after every stream
                heard[:_EDGE_FRAMES] = 0
            if rng.random() < 0.15:
                heard[-_EDGE_FRAMES:] = 0
            inputs.append(heard)
            classes.append(speaker * len(self.speeds) + variant)
            word_states.append(
                states[np.minimum((np.arange(len(heard)) + 1) * len(samples) // length, len(states) - 1)]
            )
            if len(clean_cepstra) < size // 4:
                clean_cepstra.append(self._clean_cepstra(fft.irfft(spectrum, length), pitch_steps))
        return Batch(np.stack(inputs), np.array(classes), np.stack(clean_cepstra), np.stack(word_states))

    def _clean_cepstra(self, samples: np.ndarray, pitch_steps: int) -> np.ndarray:
        bands = analyse(self.model, to_pcm(samples / 2))["log_bands_q9"].astype(np.float32) / 512
        # What lies 51 dB down is the recording's own noise.
        cepstra = np.maximum(bands, bands.max() - 17) @ _formant_shift(self.spec, -pitch_steps) @ _DCT
        return (cepstra - cepstra.mean(0)) * _CEPSTRAL_GAINS
