"""Error rates on speakers who were left out of the fit of the fusion and thresholds."""

from __future__ import annotations

import numpy as np

from edge_spkr.calibration.fitting import Evidence, accepted, speaker_folds
from edge_spkr.evaluation.metrics import eer, percent

from .table import Measurements, fit_backend

SPLITS = 4
HEADER = ["Held-out speakers", "Mode", "Voice EER", "Strangers accepted", "Owners refused", "Wrong phrase accepted"]


def held_out(evidence: dict[str, list[Evidence]], mode: str, backend: str = "default") -> dict[str, list[float | None]]:
    """Each half of the speakers is judged by a rule fitted on the other half; the mean of several such splits."""
    rates: dict[str, list[list[float]]] = {each.name: [] for each in evidence[mode]}
    for seed in range(SPLITS):
        halves = speaker_folds([each for sets in evidence.values() for each in sets], 2, seed)
        judged: dict[str, list[tuple[np.ndarray, ...]]] = {name: [] for name in rates}
        for fitting, testing in (halves, halves[::-1]):
            fitted_on = {its_mode: [each.among(fitting) for each in sets] for its_mode, sets in evidence.items()}
            if not any(len(each.of("stranger")) >= 3 and len(each.of("owner")) for each in fitted_on[mode]):
                continue
            rule = fit_backend(fitted_on, mode, backend)
            for tested in (each.among(testing) for each in evidence[mode]):
                judged[tested.name].append(
                    (tested.kinds, tested.values @ rule["voice_weights_q12"], accepted(tested, rule))
                )
        for name, parts in judged.items():
            kinds, scores, accepts = map(np.concatenate, zip(*parts, strict=True)) if parts else [np.zeros(0)] * 3
            owners, strangers, wrong = (kinds == kind for kind in ("owner", "stranger", "wrong-phrase"))
            if owners.any() and strangers.any():
                wrong_rate = accepts[wrong].mean() if wrong.any() else np.nan
                rates[name].append(
                    [
                        eer(scores[owners], scores[strangers]),
                        accepts[strangers].mean(),
                        1 - accepts[owners].mean(),
                        wrong_rate,
                    ]
                )
    return {
        name: [None if np.isnan(mean) else float(mean) for mean in np.mean(rows, 0)]
        for name, rows in rates.items()
        if rows
    }


def held_out_rows(measured: Measurements, backend: str = "default") -> list[list[str]]:
    rows = [HEADER]
    for mode, sets in measured.evidence.items():
        for name, rates in held_out(measured.evidence, mode, backend).items() if sets else ():
            rows.append(
                [name, mode, *(percent(rate, digits) for rate, digits in zip(rates, (2, 3, 1, 2), strict=True))]
            )
    return rows
