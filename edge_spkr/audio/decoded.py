"""What every reader of audio gives."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..core.header import HIGHEST_RATE, LOWEST_RATE
from ..errors import AudioError, UsageError


class Decoded(NamedTuple):
    sample_rate: int
    channels: int
    length: int  # 0 if the header does not know
    blocks: Callable[[], Iterator[np.ndarray]]  # each call starts again, and gives arrays of [sample, channel]


def checked_rate(sample_rate: Any) -> int:
    if sample_rate is None:
        raise UsageError("samples need their sample_rate=")
    if sample_rate not in range(LOWEST_RATE, HIGHEST_RATE + 1):
        raise AudioError(f"the sample rate is {sample_rate!r}; it must be a whole number from 8,000 to 96,000 Hz")
    return int(sample_rate)
