"""The promises that hold on every dev folder at default settings. docs/accuracy.md has the figures themselves."""

import subprocess
import sys

import pytest

from support import speech

# Wrong phrases accepted, at most.
FOLDERS = {"free": 0, "free-doorway": 0, "pin-doorway": 0.01, "challenge-doorway": 0.01}
FOLDERS |= dict.fromkeys(["sentence", "pin", "challenge", "challenge-narrowband"], 0.005)


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    speech.index("dev", "librispeech")
    folder = tmp_path_factory.mktemp("speech")
    subprocess.run([sys.executable, speech.CORPUS / "unpack.py", folder, "dev"], check=True)
    return folder / "dev"


@pytest.mark.parametrize("folder", FOLDERS)
def test_strangers_and_wrong_phrases_stay_out(command, dev, folder):
    found = command("evaluate", dev / folder, "--json").json
    assert found["false_accept_rate"] <= 0.001
    assert (found["wrong_phrase_accept_rate"] or 0) <= FOLDERS[folder]
    assert found["false_reject_rate"] + found["retry_rate"] < 0.95


@pytest.mark.parametrize("folder", ["sentence", "pin", "pin-doorway"])
def test_free_mode_holds_against_strangers_who_say_the_enrolled_words(command, dev, folder):
    assert command("evaluate", dev / folder, "--mode", "free", "--json").json["false_accept_rate"] <= 0.001


def test_the_fixed_point_gmm_matches_the_float_baseline(command, dev):
    assert command("evaluate", dev / "free", "--backend", "gmm", "--json").json["eer"] <= 0.11
