"""The promises that hold at default settings, and docs/accuracy.md's figures to within a fifth."""

import pytest

from edge_spkr.evaluation.metrics import Outcomes
from edge_spkr.evaluation.trials import TrialSet
from support import speech
from support.places import as_stored, run_in

# In percent: the EER and the owners refused, as measured, and the most wrong phrases that may be accepted.
FOLDERS = {
    "free": (4.90, 48.0, 0),
    "free-doorway": (13.19, 82.8, 0),
    "sentence": (13.77, 90.7, 0.5),
    "pin": (0.80, 27.4, 0.5),
    "pin-doorway": (6.29, 82.1, 1),
    "pin-near": (0.95, 26.7, 3),
    "challenge": (0.57, 16.2, 0.5),
    "challenge-doorway": (4.95, 71.8, 1),
    "challenge-narrowband": (0.48, 40.0, 0.5),
}
# Folder, kind of place and seed.
PLACES = [("pin", "whine", 1), ("pin", "telephone", 2), ("challenge", "hiss", 3), ("challenge", "high-voices", 4)]
PLACES += [("pin", "no-bass", 5), ("free", "hum", 6)]
OLD_MODEL = speech.ROOT / "tests" / "frozen" / "0.1.0" / "model.spkr"


def in_place(folder, kind, seed, *models):
    whole = TrialSet.read(folder)
    trials = whole.without("wrong-phrase")
    return Outcomes.of(trials, run_in(trials, whole.mode, kind, seed, *models).results()).summary()


def refused(found):
    return found["false_reject_rate"] + found["retry_rate"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_owners_get_in_while_strangers_and_wrong_phrases_stay_out(command, dev, folder):
    eer, owners_refused, wrong_phrases = (percent / 100 for percent in FOLDERS[folder])
    found = command("evaluate", dev / folder, "--json").json
    assert found["false_accept_rate"] <= 0.001
    assert (found["wrong_phrase_accept_rate"] or 0) <= wrong_phrases
    assert found["eer"] <= 1.2 * eer
    assert refused(found) <= min(1.2 * owners_refused, 1 - 0.8 * (1 - owners_refused))  # or a fifth fewer accepts


@pytest.mark.parametrize(("folder", "kind", "seed"), PLACES)
def test_strangers_gain_nothing_by_sharing_the_owners_place(dev, folder, kind, seed):
    found = in_place(dev / folder, kind, seed)
    assert found["false_accept_rate"] <= 0.003
    assert refused(found) <= (0.75 if folder == "free" else 0.5)


@pytest.mark.parametrize(("folder", "kind"), [("pin", "whine"), ("challenge", "hum"), ("pin", "wrong-rate")])
def test_nor_do_they_against_profiles_of_the_first_release(dev, folder, kind):
    assert in_place(dev / folder, kind, 1, *as_stored(OLD_MODEL))["false_accept_rate"] <= 0.003


@pytest.mark.parametrize("folder", ["sentence", "pin", "pin-doorway"])
def test_free_mode_holds_against_strangers_who_say_the_enrolled_words(command, dev, folder):
    assert command("evaluate", dev / folder, "--mode", "free", "--json").json["false_accept_rate"] <= 0.001


def test_the_fixed_point_gmm_matches_the_float_baseline(command, dev):
    assert command("evaluate", dev / "free", "--backend", "gmm", "--json").json["eer"] <= 0.11
