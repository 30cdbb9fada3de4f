"""Households of four, before and after five visits each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from edge_spkr import Mode
from edge_spkr.core.model import Model

from .home import Home, Porch, Voice, new_home

HOUSEHOLD, LESSONS = 4, 5
HEADER = ["Opened, first day", "After five visits", "Saying who they are", "Strangers in, afterwards", "Misnamed"]


def households_of(speakers: Sequence[str], seed: int) -> list[list[str]]:
    """Everyone is in one, and the last is filled up with some of the first."""
    order = np.random.default_rng(seed).permutation(len(speakers))
    places = np.resize(order, -(-len(speakers) // HOUSEHOLD) * HOUSEHOLD).reshape(-1, HOUSEHOLD)
    return [[speakers[index] for index in row] for row in places]


def _tested(home: Home, household: Sequence[str], voices: Mapping[str, Voice], visits: int, key: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for number, name in enumerate([*household] * visits):
        home.seed_noise(number)  # the same in each test
        opened_for = home.visit(voices[name].testing, learns=False, says_name=name if key == "named" else None).name
        counts.update({key: opened_for == name, "misnamed": opened_for not in (None, name)})
    return counts


def live_in(
    model: Model,
    mode: Mode,
    porch: Porch,
    voices: Mapping[str, Voice],
    household: Sequence[str],
    *,
    owners_visits: int = 8,
    strangers_visits: int = 100,
    seed: int = 0,
) -> Counter[str]:
    """Everyone else in `voices` is a stranger. Nothing is learned from the visits that test. Someone whose enrolment
    is refused stays in the count, and never gets in."""
    counts = Counter(owners=len(household) * owners_visits, strangers=strangers_visits)
    with new_home(model, mode, porch, seed) as home:
        for name in household:
            counts["not enrolled"] += not home.enrol(name, voices[name])
        counts.update(_tested(home, household, voices, owners_visits, "before"))
        home.seed_noise(0, 1)
        for name in [*household] * LESSONS:
            home.visit(voices[name].learning, learns=True)
        for key in ("after", "named"):
            counts.update(_tested(home, household, voices, owners_visits, key))
        strangers = [voice for name, voice in voices.items() if name not in household]
        for number in range(strangers_visits):
            voice = strangers[number % len(strangers)]
            outcome = home.visit([*voice.learning, *voice.testing], learns=False)
            counts.update({"strangers in": outcome.name is not None, "taken for an owner": outcome.likely is not None})
    return counts


def cells(counts: Counter[str]) -> list[str]:
    """Under HEADER, for the sum of `live_in` over households."""
    shares = [f"{counts[key] / counts['owners']:.1%}" for key in ("before", "after", "named")]
    strangers = f"{counts['strangers in']} of {counts['strangers']:,}"
    return [*shares, strangers, f"{counts['misnamed']} of {3 * counts['owners']:,}"]
