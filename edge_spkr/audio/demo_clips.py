"""The synthetic speech that ships with the package."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..core.model import Model
from .sources import load

CLIPS = Path(__file__).parents[1] / "data" / "demo"
OWNER_TAKES = [CLIPS / f"owner-take-{n}.opus" for n in (1, 2, 3)]
OWNER_ATTEMPT, STRANGER_ATTEMPT = CLIPS / "owner-attempt.opus", CLIPS / "stranger-attempt.opus"
DIGIT_TAKES = {
    CLIPS / f"owner-digits-{n}.opus": text for n, text in enumerate(["0123456789", "9753186420", "3806295174"], 1)
}


def owner_saying(digits: str, model: Model) -> np.ndarray:
    """Joined from clips that the enrolment never heard."""
    return np.concatenate([load(CLIPS / f"owner-digit-{digit}.opus", model).samples for digit in digits])
