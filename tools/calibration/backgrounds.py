"""Sounds that go on behind speech: noise, tones, hum, music and other talkers. Each is a few seconds, to be looped."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_spkr.core.header import RATE

LOOP = 6 * RATE
Rng = np.random.Generator
_HZ = np.fft.rfftfreq(LOOP, 1 / RATE).astype(np.float32)


@dataclass(frozen=True)
class Recordings:
    """Real sound to build places from, at 16 kHz. Whatever is lacking is synthesised or left out."""

    noises: Sequence[np.ndarray] = ()
    rooms: Sequence[np.ndarray] = ()  # impulse responses
    talk: Sequence[np.ndarray] = ()  # each of one speaker, who is in no trial


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def rms(samples: np.ndarray) -> float:
    return float(np.sqrt(samples @ samples / max(len(samples), 1))) + 1e-12


def ripple(rng: Rng, spread_db: float, hz: np.ndarray) -> np.ndarray:
    """A smooth random frequency response, with its detail spaced as the ear hears it."""
    knots = np.linspace(0, 1, 97)
    orders = np.arange(1, 13)
    decibels = (rng.standard_normal(12) * spread_db / orders**0.7) @ np.cos(np.pi * np.outer(orders, knots))
    return np.interp(hz, 400 * (21**knots - 1), 10 ** (decibels / 20)).astype(np.float32)


def excerpt(sound: np.ndarray, length: int, rng: Rng) -> np.ndarray:
    start = int(rng.integers(len(sound)))
    first = sound[start : start + length]
    rest = [np.resize(sound, length - len(first))] if len(first) < length else []
    return np.concatenate([first, *rest], dtype=np.float32)


def _random_phases(magnitudes: np.ndarray, rng: Rng) -> np.ndarray:
    return np.fft.irfft(rng.standard_normal(2 * len(_HZ), np.float32).view(np.complex64) * magnitudes, LOOP)


def recorded_noise(recordings: Recordings, rng: Rng) -> np.ndarray:
    """At another speed and colour, so that a few recordings stand for many."""
    source = recordings.noises[int(rng.integers(len(recordings.noises)))]
    spectrum = np.fft.rfft(excerpt(source, int(rng.choice([80000, 90000, LOOP, 102400, 115200])), rng))[: len(_HZ)]
    return np.fft.irfft(spectrum * ripple(rng, 3.5, _HZ[: len(spectrum)]), LOOP)


def noise(recordings: Recordings, rng: Rng) -> np.ndarray:
    if len(recordings.noises) and rng.random() < 0.7:
        return recorded_noise(recordings, rng)
    sound = _random_phases((_HZ + 60) ** -rng.uniform(-0.2, 1.1) * ripple(rng, rng.uniform(0, 5), _HZ), rng)
    if rng.random() < 0.3:  # gusts, or the beat of an engine
        sound *= 1 + rng.uniform(0.2, 0.9) * np.sin(np.linspace(0, 2 * np.pi * int(log_uniform(rng, 2, 150)), LOOP))
    return sound


def _lines(hz: np.ndarray, amplitudes: np.ndarray, width_hz: float, rng: Rng) -> np.ndarray:
    magnitudes = np.zeros(len(_HZ), np.float32)
    magnitudes[np.round(hz * LOOP / RATE).astype(int)] = amplitudes
    return _random_phases(np.convolve(magnitudes, np.ones(1 + int(width_hz * LOOP / RATE), np.float32), "same"), rng)


def tones(_: Recordings, rng: Rng) -> np.ndarray:
    """A coil, a fan's bearing or an alarm."""
    hz = np.array([rng.uniform(1500, 7800) if rng.random() < 0.65 else log_uniform(rng, 150, 1500) for _ in range(3)])
    hz = hz[: rng.choice([1, 1, 2, 3])]
    return _lines(hz, rng.uniform(0.3, 1, len(hz)), rng.choice([0, 0, 3, 30]), rng)


def hum(_: Recordings, rng: Rng) -> np.ndarray:
    """Mains, or a motor."""
    pitch = rng.choice([50, 60, 100, 120]) if rng.random() < 0.6 else log_uniform(rng, 35, 260)
    orders = np.arange(1, min(int(log_uniform(rng, 6, 90)), int(7800 / pitch)))
    return _lines(pitch * orders, orders ** -rng.uniform(0.3, 1.5) * rng.lognormal(0, 0.4, len(orders)), 0, rng)


def music(_: Recordings, rng: Rng) -> np.ndarray:
    """A few instruments that play in one key, and perhaps a drum."""
    sound, beat, key_hz = np.zeros(LOOP + RATE, np.float32), log_uniform(rng, 0.12, 0.7), log_uniform(rng, 90, 330)
    for _ in range(rng.integers(1, 4)):  # type: ignore[assignment]
        time = np.arange(min(int(beat * rng.choice([1, 1, 2]) * RATE), RATE), dtype=np.float32) / RATE
        envelope = np.minimum(time / log_uniform(rng, 0.003, 0.08), 1) * np.exp(-time * log_uniform(rng, 0.5, 9))
        envelope *= np.minimum((time[-1] - time) * 150, 1)
        orders = np.arange(1, rng.integers(3, 14))
        partials = orders ** -rng.uniform(0.6, 1.8) * np.exp(2j * np.pi * rng.random(len(orders)))
        wave = np.fft.irfft(np.append(0, partials), 1024).astype(np.float32)
        cycles = time + rng.choice([0, 0.0003]) * np.sin(35 * time)  # vibrato
        octave = rng.choice([0.5, 1, 1, 2])
        for start in range(0, LOOP, len(time)):
            hz = min(key_hz * octave * 2 ** (rng.integers(15) * 12 // 7 / 12), 7800 / orders[-1])
            sound[start : start + len(time)] += wave[(cycles * (hz * 1024)).astype(int) & 1023] * envelope
    if rng.random() < 0.4:
        thud = np.exp(-(np.arange(len(sound)) % int(2 * beat * RATE)) / log_uniform(rng, 200, 1500))
        sound += rng.standard_normal(len(sound), np.float32) * thud * rms(sound) * rng.uniform(1, 4)
    return sound[:LOOP]


def talker(recordings: Recordings, rng: Rng) -> np.ndarray:
    """A television, a radio or someone in the next room."""
    if not len(recordings.talk):
        return music(recordings, rng)
    voice = excerpt(recordings.talk[int(rng.integers(len(recordings.talk)))], 2 * LOOP, rng)
    return voice / rms(voice)


def babble(recordings: Recordings, rng: Rng) -> np.ndarray:
    return np.sum([talker(recordings, rng)[:LOOP] for _ in range(rng.integers(3, 9))], axis=0)
