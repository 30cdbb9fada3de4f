"""A wide random family of places: what a room, its sounds and a microphone do to everyone who speaks there."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from . import backgrounds, channels
from .backgrounds import RATE, Recordings, Rng, excerpt, log_uniform, ripple, rms
from .channels import SPEECH_RMS

# Each sound, and how far below the speech it may be, in decibels.
SOUNDS = {
    "noise": (backgrounds.noise, 4, 24),
    "tones": (backgrounds.tones, 10, 38),
    "hum": (backgrounds.hum, 7, 28),
    "music": (backgrounds.music, 10, 27),
    "talker": (backgrounds.talker, 12, 27),
    "babble": (backgrounds.babble, 8, 24),
}
# How often a place has each trait.
TRAITS = {
    "room": 0.4,
    "noise": 0.36,
    "tones": 0.08,
    "hum": 0.09,
    "music": 0.09,
    "talker": 0.11,
    "babble": 0.06,
    "narrow-band": 0.11,
    "thin": 0.12,
    "resonance": 0.12,
    "echo": 0.04,
    "codec": 0.05,
    "telephone-line": 0.04,
    "driver": 0.04,
}
VOICE_SPEEDS = {"high-voices": (1.12, 1.4), "low-voices": (0.83, 0.94)}  # a household of children, or of big men
_FILTER_TAPS = 2048
_FILTER_HZ = np.fft.rfftfreq(_FILTER_TAPS, 1 / RATE).clip(1)
_LONGEST_ECHO = RATE * 3 // 4


def random_traits(rng: Rng, plain_share: float = 0.0) -> set[str]:
    is_plain = rng.random() < plain_share
    return {trait for trait, chance in TRAITS.items() if rng.random() < chance and not is_plain}


def fast_length(least: int) -> int:
    """For the FFT, and one of few, so that a place's response is transformed seldom."""
    step = 1 << max(least.bit_length() - 3, 0)
    return next(step * factor for factor in (4, 5, 6, 8) if step * factor >= least)


def at_speed(samples: np.ndarray, speed: float) -> np.ndarray:
    """Faster and higher, or slower and lower."""
    blocks = -(-len(samples) // 6400)  # so that both transforms have lengths with small factors
    changed = np.fft.irfft(np.fft.rfft(samples, blocks * 6400), blocks * 64 * round(100 / speed))
    return changed[: len(samples) * round(100 / speed) // 100] / np.float32(speed)


def _simulated_room(rng: Rng) -> np.ndarray:
    """Its reflections start sparse and thicken, and its treble dies first."""
    decay_seconds, direct_db = log_uniform(rng, 0.12, 1.0), rng.uniform(-5, 13)
    time = np.arange(min(int(decay_seconds * RATE), _LONGEST_ECHO), dtype=np.float32) / RATE
    echoes = rng.standard_normal(len(time), np.float32) * (rng.random(len(time)) < 0.01 + (time / 0.04) ** 2)
    echoes[: rng.integers(16, 160)] = 0
    bass = np.convolve(echoes, np.hanning(9) / 4, "same")
    tail = (bass + (echoes - bass) * 10 ** (-rng.uniform(0, 4) * time / decay_seconds)) * 10 ** (
        -3 * time / decay_seconds
    )
    tail *= 10 ** (-direct_db / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return tail


def _room(recordings: Recordings, rng: Rng) -> np.ndarray:
    if not len(recordings.rooms) or rng.random() < 0.5:
        return _simulated_room(rng)
    response = recordings.rooms[int(rng.integers(len(recordings.rooms)))]
    response = response[max(int(np.abs(response).argmax()) - 8, 0) :][:_LONGEST_ECHO]
    return at_speed(response, rng.uniform(0.85, 1.3))[:_LONGEST_ECHO]


def _echo(room: np.ndarray, rng: Rng) -> np.ndarray:
    """Off one hard wall, or inside a housing."""
    delay = int(log_uniform(rng, 0.0005, 0.09) * RATE)
    return np.pad(room, (0, delay)) + rng.uniform(0.3, 0.95) * np.pad(room, (delay, 0))


def _microphone(traits: Collection[str], rng: Rng) -> np.ndarray:
    """Its gain at _FILTER_HZ."""
    hz = _FILTER_HZ

    def falling(ratio: np.ndarray, order: float) -> np.ndarray:
        return (1 + ratio.clip(0, 30) ** (2 * order)) ** -0.5

    gain = ripple(rng, rng.uniform(0, 3), hz) * falling(log_uniform(rng, 25, 140) / hz, 2)
    gain *= (hz.clip(100) / 1000) ** rng.normal(0, 0.2)
    if "narrow-band" in traits:
        is_telephone = rng.random() < 0.65
        gain *= falling(hz / (rng.uniform(3000, 4000) if is_telephone else rng.uniform(4000, 7000)), rng.uniform(6, 30))
        if is_telephone and rng.random() < 0.65:
            gain *= falling(rng.uniform(180, 400) / hz, rng.uniform(2, 9))
    if "telephone-line" in traits:
        gain *= falling(rng.uniform(100, 350) / hz, rng.uniform(2, 6))
    if "thin" in traits:
        gain *= falling(log_uniform(rng, 180, 700) / hz, rng.uniform(1, 6))
    for _ in range(rng.integers(1, 4) if "resonance" in traits else 0):
        octaves = np.log2(hz / log_uniform(rng, 250, 6000)) / log_uniform(rng, 0.05, 0.5)
        gain *= 10 ** (rng.choice([1, 1, -1]) * rng.uniform(6, 18) / 20 / (1 + octaves**2))
    return gain


class Place:
    """One place with the given traits, which are keys of TRAITS and VOICE_SPEEDS. `rng` draws its details.

    `member` is as in `channels.draw`."""

    def __init__(self, traits: Collection[str], recordings: Recordings, rng: Rng, member: int | None = None) -> None:
        self.traits = frozenset(traits)
        room = _room(recordings, rng) if "room" in traits else np.ones(1)
        self._room = (_echo(room, rng) if "echo" in traits else room).astype(np.float32)
        self._gain = _microphone(traits, rng)
        self._responses: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._sounds = [
            (sound / rms(sound) * 10 ** (-rng.uniform(nearest_db, furthest_db) / 20)).astype(np.float32)
            for trait, (make, nearest_db, furthest_db) in SOUNDS.items()
            for sound in ([make(recordings, rng)] if trait in traits else [])
        ]
        self._hiss = 10 ** (-rng.uniform(36, 70) / 20)
        self._channels = [channels.draw(trait, rng, member) for trait in channels.FAMILIES if trait in traits]
        self._speed = float(np.prod([rng.uniform(*span) for trait, span in VOICE_SPEEDS.items() if trait in traits]))

    def _response(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        if size not in self._responses:
            gain = np.interp(np.fft.rfftfreq(size, 1 / RATE), _FILTER_HZ, self._gain).astype(np.float32)
            self._responses[size] = gain, gain * np.fft.rfft(self._room, size)
        return self._responses[size]

    def record(self, speech: np.ndarray, rng: Rng, margin_seconds: float = 0.0, quieter_db: float = 0.0) -> np.ndarray:
        """The place's sounds go on for the margin before and after the speech, and may be quieter than is usual."""
        speech = speech.astype(np.float32)
        speech = np.pad(at_speed(speech, self._speed) if self._speed != 1 else speech, int(margin_seconds * RATE))
        size = fast_length(len(speech) + len(self._room) // 3 + 256)
        _, response = self._response(size)
        heard = np.fft.irfft(np.fft.rfft(speech, size) * response, size)[: len(speech)]
        heard /= rms(heard) * (len(speech) / max(int(np.count_nonzero(speech)), 1)) ** 0.5
        if self._sounds:
            sounds = sum(excerpt(sound, len(heard), rng) for sound in self._sounds)
            if self.traits & {"narrow-band", "thin"}:  # other responses only colour what is of a random colour anyway
                loudness = rms(np.asarray(sounds))
                sounds = np.fft.irfft(np.fft.rfft(sounds, size) * self._response(size)[0], size)[: len(heard)]
                sounds *= loudness / rms(sounds)
            heard += sounds * np.float32(10 ** (-quieter_db / 20))
        heard += (rng.random(len(heard), np.float32) - np.float32(0.5)) * np.float32(self._hiss * 12**0.5)
        heard *= SPEECH_RMS
        for channel in self._channels:
            heard = channel(heard)
        return heard
