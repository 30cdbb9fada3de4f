"""A training corpus in memory, at 16 kHz."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from rich.progress import track

from edge_spkr.audio import sources as audio
from edge_spkr.core import container
from edge_spkr.core.frontend import resample
from edge_spkr.core.model import Model
from edge_spkr.evaluation.corpus import Clip, audio_files

from ..frontend.tables import RATE, FrontendSpec, frontend_sections


@dataclass(frozen=True)
class Voice:
    name: str  # empty for a heap of unlabelled clips
    clips: list[np.ndarray]  # float16 with a full scale of one: half the memory, and quiet audio keeps its detail
    texts: list[str]

    @property
    def seconds(self) -> float:
        return sum(map(len, self.clips)) / RATE

    def joined(self, seconds: float) -> np.ndarray:
        return np.concatenate(self.clips)[: int(seconds * RATE)].astype(np.float32)


@cache
def plain_frontend() -> Model:
    return Model(container.pack(frontend_sections(FrontendSpec())))


def read_pcm(path: Path) -> np.ndarray:
    sound = audio.load(path, plain_frontend())
    return resample(plain_frontend(), sound.samples, sound.sample_rate)


def read_float(path: Path) -> np.ndarray:
    return read_pcm(path).astype(np.float32) / 2**31


def to_pcm(samples: np.ndarray) -> np.ndarray:
    return (np.clip(samples.astype(np.float32), -1, 1 - 2**-20) * 2.0**31).astype(np.int32)


def load_voices(clips: list[Clip]) -> list[Voice]:
    voices: dict[str, Voice] = {}
    for clip in track(clips, "Reading speech"):
        samples = read_float(clip.file)
        if samples.any():
            voice = voices.setdefault(clip.speaker, Voice(clip.speaker, [], []))
            voice.clips.append(samples.astype(np.float16))
            voice.texts.append(clip.text.lower())
    return [voices[name] for name in sorted(voices)]


def long_talk(voices: list[Voice]) -> list[np.ndarray]:
    """From those who say whole sentences, to stand behind other speakers."""
    fluent = [voice for voice in voices if voice.name and voice.seconds > 3 * len(voice.clips)]
    return [voice.joined(20) for voice in sorted(fluent, key=lambda voice: -voice.seconds)[:400]]


def load_sounds(folder: Path) -> list[np.ndarray]:
    """Noises or room responses; none if the folder is absent."""
    return [sound for sound in map(read_float, audio_files(folder)) if sound.any()]
