"""Enrolments that would be useless are refused, and guided ones ask again for no more than they must."""

import itertools
import pickle
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest

from edge_spkr import EnrolmentRefused
from edge_spkr.live.guide import gather_takes
from edge_spkr.live.utterances import Listener
from edge_spkr.lock.config import LockConfig
from edge_spkr_tools.bench.doorway import Doorway
from support import speech
from support.speech import MODEL, RATE, hiss, synthetic
from support.visitors import LEVEL, Porch, digit_speakers, enrol_guided, say


def refusal(verifier, takes, mode="free"):
    with pytest.raises(EnrolmentRefused) as refused:
        verifier.enroll("owner", takes, mode=mode, sample_rate=RATE)
    assert not verifier.people()
    return pickle.loads(pickle.dumps(refused.value))


@pytest.fixture
def doorway(verifier):
    return Doorway(verifier, LockConfig())


def television(number=5):
    name = speech.speakers("dev", "librispeech")[number]
    talk = np.concatenate([speech.real(row) for row in speech.index("dev", "librispeech") if row["speaker"] == name])
    return talk / talk.std() * LEVEL


def test_too_little_speech_is_told_how_much_more_is_needed(verifier, cast):
    assert " s more" in str(refusal(verifier, cast.takes[0][: 4 * RATE]))


def test_two_people_in_one_file(verifier):
    mixed = np.concatenate([*speech.reader(0)[:2], *speech.reader(3)[:2]])
    assert refusal(verifier, mixed).reason == "voices_differ"


@pytest.mark.parametrize(("mode", "clip"), [("free", "owner-take-1"), ("phrase", "owner-phrase-1")])
def test_one_file_given_three_times(verifier, mode, clip):
    refused = refusal(verifier, [synthetic(clip)[: 5 * RATE]] * 3, mode)
    assert (refused.reason, refused.take) == ("repeated_take", 1)


def test_a_loop_of_one_short_recording_is_refused(verifier):
    assert refusal(verifier, np.tile(speech.reader(0)[1][: 3 * RATE // 2 + 70], 10)).reason == "repeated_take"


@pytest.mark.parametrize("mode", ["free", "phrase"])
def test_a_device_that_speaks_in_every_take_is_never_stored(verifier, mode):
    device = television()[3 * RATE : 9 * RATE // 2]
    own = speech.reader(0)[:3] if mode == "free" else [say(digit_speakers()[2], "150", take) for take in range(3)]
    takes = [
        np.concatenate([np.zeros(3000 + 1111 * n), device, np.zeros(RATE // 3), take * LEVEL / take.std()])
        for n, take in enumerate(own)
    ]
    noisy = [take + hiss(len(take) / RATE, LEVEL / 20, n) for n, take in enumerate(takes)]
    assert refusal(verifier, noisy, mode).reason == "repeated_take"


def test_bad_takes_among_enough_good_ones_are_left_out_and_named(verifier):
    owner, stranger = speech.reader(0), speech.reader(3)
    progress = verifier.enroll("mixed", [owner[0], hiss(3), stranger[0], *owner[1:3]], sample_rate=RATE)
    assert [(each.take, each.reason) for each in progress.left_out] == [(1, "no_speech"), (2, "voices_differ")]
    assert not verifier.enroll("clean", owner[:3], sample_rate=RATE).left_out
    for backend in ("default", "classic"):
        mixed, clean = (
            verifier.verify(name, stranger[0], sample_rate=RATE, backend=backend) for name in ("mixed", "clean")
        )
        assert mixed.score == pytest.approx(clean.score, abs=0.7)


def test_the_takes_of_one_odd_digit_are_not_taken_for_another_voice(verifier):
    texts = list("0123456789" * 3)
    for speaker in digit_speakers():
        takes = [say(speaker, digit, number // 10) for number, digit in enumerate(texts)]
        verifier.enroll(speaker, takes, mode="challenge", texts=texts, sample_rate=RATE)
    assert len(verifier.people()) == len(digit_speakers())


def test_two_takes_cannot_outvote_a_third(verifier):
    refused = refusal(verifier, [*speech.reader(0)[:2], speech.reader(3)[0]])
    assert (refused.reason, refused.take) == ("voices_differ", 2)


def test_a_housemate_who_speaks_once_costs_a_guided_enrolment_one_take(verifier):
    owner, enrolment = speech.reader(0), verifier.enrolment("owner")
    takes = iter([owner[0], owner[1], speech.reader(3)[0], *owner[2:]])
    while enrolment.progress.percent < 100:
        enrolment.add(next(takes), sample_rate=RATE)
    assert [(each.take, each.reason) for each in enrolment.progress.left_out] == [(2, "voices_differ")]
    assert enrolment.finish() and not verifier.verify("owner", speech.reader(3)[0], sample_rate=RATE)


def test_a_stranger_who_says_one_take_of_a_phrase_gains_nothing(verifier):
    for number, (owner, stranger) in enumerate(itertools.permutations(digit_speakers()[:8], 2)):
        with suppress(EnrolmentRefused):
            takes = [say(owner, "150", 0), say(owner, "150", 1), say(stranger, "150", 2)]
            verifier.enroll(str(number), takes, mode="phrase", sample_rate=RATE)
            assert not verifier.verify(str(number), say(stranger, "150", 4), sample_rate=RATE)
    assert len(verifier.people()) <= 10


@pytest.mark.parametrize("number", [0, 2, 4])
def test_added_files_that_each_hold_the_owner_and_then_a_stranger_are_refused(verifier, number):
    owner = speech.reader(number)
    verifier.enroll("owner", owner[:2], sample_rate=RATE)
    for stranger in (speech.reader(other) for other in range(12) if other != number):
        takes = [np.append(owner[2 + n], stranger[n][: 3 * RATE] * owner[0].std() / stranger[0].std()) for n in (0, 1)]
        with pytest.raises(EnrolmentRefused, match="another person"):
            verifier.enroll("owner", takes, add=True, sample_rate=RATE)


def test_three_different_strings_of_digits_are_seldom_a_phrase(verifier):
    for speaker in digit_speakers():
        with suppress(EnrolmentRefused):
            takes = [say(speaker, digits, take) for take, digits in enumerate(("150", "827", "493"))]
            verifier.enroll(speaker, takes, mode="phrase", sample_rate=RATE)
    assert len(verifier.people()) <= 2


def test_a_phrase_take_of_other_words_or_by_another_person_is_named(verifier):
    owner, other = digit_speakers()[2:4]
    for odd, reason in ((say(owner, "281", 2), "words_differ"), (say(other, "150", 2), "voices_differ")):
        refused = refusal(verifier, [say(owner, "150", 0), say(owner, "150", 1), odd], "phrase")
        assert (refused.reason, refused.take) == (reason, 2)


def test_a_one_word_phrase_or_loud_noise_is_named_at_the_first_take(verifier):
    said = say(digit_speakers()[2], "150", 0)
    for take, reason in ((say(digit_speakers()[2], "1", 0), "too_short"), (np.pad(said, RATE), "too_noisy")):
        noise = hiss(len(take) / RATE, said.std() * (reason == "too_noisy"))
        progress = verifier.enrolment("owner", mode="phrase").add(take + noise, sample_rate=RATE)
        assert (progress.kept, progress.reason) == (False, reason)


@pytest.mark.parametrize("is_noisy", [False, True])
def test_guided_digits_finish_for_every_speaker(verifier, doorway, is_noisy):
    porch, rng = Porch(is_noisy), np.random.default_rng(0)
    for speaker in digit_speakers():
        doorway.surround(porch.noise(rng, 25))
        assert enrol_guided(doorway, verifier.enrolment(speaker, mode="challenge"), porch) <= 42
    assert len(verifier.people()) == len(digit_speakers())


@pytest.mark.parametrize("slipped", [3, 14, 27])
def test_one_wrong_digit_is_asked_for_again(verifier, doorway, slipped):
    speaker = digit_speakers()[2]

    def slip(number, digit):
        return str((int(digit) + 5) % 10) if number == slipped else digit

    plain = enrol_guided(doorway, verifier.enrolment(speaker, mode="challenge"), Porch(False))
    again = verifier.enrolment(speaker, mode="challenge", overwrite=True)
    assert plain < enrol_guided(doorway, again, Porch(False), slip=slip) <= plain + 2


def test_a_phrase_with_pauses_between_its_words_is_one_take(verifier, doorway):
    asked, enrolment = [], verifier.enrolment("owner", mode="phrase")

    def ask(progress):
        asked.append(progress.count)
        doorway.play(np.pad(say(digit_speakers()[2], "150", len(asked), 0.5), (RATE // 2, 0)))

    gather_takes(enrolment, Listener(doorway, MODEL), ask)
    assert asked == [f"Take {n} of 3" for n in (1, 2, 3)] and enrolment.finish()


@pytest.mark.parametrize("programme", [3, 5, 7])
@pytest.mark.parametrize("mode", ["phrase", "challenge"])
def test_a_television_alone_enrols_nobody_and_is_named(verifier, doorway, mode, programme):
    doorway.surround(television(programme))
    enrolment = verifier.enrolment("owner", mode=mode)
    with pytest.raises(EnrolmentRefused) as refused:
        gather_takes(enrolment, Listener(doorway, MODEL), lambda progress: None)
        enrolment.finish()
    # The last two if it pauses like a person.
    assert refused.value.reason in ("other_talk", "too_noisy", "words_differ", "voices_differ")


@pytest.mark.parametrize(("mode", "phrase"), [("phrase", "150"), ("challenge", "")])
def test_the_near_voice_enrols_over_a_television(verifier, doorway, mode, phrase):
    doorway.surround(television() / 10)
    speaker, prompt = digit_speakers()[8], None if phrase else "40917"  # who speaks steadily
    enrol_guided(doorway, verifier.enrolment(speaker, mode=mode), Porch(False), phrase)
    assert verifier.verify(speaker, say(speaker, phrase or prompt, 6), sample_rate=RATE, prompt=prompt)
    assert not verifier.verify(speaker, television()[: 4 * RATE], sample_rate=RATE, prompt=prompt)


@pytest.mark.parametrize("number", [5, 6, 8])
def test_a_soft_digit_in_a_silent_room_is_not_called_a_television(verifier, doorway, number):
    doorway.surround(np.zeros(RATE))
    said, reasons = Counter(), set()

    def ask(progress):
        reasons.add(progress.reason)
        doorway.discard()
        take = speech.real_digits(number, progress.digit, said[progress.digit] % 5)
        doorway.play(np.pad(take, (RATE // 3 + 7 * said.total(), 0)))
        said[progress.digit] += 1

    gather_takes(verifier.enrolment("owner", mode="challenge"), Listener(doorway, MODEL), ask)
    assert "other_talk" not in reasons


def test_a_recorded_take_that_other_talk_spoiled_costs_only_that_take(verifier):
    speaker = digit_speakers()[8]
    takes = [say(speaker, "1508", take) for take in range(3)]
    cut = len(takes[2]) * 3 // 4
    takes[2] = np.append(takes[2][:cut] / 30, takes[2][cut:])  # the last word is taken for a nearer voice
    verifier.enroll("owner", takes, mode="phrase", sample_rate=RATE)
    assert verifier.verify("owner", say(speaker, "1508", 4), sample_rate=RATE)
    assert not verifier.verify("owner", say(speaker, "8", 4), sample_rate=RATE)


def test_three_different_sentences_are_hardly_ever_a_phrase(verifier):
    for number in range(20):
        with suppress(EnrolmentRefused):
            takes = [take[: 3 * RATE] for take in speech.reader(number)[:3]]
            verifier.enroll(str(number), takes, mode="phrase", sample_rate=RATE)
    assert len(verifier.people()) <= 1
