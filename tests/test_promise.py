"""The shipped cohort, weights and thresholds keep their promise on committed embeddings of real speakers, at sites that
no fit has met. There is no audio in the file, so this runs in any clone. The words are taken to pass."""

from collections import defaultdict

import numpy as np
import pytest

from edge_spkr.core.calibration_table import RESULT, judged_as_visits, read_table
from edge_spkr.core.header import EVIDENCE_NAMES, MATCHERS, MODES, REASONS, VERDICTS
from support.speech import MODEL, ROOT


@pytest.fixture(scope="module")
def sets():
    saved, found = dict(np.load(ROOT / "tests" / "golden" / "voices.npz")), defaultdict(dict)
    assert saved.pop("identity") == MODEL.identity, "the network has changed: run tests/golden/make_voices.py"
    for key, value in saved.items():
        found[key.split("/")[0]][key.split("/")[1]] = value
    return found


def crowding(vectors):
    length, _, nearest = np.frombuffer(MODEL.sections["coho"], "<i4", 3)
    cohort = np.frombuffer(MODEL.sections["coho"][12:], np.int8).reshape(-1, length) / 256
    return np.sort(vectors @ cohort.T)[:, -nearest:].mean(1)


def opened(name, each, visits):
    """[visit, try]"""
    enrolled, heard = each["enrolled"] / 256, each["heard"] / 256
    terms = {
        "one": 1,
        "cosine": (enrolled @ heard.T)[each["profile"], each["voice"]],
        "crowding": crowding(heard)[each["voice"]],
        "enrolled_crowding": crowding(enrolled)[each["profile"]],
        "length": np.log2((each["speech_ms"] / 2500).clip(1, 4)),
        "repetition": each["repetition_q12"] / 4096,
    }
    results = np.zeros(len(each["voice"]), RESULT)
    for term, values in terms.items():
        results["evidence_q12"][:, EVIDENCE_NAMES.index(term)] = np.multiply(values, 4096)
    results["quality"]["speech_ms"], results["hindrance"] = each["speech_ms"], REASONS.index("match")
    results["objection"] = np.where(each["is_judged"], REASONS.index("match"), REASONS.index("no_speech"))
    rule = read_table(MODEL)["rules"][MODES.index(name.split()[0]), 0]
    assert {EVIDENCE_NAMES[n] for n in np.flatnonzero(rule["voice_weights_q12"])} == {*terms, "learned"}
    rule["matchers"], voices = MATCHERS["network"], each["voice"][visits]
    agreements = (heard @ heard.T)[voices[:, [0, 0, 1]], voices[:, [1, 2, 2]]]
    return judged_as_visits(results[visits], agreements, rule)["verdict"] == VERDICTS.index("accept")


def visits_of(each, owners):
    return each["visits"][each["is_owner"][each["visits"][:, 0]] == owners]


def test_a_strangers_visit_opens_once_in_a_thousand_and_at_most_three_times_in_any_place(sets):
    found = [opened(name, each, visits_of(each, False)).any(1) for name, each in sets.items()]
    assert sum(map(len, found)) > 10_000
    assert np.concatenate(found).mean() <= 0.001 and max(each.mean() for each in found) <= 0.003


def test_most_owners_visits_open_there(sets):
    found = [opened(name, each, visits_of(each, True)).any(1).mean() for name, each in sets.items()]
    assert np.mean(found) >= 0.75 and min(found) >= 0.4


def test_an_owners_abandoned_try_is_worth_no_more_to_a_stranger_than_a_try_of_their_own(sets):
    alone, after_the_owner = 0, 0
    for name, each in sets.items():
        own = {each["profile"][n]: n for n in np.flatnonzero(each["is_owner"] & each["is_judged"])}
        visits = np.array([visit for visit in visits_of(each, False) if each["profile"][visit[0]] in own])
        alone += opened(name, each, visits).any(1).sum()
        visits[:, 0] = [own[profile] for profile in each["profile"][visits[:, 0]]]
        after_the_owner += opened(name, each, visits)[:, 1:].any(1).sum()
    assert after_the_owner <= alone
