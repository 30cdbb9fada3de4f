"""A simulated doorway with the synthetic owner enrolled, and what happens at it."""

import tempfile
from functools import cache

import edge_spkr
from edge_spkr.core.model import Profile
from edge_spkr.lock.config import ButtonConfig, LockConfig
from edge_spkr.lock.reports import Reports
from edge_spkr_tools.bench.doorway import Doorway
from support.speech import enrol_synthetic, synthetic

WITH_BUTTON = LockConfig(button=ButtonConfig(27))


@cache
def _owners_profile(mode):
    with tempfile.TemporaryDirectory() as folder, edge_spkr.Verifier(folder) as verifier:
        enrol_synthetic(verifier, "owner", mode)
        return verifier.profile("owner")


def give_profile(verifier, name, mode):
    """The synthetic owner's, enrolled once for all tests."""
    profile = _owners_profile(mode)
    verifier.save(Profile(profile.model, profile.data, name))


def doorway_of(verifier, config=WITH_BUTTON, reports=None):
    give_profile(verifier, "owner", config.mode)
    return Doorway(verifier, config, reports)


def press(doorway, answer, name=None):
    doorway.answer = answer
    doorway.entrance.calls.press(name)
    doorway.controller.step()
    doorway.door.shut()


def stranger(digits):
    return synthetic("stranger-attempt")


class Recorder(Reports):
    def __init__(self):
        self.attempts, self.visits, self.states = [], [], {}
        self.attempt, self.visit, self.state = self.attempts.append, self.visits.append, self.states.__setitem__
