"""The warning of a duplicate voice, on real speakers who enrol again with other words.

`-rP` shows the figures, and EDGE_SPKR_ALL_SPEAKERS=1 adds the slower sets."""

import os
from collections import defaultdict
from contextlib import suppress

import numpy as np
import pytest

from edge_spkr import EnrolmentRefused
from edge_spkr.audio.sources import Audio
from edge_spkr.likeness import likenesses, standing_out
from support.speech import RATE, as_pcm, enrol_synthetic, index, real, synthetic

PEOPLE, DRAWS = 20, 20


def by_speaker(corpus):
    found = defaultdict(list)
    for row in index("dev", corpus):
        found[row["speaker"]].append(row)
    return found


def digit_phrases():
    """Each is a name, its first enrolment's takes, and later enrolments' takes. No digit comes in two phrases."""
    rng = np.random.default_rng(0)
    for name, rows in by_speaker("arabic").items():
        clips = {digit: [real(row) for row in rows if row["text"] == digit] for digit in "0123456789"}
        first, *later = rng.permutation(list(clips))[:9].reshape(3, 3)

        def takes(phrase, numbers, clips=clips):
            return [np.concatenate([clips[digit][number] for digit in phrase]) for number in numbers]

        yield (
            name,
            takes(first, (0, 1, 2)),
            [takes(phrase, each) for phrase in later for each in ((3, 4, 5), (7, 8, 9))],
        )


def readers():
    """15 s of one chapter, and then as much as a passphrase's takes from another."""
    for name, rows in by_speaker("librispeech").items():
        if len(rows) > 1:
            yield name, np.split(real(rows[0])[: 15 * RATE], 3), [[real(rows[1])[: 6 * RATE]]]


def short_sentences():
    for number, (name, rows) in enumerate(by_speaker("cremad").items()):
        takes = defaultdict(list)
        for row in rows:
            if row["session"] in ("NEU", "HAP", "SAD"):
                takes[row["text"]].append(real(row))
        first, later = np.roll(sorted(takes), number)[:2]
        yield name, takes[first], [takes[later]]


SETS = [(digit_phrases, "phrase", 0.8)]
if os.environ.get("EDGE_SPKR_ALL_SPEAKERS"):
    # Sentences of little over a second, in acted moods, are too little for the network to know a voice by.
    SETS += [(readers, "free", 0.8), (short_sentences, "phrase", 0.2)]


@pytest.mark.parametrize(("speakers", "mode", "least_found"), SETS)
def test_duplicates_are_found_with_few_false_warnings(verifier, speakers, mode, least_found):
    again, rng, found, falsely = {}, np.random.default_rng(0), [], []
    for name, takes, later in speakers():
        with suppress(EnrolmentRefused):
            verifier.enroll(name, takes, mode=mode, sample_rate=RATE)
            again[name] = later
    for name, later in again.items():
        for takes in later:
            values = likenesses(verifier.scoring(), verifier.profiles(), Audio(as_pcm(np.concatenate(takes)), RATE))
            for _ in range(DRAWS):
                others = rng.permutation([each for each in values if each != name])[:PEOPLE]
                found.append(standing_out({each: values[each] for each in [name, *others[: PEOPLE - 1]]}) == name)
                falsely.append(standing_out({each: values[each] for each in others}) is not None)
    print(f"{len(again)} speakers: {np.mean(found):.0%} found, {np.mean(falsely):.1%} false warnings")
    # One pair of voices moves either figure by several points.
    assert np.mean(found) >= least_found and np.mean(falsely) <= 0.1


def test_one_person_is_enough_and_nobody_is_their_own_duplicate(verifier):
    owner, stranger = (Audio(as_pcm(synthetic(f"{who}-attempt")), RATE) for who in ("owner", "stranger"))
    assert verifier.sounds_like(owner) is None
    for mode in ("phrase", "challenge"):
        enrol_synthetic(verifier, "ann", mode)
    assert [verifier.sounds_like(owner), verifier.sounds_like(stranger)] == ["ann", None]
    assert verifier.sounds_like(owner, other_than="ann") is None
