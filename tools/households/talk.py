"""Hours of other people's talk beside a lock that has no button."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from edge_spkr.core.model import Model
from edge_spkr.lock.config import LockConfig
from edge_spkr.store import audit

from ..bench.doorway import Doorway
from .home import Porch, Voice, new_home


class Disturbance(NamedTuple):
    hours: float
    failures: int  # visits that were counted as guesses
    delayed_share: float  # of the time
    unlocks: int


def overhear(model: Model, household: Mapping[str, Voice], talk: Iterable[np.ndarray]) -> Disturbance:
    """At a challenge lock, in quiet. The talk goes on through the prompts, and so answers them."""
    with new_home(model, "challenge", Porch(), 0) as home:
        for name, voice in household.items():
            home.enrol(name, voice)
        doorway, delayed = Doorway(home.verifier, LockConfig()), 0.0
        for sound in talk:
            began = doorway.now
            is_delayed = bool(doorway.controller.lockout.seconds_left())
            doorway.play(home.porch.heard(sound))
            doorway.run()
            delayed += (doorway.now - began) * is_delayed
        visits = {entry.visit for entry in audit.latest(home.verifier.store, audit.MOST_ENTRIES)} - {None}
        return Disturbance(doorway.now / 3600, len(visits), delayed / doorway.now, len(doorway.unlocked))
