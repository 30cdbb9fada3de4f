"""Error rates of whole visits, made of each person's successive trials against a profile."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..attempt import checked_far
from ..core.calibration_table import judged_as_visits, read_table
from ..core.header import BACKENDS, MODES, VERDICTS
from .metrics import percent
from .trials import KINDS, TrialRun


def visit_rates(run: TrialRun, tries: int) -> dict[str, Any]:
    """For each kind of trial: how many visits, and the share that have opened after each try."""
    scoring, heard = run.scoring, run.heard
    rule = read_table(scoring.model)["rules"][MODES.index(run.mode), BACKENDS.index(scoring.backend)]
    visits, agreements = heard.visits(run.trials)
    results = judged_as_visits(heard.results[visits], agreements, rule, checked_far(scoring, [run.mode]))
    opened = np.logical_or.accumulate(results["verdict"] == VERDICTS.index("accept"), axis=1)[:, :tries]
    kinds = np.array([run.trials.trials[first].kind for first in visits[:, 0]])
    return {
        kind: {"visits": int(chosen.sum()), "opened_by_try": opened[chosen].mean(0).tolist()}
        for kind in KINDS
        if (chosen := np.isin(kinds, [kind])).any()
    } | {"tries": tries}


def visit_lines(rates: dict[str, Any]) -> list[tuple[str, str]]:
    titles = {
        "owner": ("Owners' visits that open", 1),
        "stranger": ("Strangers' visits that open", 3),
        "wrong-phrase": ("Wrong phrases' visits that open", 3),
    }
    lines = [
        (
            title,
            ", ".join(f"{percent(rate, digits)} by try {n}" for n, rate in enumerate(rates[kind]["opened_by_try"], 1))
            + f" ({rates[kind]['visits']:,} visits)",
        )
        for kind, (title, digits) in titles.items()
        if kind in rates
    ]
    return lines or [("Visits", "none: nobody has three trials against one profile")]
