"""Makes many voices of few. A persona is a real speaker at another speed, pitch and vocal tract, in a few
clean crops."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch
from scipy import fft

from edge_spkr.core.frontend import analyse
from edge_spkr.core.header import HOP
from edge_spkr.core.model import Model

from ..corpus.voices import Voice, to_pcm
from ..frontend.tables import RATE, WINDOW, FrontendSpec, transform
from .network import SHARE_FRAMES
from .teacher import Teacher, pooled

CROPS, CROP_FRAMES = 4, 224
CROP_SAMPLES = WINDOW + (CROP_FRAMES - 1) * HOP
CLEAN_CEPSTRA = 16  # the word features that learn to undo noise; the rest learn the sounds of words
WORD_STATES = 4
UNLABELLED = -100
SPEED_CLASSES, SPEED_CLASS_WIDTH = 5, 0.1  # of log speed; each class of a speaker counts as a speaker of its own
MOST_WEIGHED_SECONDS = 30
_DCT = transform(FrontendSpec(coefficients=CLEAN_CEPSTRA)).T.astype(np.float32)
_CEPSTRAL_GAINS = np.arange(1, CLEAN_CEPSTRA + 1, dtype=np.float32) ** 0.6 / 14  # part way to equal variances
RESHAPED_SHARE = 0.4  # of personas: these have another pitch and vocal tract too, and moods
EXCITED_SHARE, MOST_EXCITED_LOG_PITCH = 0.18, 0.42  # of their crops
_BENDS, _BEND_SPREAD = 8, 0.04  # along the spectrum, each a log factor on the formants there
_SOURCE_SAMPLES, _OVERSAMPLING = 1 << 16, 4
_STFT, _ENVELOPE_QUEFRENCIES = 512, 28


@dataclass(frozen=True)
class Persona:
    """Each array has a row for each crop."""

    speaker_class: int
    log_speed: float
    samples: np.ndarray
    is_speech: np.ndarray  # [crop, frame]
    is_pause: np.ndarray  # [crop, frame]: nothing at all is said
    cepstra: np.ndarray  # [crop, frame, CLEAN_CEPSTRA]
    word_states: np.ndarray  # [crop, frame]
    shares: np.ndarray | None = None  # the teacher's: [crop, share, value]
    embeddings: np.ndarray | None = None  # the teacher's: [crop, value]
    centre: np.ndarray | None = None  # the teacher's opinion of the voice, over all crops that are surely of it

    def dithered(self, rng: np.random.Generator) -> np.ndarray:
        return _dithered(self.samples, rng)


@dataclass(frozen=True)
class _Tract:
    pitch: float
    bends: np.ndarray


def _dithered(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return samples + (rng.random(samples.shape, np.float32) - np.float32(0.5)) * np.float32(2e-4)


def speech_shares(is_speech: np.ndarray) -> np.ndarray:
    return is_speech.reshape(len(is_speech), -1, SHARE_FRAMES).mean(2) > 0.5


def _place_formants(samples: np.ndarray, pitch: np.ndarray, bends: np.ndarray) -> np.ndarray:
    """Undoes what playing faster by `pitch`, given for each sample, did to the spectral envelope, and then bends it."""
    window = torch.hann_window(_STFT)
    spectra = torch.stft(torch.from_numpy(samples), _STFT, _STFT // 4, window=window, return_complex=True).T
    magnitudes = spectra.abs()
    cepstra = torch.fft.irfft((magnitudes + 1e-3 * magnitudes.amax(1, keepdim=True) + 1e-9).log())
    cepstra[:, _ENVELOPE_QUEFRENCIES : 1 - _ENVELOPE_QUEFRENCIES] = 0
    envelope = torch.fft.rfft(cepstra).real
    factors = torch.from_numpy(pitch[np.minimum(np.arange(len(spectra)) * (_STFT // 4), len(pitch) - 1)])
    bins = np.arange(_STFT // 2 + 1)
    bent = torch.from_numpy(bins * np.exp(np.interp(bins, np.linspace(0, bins[-1], len(bends)), bends)))
    wanted = envelope.gather(1, (factors[:, None] * bent).round().long().clamp_max(_STFT // 2))
    spectra = spectra * (wanted - envelope).clamp(-2, 2).exp()
    return torch.istft(spectra.T, _STFT, _STFT // 4, window=window, length=len(samples)).numpy()


class Personas:
    """A voice whose name is empty is a heap of unlabelled clips, which may each be of another speaker."""

    def __init__(self, voices: list[Voice], frontend: Model, teacher: Teacher | None) -> None:
        self.voices, self._frontend, self._teacher = voices, frontend, teacher
        self.classes = len(voices) * SPEED_CLASSES
        self._clip_ends = [np.cumsum([len(clip) for clip in voice.clips]) for voice in voices]
        # Single words teach less than running speech does, and very many people say them.
        chances = [
            (min(voice.seconds, MOST_WEIGHED_SECONDS) if voice.name else voice.seconds)
            * (1 if voice.seconds > 1.2 * len(voice.clips) else 0.55)
            for voice in voices
        ]
        self._chances = np.array(chances) / sum(chances)
        speakers_of = Counter(text for voice in voices for text in set(voice.texts) if text and " " not in text)
        self.words = {word: n for n, word in enumerate(sorted(w for w, count in speakers_of.items() if count >= 100))}

    def _pick_clip(self, speaker: int, rng: np.random.Generator) -> int:
        ends = self._clip_ends[speaker]
        return int(np.searchsorted(ends, rng.integers(ends[-1]), side="right"))

    def _cut(self, speaker: int, only: int | None, length: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Samples, and a word state for each. They start anywhere, and go on with other clips as needed."""
        voice = self.voices[speaker]
        samples, states = np.zeros(_SOURCE_SAMPLES, np.float32), np.full(_SOURCE_SAMPLES, UNLABELLED, np.int16)
        filled = int(rng.integers(length // 3)) if rng.random() < 0.35 else 0
        end = length - (int(rng.integers(length // 3)) if rng.random() < 0.25 else 0)
        while filled < end:
            index = self._pick_clip(speaker, rng) if only is None else only
            clip = voice.clips[index]
            start = 0 if filled and len(clip) < length else int(rng.integers(max(len(clip) - end, len(clip) // 3, 1)))
            piece = clip[start : start + end - filled]
            samples[filled : filled + len(piece)] = piece
            if voice.texts[index] in self.words:
                state = np.arange(start, start + len(piece)) * WORD_STATES // len(clip)
                states[filled : filled + len(piece)] = self.words[voice.texts[index]] * WORD_STATES + state
            filled += len(piece) + (int(rng.integers(RATE // 3)) if rng.random() < 0.25 else 0)
        return samples, states

    def _crop(
        self, speaker: int, only: int | None, speed: float, tract: _Tract | None, rng: np.random.Generator
    ) -> tuple[np.ndarray, ...]:
        """The pitch of another tract also wanders, and differs from crop to crop, as it does with mood."""
        pitches = np.ones(CROP_SAMPLES, np.float32)
        if tract:
            excitement = rng.uniform(0, MOST_EXCITED_LOG_PITCH) if rng.random() < EXCITED_SHARE else 0
            contour = tract.pitch * np.exp(excitement + rng.normal(-0.03, 0.06) + rng.normal(0, 0.04, 7))
            pitches = np.interp(np.linspace(0, 6, CROP_SAMPLES), range(7), contour.clip(0.7, 1.7 / speed))
        places = np.cumsum(pitches * speed, dtype=np.float64)
        source, states = self._cut(speaker, only, int(places[-1]), rng)
        spectrum = fft.rfft(source)[: int(_SOURCE_SAMPLES / 2 / max(speed * pitches.max(), 1))]
        spectrum[: 30 * _SOURCE_SAMPLES // RATE] = 0
        fine = fft.irfft(spectrum, _OVERSAMPLING * _SOURCE_SAMPLES)
        fractions, whole = np.modf(places * _OVERSAMPLING)
        at = whole.astype(int)
        samples = fine[at] + (fine[at + 1] - fine[at]) * fractions.astype(np.float32)
        if tract:
            samples = _place_formants(samples, pitches, tract.bends)
        is_pause = source[at // _OVERSAMPLING] == 0
        samples[is_pause & np.roll(is_pause, 40) & np.roll(is_pause, -40)] = 0
        samples *= 0.04 / (samples.std() + 1e-9)
        pauses = is_pause[: CROP_FRAMES * HOP].reshape(-1, HOP).all(1)
        return samples, pauses & np.roll(pauses, -2), states[at[WINDOW // 2 :: HOP][:CROP_FRAMES] // _OVERSAMPLING]

    def make(self, rng: np.random.Generator) -> Persona:
        speaker = int(rng.choice(len(self.voices), p=self._chances))
        log_speed = np.clip(rng.normal(0, 0.085), -0.25, 0.25) if rng.random() < 0.88 else rng.uniform(0.1, 0.34)
        tract = None
        if rng.random() < RESHAPED_SHARE:
            tract = _Tract(float(np.exp(rng.normal(0, 0.09))), rng.normal(0, _BEND_SPREAD, _BENDS))
        is_known = bool(self.voices[speaker].name)
        only = [None if is_known else self._pick_clip(speaker, rng) for _ in range(CROPS)]
        crops = [self._crop(speaker, clip, float(np.exp(log_speed)), tract, rng) for clip in only]
        samples, is_pause, word_states = map(np.stack, zip(*crops, strict=True))
        dithered = _dithered(samples, rng)
        frames = [analyse(self._frontend, to_pcm(crop)) for crop in dithered]
        is_speech = np.stack([each["speech"] for each in frames]) & ~is_pause
        bands = np.stack([each["log_bands_q9"] for each in frames]).astype(np.float32) / 512
        # What lies 51 dB down is the recording's own noise.
        cepstra = np.maximum(bands, bands.max((1, 2), keepdims=True) - 17) @ _DCT
        cepstra = (cepstra - pooled(cepstra, is_speech)[:, None]) * _CEPSTRAL_GAINS
        speed_class = int(np.clip(round(log_speed / SPEED_CLASS_WIDTH) + SPEED_CLASSES // 2, 0, SPEED_CLASSES - 1))
        speaker_class = speaker * SPEED_CLASSES + speed_class if is_known else UNLABELLED
        heard = (speaker_class, float(log_speed), samples, is_speech, is_pause, cepstra, word_states)
        if not self._teacher:
            return Persona(*heard)
        shares = self._teacher.shares(dithered, speech_shares(is_speech))
        embeddings = pooled(shares, speech_shares(is_speech))
        centre = np.tile(embeddings.mean(0), (CROPS, 1)) if is_known else embeddings
        return Persona(*heard, shares, embeddings, centre)
