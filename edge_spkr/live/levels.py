"""What a stretch of audio says about the microphone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

TOO_QUIET_DB = -60.0  # for speech; I2S microphones are quiet, and work well down to here
TOO_NOISY_DB = 12.0  # speech above the background


def level_db(samples: np.ndarray) -> float:
    """RMS about the mean, against full scale."""
    return round(float(20 * np.log10(samples.std() / 2**31 + 1e-10)), 1)


@dataclass(frozen=True)
class Levels:
    loudest_db: float
    background_db: float
    dc_offset: float
    clipped_fraction: float
    dead: bool

    @classmethod
    def of(cls, samples: np.ndarray, sample_rate: int) -> Levels:
        pieces = [level_db(piece) for piece in np.array_split(samples, max(len(samples) * 20 // sample_rate, 1))]
        background, loudest = np.percentile(pieces, [10, 95]).round(1).tolist()
        clipped = float(np.mean(np.abs(samples / 2**31) > 0.985))
        return cls(
            loudest, background, round(float(samples.mean() / 2**31), 4), clipped, bool(samples.min() == samples.max())
        )

    def problems(self) -> list[str]:
        if self.dead:
            return ["dead: every sample is the same"]
        found = {
            "too quiet: raise the gain, or speak closer": self.loudest_db < TOO_QUIET_DB,
            "clipping: lower the gain": self.clipped_fraction > 0.001,
            "too noisy, or nobody spoke": self.loudest_db - self.background_db < TOO_NOISY_DB,
            "a large DC offset: it is removed, but it costs headroom": abs(self.dc_offset) > 0.3,
        }
        return [problem for problem, present in found.items() if present]
