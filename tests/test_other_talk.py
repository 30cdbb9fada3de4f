"""The speaker is found among other voices, and a stranger gains nothing by them."""

import numpy as np
import pytest
from scipy import linalg, signal

import edge_spkr
from edge_spkr import EnrolmentRefused
from support import speech
from support.places import place
from support.speech import RATE, hiss, real_digits

PROMPT, PHRASE = "40917", "1508"
MODES = ["free", "phrase", "challenge"]


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    with edge_spkr.Verifier(tmp_path_factory.mktemp("store")) as verifier:
        verifier.enroll("free", speech.real_cast().takes, sample_rate=RATE)
        verifier.enroll("phrase", [real_digits(0, PHRASE, take) for take in range(3)], mode="phrase", sample_rate=RATE)
        speech.enrol_real_digits(verifier, "challenge")
        yield verifier


def said(mode, is_owner=True, take=5):
    if mode == "free":
        return speech.real_cast().owner if is_owner else speech.real_cast().stranger
    return real_digits(0 if is_owner else 1, PHRASE if mode == "phrase" else PROMPT, take)


def verify(people, mode, samples):
    return people.verify(mode, samples, sample_rate=RATE, prompt=PROMPT if mode == "challenge" else None)


def in_turn(*voices, gap_seconds=0.3):
    joined = np.concatenate([np.pad(voice * 0.03 / voice.std(), (round(gap_seconds * RATE), 0)) for voice in voices])
    return np.pad(joined, (0, RATE // 3)) + hiss(len(joined) / RATE + 1)[: len(joined) + RATE // 3]


def reply(number):
    return speech.reader(number)[1][RATE : 3 * RATE]


@pytest.mark.parametrize("mode", MODES)
def test_talk_before_or_after_the_owner_is_left_out(people, mode):
    results = [
        verify(people, mode, in_turn(*[reply(number), said(mode)][::order]))
        for number in (5, 7, 9)
        for order in (1, -1)
    ]
    assert sum(map(bool, results)) >= 4
    assert all(result or result.reason == "other_talk" for result in results)


@pytest.mark.parametrize("mode", MODES)
def test_a_stranger_among_other_talk_is_refused(people, mode):
    results = [verify(people, mode, in_turn(reply(number), said(mode, is_owner=False))) for number in (5, 7, 9)]
    assert not any(results) and "other_talk" in {result.reason for result in results}


def test_a_refusal_over_a_television_names_it(people):
    stranger = np.pad(said("free", is_owner=False), 2 * RATE)
    television = np.resize(np.concatenate(speech.reader(5)), len(stranger))
    assert verify(people, "free", stranger + television * stranger.std() / television.std() / 5).reason == "other_talk"


def test_the_parts_of_an_utterance_share_its_false_accept_rate(people):
    alone, among = (verify(people, "free", in_turn(*voices)) for voices in ([said("free")], [reply(5), said("free")]))
    assert among.threshold > alone.threshold


@pytest.mark.parametrize("gap_seconds", [0, 0.3])
@pytest.mark.parametrize("mode", ["phrase", "challenge"])
def test_the_owners_voice_cannot_be_lent_to_a_strangers_words(people, mode, gap_seconds):
    recording = real_digits(0, "2363236232", 6)[::-1]  # backwards, it is the voice with none of the words
    for stranger in range(1, 7):
        words = real_digits(stranger, PHRASE if mode == "phrase" else PROMPT, 5)
        for voices in ([recording, words], [words, recording]):
            assert not verify(people, mode, in_turn(*voices, gap_seconds=gap_seconds))


@pytest.mark.parametrize("kind", ["", "hum", "music", "television"])
def test_a_right_answer_is_judged_within_a_second_of_its_last_word(people, kind):
    hear, waits = place(kind, 3), []
    for take in range(3, 9):
        answer = said("challenge", take=take)
        last_word_ends = np.flatnonzero(np.abs(answer) > np.abs(answer).max() / 20)[-1]
        heard = hear(np.pad(answer, (0, 4 * RATE)) + hiss(len(answer) / RATE + 4))
        margin = (len(heard) - len(answer) - 4 * RATE) // 2
        attempt = people.stream("challenge", sample_rate=RATE, prompt=PROMPT)
        for start in range(0, len(heard), 320):
            attempt.push(heard[start : start + 320])
            if attempt.is_over:
                break
        result = attempt.finish()
        waits += [(start - margin - last_word_ends) / RATE] * (result.word_score >= result.word_threshold)
    assert len(waits) >= 3 and max(waits) < 1


def whispered(samples):
    """Noise through the filter that each 25 ms of the speech has."""
    out, window, rng = np.zeros(len(samples)), np.hanning(400), np.random.default_rng(0)
    bright = signal.lfilter([1, -0.95], 1, samples)
    for start in range(0, len(samples) - 400, 160):
        frame = bright[start : start + 400] * window
        lags = np.correlate(frame, frame, "full")[399:418] * np.exp(-0.0002 * np.arange(19) ** 2)
        lags[0] += 1e-12
        predictor = linalg.solve_toeplitz(lags[:-1], lags[1:])
        breath = signal.lfilter([1], np.append(1, -predictor), rng.standard_normal(400))
        out[start : start + 400] += breath * window * np.sqrt(lags[0] - predictor @ lags[1:])
    return in_turn(out)


@pytest.mark.parametrize("mode", MODES)
def test_a_whisper_is_told_to_speak_up(people, mode):
    result = verify(people, mode, whispered(said(mode)))
    assert result.verdict == "retry" and "Speak up" in result.advice


def swapped(samples):
    return samples[: len(samples) // 2 * 2].reshape(-1, 2)[:, ::-1].ravel()


@pytest.mark.parametrize("start", [0, 1])
def test_samples_swapped_in_pairs_are_refused_and_named(people, verifier, start):
    assert verify(people, "free", swapped(said("free"))[start:]).reason == "swapped_samples"
    with pytest.raises(EnrolmentRefused, match="driver"):
        verifier.enroll("owner", [swapped(take) for take in speech.real_cast().takes], sample_rate=RATE)
