"""What `edge-spkr calibrate` runs."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

from edge_spkr.core.calibration_table import rarest_rate
from edge_spkr.evaluation.trials import is_trial_folder
from edge_spkr.terms import Mode
from edge_spkr.verifier import Verifier
from edge_spkr.wording import duration

from .public_calibration import PublicOutcome, calibrate_embedder, network_alone
from .site_calibration import Outcome, calibrate_store


class _Estimate:
    """Shows how far the work has got, and how long the rest should take."""

    def __init__(self, note: Callable[[str], None]) -> None:
        self._note, self._began, self._shown = note, 0.0, -1

    def __call__(self, done: float) -> None:
        self._began = self._began or time.monotonic()
        if done >= 0.02 and int(done * 10) > self._shown:
            self._shown = int(done * 10)
            self._note(
                f"{done:4.0%} done, about {duration((time.monotonic() - self._began) * (1 - done) / done)} to go"
            )


def calibrate(
    verifier: Verifier, folder: Path, mode: Mode | None, note: Callable[[str], None]
) -> Outcome | PublicOutcome:
    model = verifier.scoring().model
    has_a_base = "OUTS" in model.sections and rarest_rate(network_alone(model), "free", "default")
    if has_a_base and not (mode or is_trial_folder(folder)):
        return calibrate_embedder(verifier, folder, _Estimate(note))
    return calibrate_store(verifier, folder, mode)
