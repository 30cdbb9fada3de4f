"""Awkward places to test in. They are written apart from the places of tools/calibration, so no fit has met them.

Each kind takes the folder of packed speech, and a generator that draws one site's details.
"""

from __future__ import annotations

import io
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

from edge_spkr.core.header import RATE

from .work import read_sound

Site = Callable[[np.ndarray], np.ndarray]
Rng = np.random.Generator
TIME = np.arange(60 * RATE) / RATE


def rms(x: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(x, dtype=np.float64)))) + 1e-9


@dataclass
class Doorway:
    """One room shared by every speaker, so that the channel tells nothing about who speaks."""

    room: np.ndarray
    noises: list[np.ndarray]

    def record(self, speech: np.ndarray, snr_db: float, rng: random.Random) -> np.ndarray:
        lead = np.zeros(int(0.3 * RATE), np.float32)
        dry = np.concatenate([lead, speech, lead])
        size = 1 << (len(dry) + len(self.room)).bit_length()
        wet = np.fft.irfft(np.fft.rfft(dry, size) * np.fft.rfft(self.room, size))[: len(dry)]
        wet *= 0.03 / rms(wet[len(lead) : -len(lead)])
        source = rng.choice(self.noises)
        noise = np.resize(np.roll(source, rng.randrange(len(source))), len(wet))
        return wet + noise * (0.03 / rms(noise) * 10 ** (-snr_db / 20))


def over(sound: np.ndarray, snr_db: float, rng: Rng, margin_seconds: float = 0.5) -> Site:
    """The sound goes on before and after the speech, as at a real door."""
    sound = sound / rms(sound)

    def record(speech: np.ndarray) -> np.ndarray:
        padded = np.pad(speech, int(margin_seconds * RATE))
        bed = np.take(sound, rng.integers(len(sound)) + np.arange(len(padded)), mode="wrap")
        return padded + bed * rms(speech) * 10 ** (-snr_db / 20)

    return record


def through(gain: Callable[[np.ndarray], np.ndarray], rng: Rng) -> Site:
    """A microphone's response, and its own faint hiss."""

    def record(speech: np.ndarray) -> np.ndarray:
        size = 1 << (len(speech) + 2048).bit_length()
        heard = np.fft.irfft(np.fft.rfft(speech, size) * gain(np.fft.rfftfreq(size, 1 / RATE) + 1e-6))[: len(speech)]
        return heard + rng.standard_normal(len(heard)) * rms(heard) * 10 ** (-45 / 20)

    return record


def band(low_hz: float, high_hz: float, order: int, rng: Rng) -> Site:
    return through(lambda hz: ((1 + (low_hz / hz) ** (2 * order)) * (1 + (hz / high_hz) ** (2 * order))) ** -0.5, rng)


def at_speed(factor: float) -> Site:
    return lambda speech: np.fft.irfft(np.fft.rfft(speech), int(len(speech) / factor)) / factor


def harmonics(hz: float, count: int, time: np.ndarray, rng: Rng) -> np.ndarray:
    return np.sum([np.sin(2 * np.pi * (hz * k * time + rng.random())) / k for k in range(1, count + 1)], axis=0)


def tune(rng: Rng) -> np.ndarray:
    beat, key_hz = TIME[: int(rng.uniform(0.25, 0.5) * RATE)], rng.uniform(130, 260)
    fade = np.exp(-4 * beat) * np.minimum(beat * 200, 1)
    chords = key_hz * 2 ** (rng.choice([0, 2, 4, 5, 7, 9, 12], (120, 2)) / 12)
    return np.concatenate([(harmonics(a, 8, beat, rng) + harmonics(b, 8, beat, rng)) * fade for a, b in chords])


def talker(packed: Path, rng: Rng) -> np.ndarray:
    """One training speaker, who is in no trial."""
    longest = sorted((packed / "train/librispeech").iterdir(), key=lambda path: (-path.stat().st_size, path.name))[:20]
    return read_sound(longest[rng.integers(len(longest))])


def hall(packed: Path, rng: Rng) -> Site:
    """A hard hallway or stairwell, with other people's noise."""
    rooms, noises = (sorted((packed / folder).iterdir()) for folder in ("rooms/halls", "noise/dev"))
    doorway = Doorway(read_sound(rooms[rng.integers(len(rooms))]), [*map(read_sound, noises)])
    chance = random.Random(int(rng.integers(1 << 30)))
    return lambda speech: doorway.record(speech, chance.uniform(12, 25), chance)


def swapped(speech: np.ndarray) -> np.ndarray:
    """A driver that swaps each pair of samples."""
    return speech[: len(speech) // 2 * 2].reshape(-1, 2)[:, ::-1].ravel()


def phone_call(speech: np.ndarray) -> np.ndarray:
    """Through GSM 06.10 at 8 kHz."""
    file = io.BytesIO()
    soundfile.write(
        file, (resample_poly(speech, 1, 2) * 0.05 / rms(speech)).clip(-1, 1), RATE // 2, "GSM610", format="WAV"
    )
    file.seek(0)
    return resample_poly(soundfile.read(file, len(speech) // 2)[0], 2, 1)


KINDS: dict[str, Callable[[Path, Rng], Site]] = {
    "whine": lambda _, rng: over(np.sin(2 * np.pi * rng.uniform(2500, 7000) * TIME), rng.uniform(20, 35), rng),
    "hum": lambda _, rng: over(harmonics(rng.choice([100, 120]), 30, TIME, rng), rng.uniform(10, 20), rng),
    "hiss": lambda _, rng: over(rng.standard_normal(len(TIME)), rng.uniform(8, 15), rng),
    "music": lambda _, rng: over(tune(rng), rng.uniform(15, 22), rng),
    "television": lambda packed, rng: over(talker(packed, rng), rng.uniform(15, 22), rng, margin_seconds=1),
    "telephone": lambda _, rng: band(rng.uniform(250, 350), rng.uniform(3200, 3600), 8, rng),
    "no-bass": lambda _, rng: band(rng.uniform(300, 600), 20000, 4, rng),
    "high-voices": lambda _, rng: at_speed(rng.uniform(1.2, 1.35)),
    "wrong-rate": lambda _, rng: at_speed(rng.choice([1 / 3, 0.5, 2])),
    "hall": hall,
    "swapped": lambda _packed, _rng: swapped,
    "phone-call": lambda _packed, _rng: phone_call,
}
