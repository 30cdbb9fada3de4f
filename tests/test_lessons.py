"""What a profile makes of a visit's voice. The voices here are made up, as vectors."""

import numpy as np
import pytest

import edge_spkr
from edge_spkr import ModelError
from edge_spkr.core import container
from edge_spkr.core.model import Profile
from support.speech import MODEL, RATE, enrol_synthetic, synthetic, visitor_takes


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    with edge_spkr.Verifier(tmp_path_factory.mktemp("store")) as verifier:
        enrol_synthetic(verifier, "owner", "free")
        verifier.enroll("visitor", visitor_takes(), sample_rate=RATE)
        yield verifier


def unit(vector):
    return vector / np.linalg.norm(vector)


def voice_of(profile):
    return np.frombuffer(container.unpack(memoryview(profile.data))["EMBD"], "<i2") / 2**14


def lesson(voice, identity=MODEL.identity):
    embedding = np.pad(np.round(unit(voice) * 2**14), (0, 192 - len(voice))).astype("<i2")
    return bytes.fromhex(identity)[::-1] + (3000).to_bytes(4, "little") + embedding.tobytes()


def near(voice, distance, seed):
    return unit(voice + distance * unit(np.random.default_rng(seed).standard_normal(len(voice))))


def after(profile, voices, **options):
    for voice in voices:
        profile = profile.taught(lesson(voice), **options) or profile
    return profile


def test_a_profile_follows_its_owner_and_forgets_it_all_again(people):
    enrolled = people.profile("owner")
    today = near(voice_of(enrolled), 0.7, 0)
    learned = after(enrolled, [near(today, 0.5, seed) for seed in range(1, 20)])
    assert voice_of(learned) @ today > voice_of(enrolled) @ today + 0.1
    assert learned.has_learned and len(learned.data) < len(enrolled.data) + 1200
    assert not learned.untaught().has_learned and (voice_of(learned.untaught()) == voice_of(enrolled)).all()


@pytest.mark.parametrize("visits_before", [0, 2, 9])
def test_a_stranger_who_gets_in_once_teaches_nothing(people, visits_before):
    enrolled = people.profile("owner")
    profile = after(enrolled, [near(voice_of(enrolled), 0.5, seed) for seed in range(visits_before)])
    stranger = near(voice_of(enrolled), 0.9, 99)
    fooled = after(profile, [stranger] * 3)
    assert fooled.data != profile.data and (voice_of(fooled) == voice_of(profile)).all()


def test_a_visit_that_is_vouched_for_counts_at_once_unless_it_is_plainly_someone_else(people):
    enrolled = people.profile("owner")
    hoarse = near(voice_of(enrolled), 1.2, 0)
    assert voice_of(after(enrolled, [hoarse], vouched=True)) @ hoarse > voice_of(enrolled) @ hoarse + 0.1
    assert enrolled.taught(lesson(near(voice_of(enrolled), 30, 0)), vouched=True) is None


def test_lessons_cannot_lead_a_profile_away_step_by_step(people):
    enrolled = people.profile("owner")
    start, goal = voice_of(enrolled), near(voice_of(enrolled), 50, 0)
    led = after(
        enrolled, [near(start + step / 20 * (goal - start), 0.1, n) for n, step in enumerate([*range(21)] + [20] * 9)]
    )
    assert voice_of(led) @ start > 0.7 and voice_of(led) @ goal < 0.75


def test_a_housemate_never_joins_anothers_profile(people):
    owner, visitor = people.profile("owner"), people.profile("visitor")
    between = lesson(voice_of(owner) + 1.1 * voice_of(visitor))
    assert owner.taught(between) and owner.taught(between, [visitor], vouched=True) is None
    assert owner.taught(lesson(near(voice_of(owner), 0.5, 0)), [visitor])


def test_what_was_learned_costs_a_little_score_and_is_no_part_of_an_addition(people, verifier):
    enrolled = people.profile("owner")
    learned = after(enrolled, [near(voice_of(enrolled), 0.03, seed) for seed in range(6)])
    scores, added = [], []
    for name, profile in (("enrolled", enrolled), ("learned", learned)):
        verifier.import_profile(name, profile.data)
        scores.append(verifier.verify(name, synthetic("owner-attempt"), sample_rate=RATE).score)
        verifier.enroll(name, synthetic("owner-attempt"), sample_rate=RATE, add=True)
        added.append(voice_of(verifier.profile(name)))
    assert 0.1 < scores[0] - scores[1] < 1 and (added[0] == added[1]).all()


def test_damaged_lessons_are_errors(people):
    profile = people.profile("owner")
    good = lesson(voice_of(profile))
    for bad in (good[:-1], good[:12] + bytes(384), lesson(voice_of(profile), "00" * 8)):
        with pytest.raises(ModelError):
            profile.taught(bad)
    sections = container.unpack(memoryview(profile.taught(good).data))
    with pytest.raises(ModelError, match="damaged"):
        Profile(profile.model, container.pack({**sections, "LRND": sections["LRND"][:-4]}, b"ESPP"), "owner")
