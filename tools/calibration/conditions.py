"""Other rooms, microphones and lengths for a trial folder, so that thresholds are not fitted to one doorway."""

from __future__ import annotations

import zlib
from dataclasses import dataclass

import numpy as np
from scipy import fft

from edge_spkr.audio.sources import Audio
from edge_spkr.core.frontend import resample
from edge_spkr.evaluation.trials import TrialSet

from ..corpus.channels import room_response
from ..corpus.voices import plain_frontend, to_pcm
from ..frontend.tables import RATE


@dataclass(frozen=True)
class Condition:
    """Everyone is recorded the same way, so the channel tells nothing about who speaks."""

    name: str
    room: tuple[float, float] | None = None  # seconds of decay, and decibels of direct sound above the echoes
    snr_db: tuple[float, float] | None = None  # at enrolment, and in the attempt
    narrowband: bool = False
    seconds: tuple[float, float] = (60, 60)  # of each take, and of the attempt

    def record(self, trials: TrialSet, noises: list[np.ndarray], file: str, enrolling: bool) -> Audio:
        sound = trials.audio(file, plain_frontend())
        samples = resample(plain_frontend(), sound.samples, sound.sample_rate).astype(np.float32)
        samples = np.pad(samples[: int(self.seconds[not enrolling] * RATE)], RATE // 4)
        size = fft.next_fast_len(len(samples) + RATE // 2, real=True)
        spectrum = fft.rfft(samples, size)
        if self.room:
            spectrum *= room_response(size, *self.room, np.random.default_rng(zlib.crc32(self.name.encode())))
        samples = fft.irfft(spectrum, size)[: len(samples)]
        samples *= 0.03 / (samples[RATE // 4 : -RATE // 4].std() + 1e-9)
        rng = np.random.default_rng(zlib.crc32(f"{self.name} {file}".encode()))
        noise = noises[rng.integers(len(noises))] if noises and self.snr_db else rng.standard_normal(len(samples))
        noise = np.resize(noise[rng.integers(max(len(noise) - len(samples), 1)) :][: len(samples)], len(samples))
        samples = samples + noise * (
            0.03 / (noise.std() + 1e-9) * 10 ** (-(self.snr_db or (55, 55))[not enrolling] / 20)
        )
        if self.narrowband:
            return Audio(
                to_pcm(fft.irfft(fft.rfft(samples, size)[: size // 4], size // 2)[: len(samples) // 2] / 2), RATE // 2
            )
        return Audio(to_pcm(samples), RATE)


EVERY_MODE = (
    Condition("in a quiet hall", room=(0.6, 2)),
    Condition("in a noisy porch", room=(0.3, 6), snr_db=(15, 12)),
    Condition("at 8 kHz", narrowband=True),
)
FREE_SPEECH = (Condition("briefly", room=(0.4, 8), snr_db=(30, 25), seconds=(2, 1.5)),)
