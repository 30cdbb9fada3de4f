"""A year at a noisy door, with an owner whose voice drifts and the stranger who sounds most like them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter, resample_poly

from edge_spkr import Mode
from edge_spkr.core.model import Model

from .home import Home, Outcome, Porch, Take, Voice, new_home

WEEKS, VISITS_A_WEEK, PROBED_WEEKS = 52, 2, (0, 13, 26, 52)
MOST_STRETCH, MOST_DULLING = 0.03, 0.6  # by the year's end: a lower and slower voice, and a duller one
SNRS_DB = (10, 25)
HEADER = [
    "Week",
    "Owners refused, with no learning",
    "With learning",
    "The likest stranger in, with no learning",
    "With learning",
    "Their mean score below the threshold, with no learning",
    "With learning",
]


class Probe(NamedTuple):
    week: int
    has_learned: bool
    is_owner: bool
    outcome: Outcome


def drifted(takes: Sequence[Take], week: int) -> list[Take]:
    share = week / WEEKS

    def of(take: Take) -> Take:
        def said(digits: str) -> np.ndarray:
            stretched = resample_poly(take(digits), round(200 * (1 + MOST_STRETCH * share)), 200)
            return lfilter([1], [1, -MOST_DULLING * share], stretched)

        return said

    return [of(take) for take in takes]


def _visit(home: Home, takes: Sequence[Take], learns: bool) -> Outcome:
    return home.visit(takes, learns=learns, snr_db=home.rng.uniform(*SNRS_DB))


def _likest(home: Home, others: Sequence[Voice]) -> Voice:
    def lead(voice: Voice) -> float:
        return np.nan_to_num(home.visit(voice.learning, learns=False, snr_db=SNRS_DB[1]).lead, nan=-np.inf)

    return max(others, key=lead)


def live_a_year(
    model: Model, mode: Mode, porch: Porch, voices: Mapping[str, Voice], owner: str, *, probes: int = 8, seed: int = 0
) -> list[Probe]:
    """The owner comes twice a week and the stranger once a fortnight. Probes use other recordings and teach nothing,
    and a twin door that never learns hears each with the same noise. There are none if the enrolment is refused."""
    found, voice = [], voices[owner]
    with new_home(model, mode, porch, seed) as home, new_home(model, mode, porch, seed) as twin:
        if not home.enrol(owner, voice):
            return []
        twin.verifier.import_profile(owner, home.verifier.profile(owner).data)
        stranger = _likest(twin, [other for name, other in voices.items() if name != owner])
        for week in range(WEEKS + 1):
            if week in PROBED_WEEKS:
                for each in (home, twin):
                    each.seed_noise(week)
                    for is_owner in [True, False] * probes:
                        takes = drifted(voice.testing, week) if is_owner else stranger.testing
                        found.append(Probe(week, each is home, is_owner, _visit(each, takes, learns=False)))
            for _ in range(VISITS_A_WEEK):
                _visit(home, drifted(voice.learning, week), learns=True)
            if week % 2:
                _visit(home, stranger.learning, learns=True)
    return found


def rows(probes: Sequence[Probe]) -> list[list[str]]:
    """Under HEADER, for the probes of any number of owners."""
    table = []
    for week in PROBED_WEEKS:
        owners, strangers = (
            [[each.outcome for each in probes if each[:3] == (week, learned, is_owner)] for learned in (False, True)]
            for is_owner in (True, False)
        )
        refused = [f"{np.mean([each.name is None for each in arm]):.0%}" for arm in owners]
        opened = [f"{sum(each.name is not None for each in arm)} of {len(arm)}" for arm in strangers]
        below = [f"{-np.nanmean([each.lead for each in arm]):.1f}" for arm in strangers]
        table.append([str(week), *refused, *opened, *below])
    return table
