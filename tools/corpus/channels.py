"""Simulated rooms, microphones and noises, applied in the frequency domain to crops of one length."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import fft

from ..frontend.tables import RATE


@dataclass(frozen=True)
class Harshness:
    """How often each distortion is applied, and how strongly."""

    room: float = 0.4
    equaliser: float = 0.6
    equaliser_db: float = 2.2
    noise: float = 0.5
    snr_db: tuple[float, float] = (3, 25)
    narrowband: float = 0.07
    distortion: float = 0.05


class Channels:
    """Convolution is circular: the tail that wraps round sounds like the echo of earlier words."""

    def __init__(
        self,
        length: int,
        noises: list[np.ndarray],
        rooms: list[np.ndarray],
        rng: np.random.Generator,
        harshness: Harshness,
        variety: int = 1500,
    ) -> None:
        self.length, self.harshness, self.noises = length, harshness, noises
        self.hz = fft.rfftfreq(length, 1 / RATE).astype(np.float32)
        self.ripples = np.cos(np.pi * np.arange(1, 13, dtype=np.float32)[:, None] * _pitch_scale(length))
        self.rooms = [self._room(rooms, rng) for _ in range(variety)]

    def _room(self, measured: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
        if measured and rng.random() < 0.15:
            response = measured[rng.integers(len(measured))]
            response = response[max(int(np.abs(response).argmax()) - 8, 0) :]
            stretched = int(len(response) * rng.uniform(0.7, 1.3))
            return fft.rfft(fft.irfft(fft.rfft(response), stretched), self.length).astype(np.complex64)
        return room_response(self.length, np.exp(rng.uniform(np.log(0.12), np.log(0.9))), rng.uniform(-4, 14), rng)

    def equaliser(self, spread_db: float, rng: np.random.Generator) -> np.ndarray:
        depths_db = rng.standard_normal(12, np.float32) * spread_db / np.arange(1, 13, dtype=np.float32) ** 0.7
        return np.exp(depths_db @ self.ripples * np.float32(np.log(10) / 20))

    def _microphone(self, rng: np.random.Generator) -> np.ndarray:
        gain = self.equaliser(self.harshness.equaliser_db * rng.uniform(0.3, 1.7), rng)
        if rng.random() < 0.3:
            gain *= self.hz**2 / (self.hz**2 + rng.uniform(40, 250) ** 2)
        if rng.random() < 0.15:
            gain *= self._low_pass(rng.uniform(5000, 7600))
        return gain

    def _low_pass(self, edge_hz: float) -> np.ndarray:
        return np.clip((edge_hz - self.hz) / 400 + 0.5, 0, 1) ** 2

    def _noise(self, rng: np.random.Generator) -> np.ndarray:
        if self.noises and rng.random() < 0.75:
            source = self.noises[rng.integers(len(self.noises))]
            start = rng.integers(max(len(source) - self.length, 1))
            spectrum = fft.rfft(np.resize(source[start : start + self.length], self.length))
        else:
            spectrum = rng.standard_normal(2 * len(self.hz), np.float32).view(np.complex64)
            spectrum *= (self.hz + 60) ** -rng.uniform(0, 1.1)
        return unit_power(spectrum * self.equaliser(4, rng))

    def record(self, speech: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """From the spectrum of a crop to samples, at about -26 dBFS."""
        harsh = self.harshness
        if rng.random() < harsh.room:
            speech = speech * self.rooms[rng.integers(len(self.rooms))]
        if rng.random() < harsh.equaliser:
            speech = speech * self._microphone(rng)
        snr_db = rng.uniform(*harsh.snr_db) if rng.random() < harsh.noise else rng.uniform(25, 60)
        mixed = unit_power(speech)
        if snr_db < 48:
            mixed += self._noise(rng) * 10 ** (-snr_db / 20)
        if rng.random() < harsh.narrowband:
            mixed *= self._low_pass(rng.uniform(3500, 4100))
        samples = fft.irfft(mixed, self.length) * (0.05 * self.length**0.5)
        if rng.random() < harsh.distortion:
            knee = rng.uniform(0.08, 0.25)
            samples = knee * np.tanh(samples / knee)
        return samples


def unit_power(spectrum: np.ndarray) -> np.ndarray:
    return spectrum * (len(spectrum) / (float(np.vdot(spectrum, spectrum).real) + 1e-20)) ** 0.5


def _pitch_scale(length: int) -> np.ndarray:
    """Each bin's place from 0 to 1, roughly as the ear spaces them."""
    return (np.log1p(fft.rfftfreq(length, 1 / RATE) / 400) / np.log1p(RATE / 2 / 400)).astype(np.float32)


def room_response(length: int, decay_seconds: float, direct_db: float, rng: np.random.Generator) -> np.ndarray:
    """The spectrum of a simulated room. Its reflections start sparse and thicken, and its treble dies first."""
    time = np.arange(min(RATE * 3 // 4, length), dtype=np.float32) / RATE
    echoes = rng.standard_normal(len(time), np.float32) * (rng.random(len(time)) < 0.01 + (time / 0.04) ** 2)
    echoes[: rng.integers(16, 160)] = 0
    bass, treble = (
        fft.rfft(echoes * 10 ** (-3 * time / float(seconds)), length)
        for seconds in (decay_seconds, decay_seconds * rng.uniform(0.4, 1))
    )
    tail = bass + (treble - bass) * _pitch_scale(length)
    return (1 + unit_power(tail) * 10 ** (-direct_db / 20)).astype(np.complex64)


def spectrum_of(samples: np.ndarray, length: int) -> np.ndarray:
    """Of the samples, cut or repeated to this length."""
    return fft.rfft(np.resize(samples, length))
