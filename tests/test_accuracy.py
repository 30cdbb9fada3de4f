"""Real speech through the whole product, at default settings. The shipped fit has met these speakers, but no site."""

import numpy as np
import pytest

from edge_spkr.core.model import Model
from edge_spkr.evaluation.metrics import Outcomes
from edge_spkr.evaluation.trials import TrialSet
from edge_spkr_tools.calibration import excerpts
from support.frozen import old_model
from support.places import place, run_in

# In percent, the most that may be: the EER, owners refused, and wrong phrases accepted.
FOLDERS = {
    "free": (5.2, 35, None),
    "pin": (1.2, 21, 0.5),
    "pin-near": (1, 19, 2),
    "challenge-doorway": (3.7, 68, 0.5),
}
# Folder, kind of site, seed, and the most owners that may be refused.
SITES = [("pin", "whine", 1, 32), ("pin", "telephone", 2, 25), ("challenge", "hiss", 3, 38)]
SITES += [("challenge", "high-voices", 4, 40), ("free", "hum", 6, 42), ("free", "no-bass", 5, 47)]


def some_of(folder, hear, model=None, mode=None, cut=lambda trials: trials):
    whole = TrialSet.read(folder)
    trials = cut(excerpts.some_of(whole.without("wrong-phrase"), np.random.default_rng(0)))
    return Outcomes.of(trials, run_in(trials, mode or whole.mode, hear, model or Model.load()).results()).summary()


def refused(found):
    return 100 * (found["false_reject_rate"] + found["retry_rate"])


@pytest.mark.parametrize("folder", FOLDERS)
def test_owners_get_in_while_strangers_and_wrong_phrases_stay_out(command, dev, folder):
    eer, owners_refused, wrong_phrases = FOLDERS[folder]
    found = command("evaluate", dev / folder, "--json").json
    assert found["false_accept_rate"] <= 0.001
    assert wrong_phrases is None or 100 * found["wrong_phrase_accept_rate"] <= wrong_phrases
    assert 100 * found["eer"] <= eer and refused(found) <= owners_refused


@pytest.mark.parametrize(("folder", "kind", "seed", "most_refused"), SITES)
def test_strangers_gain_nothing_by_sharing_the_owners_place(dev, folder, kind, seed, most_refused):
    found = some_of(dev / folder, place(kind, seed))
    assert found["false_accept_rate"] <= 0.003 and refused(found) <= most_refused


def strong_echo(samples):
    return (samples + 0.8 * np.pad(samples, (96, 0))[: len(samples)]) / 2


@pytest.mark.parametrize(
    ("release", "folder", "kind"),
    [("0.1.0", "pin", "whine"), ("0.1.0", "free", "echo"), ("0.2.0", "free", "hum")],
)
def test_nor_do_they_against_profiles_of_earlier_releases(dev, release, folder, kind):
    hear = strong_echo if kind == "echo" else place(kind, 1)
    assert some_of(dev / folder, hear, Model(old_model(release)))["false_accept_rate"] <= 0.003


def test_free_mode_holds_against_strangers_who_say_the_enrolled_digits_at_length_by_telephone(dev):
    found = some_of(dev / "challenge", place("phone-call", 0), mode="free", cut=excerpts.long)
    assert found["false_accept_rate"] == 0 and refused(found) <= 25


def test_the_fixed_point_gmm_ranks_the_digit_speakers_about_as_well_as_a_float_one(command, dev):
    """A float GMM-UBM of the same size has an EER of 2.1% on `pin`, of whose trials these are a fifth."""
    assert command("evaluate", dev / "pin-near", "--backend", "gmm", "--json").json["eer"] <= 0.03
