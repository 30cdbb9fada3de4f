"""Verdicts on the inputs that trouble speaker verifiers in the field."""

import itertools
import tracemalloc

import numpy as np
import pytest
from scipy import signal

import edge_spkr
from edge_spkr import AudioError, EnrolmentRefused, ModelError, UsageError
from edge_spkr.attempt import Attempt, Scoring
from edge_spkr.core.attempt import Claim
from edge_spkr.core.model import Model, Profile, kernel_sets
from support import speech
from support.speech import MODEL, RATE, hiss, synthetic

TIME = np.arange(5 * RATE) / RATE
RNG = np.random.default_rng(0)
NOT_SPEECH = {
    "zeros": 0 * TIME,
    "hiss": hiss(5, 0.05),
    "hum": sum(0.1 / n * np.sin(2 * np.pi * 50 * n * TIME) for n in range(1, 12)) + hiss(5),
    "60 Hz hum": 0.2 * signal.sawtooth(2 * np.pi * 60 * TIME) + hiss(5),
    "tone": 0.3 * np.sin(2 * np.pi * 440 * TIME),
    "beeps": 0.3 * np.sin(2 * np.pi * 880 * TIME) * (TIME % 0.5 < 0.25) + hiss(5),
    "constant": 0 * TIME + 0.25,
    "clicks": 0.8 * (np.arange(len(TIME)) % 4000 == 0) + hiss(5),
    "knocks": 0.5 * np.sin(2 * np.pi * 180 * TIME) * np.exp(-60 * (TIME % 0.4)) + hiss(5),
    "rain": signal.lfilter([1], [1, -0.7], (RNG.random(len(TIME)) < 0.01) * RNG.normal(0, 0.1, len(TIME)))
    + hiss(5, 0.003),
}


def verify(verifier, samples, **options):
    return verifier.verify("owner", samples, sample_rate=RATE, **options)


@pytest.mark.parametrize("backend", ["default", "embedding", "vq", "gmm", "svm", "classic"])
def test_every_backend_puts_the_owner_above_a_stranger_whom_it_rejects(enrolled, cast, backend):
    owner, stranger = (verify(enrolled, samples, backend=backend) for samples in (cast.owner, cast.stranger))
    assert owner.score > stranger.score + 0.5
    assert stranger.verdict == "reject" and not stranger and stranger.name is None
    assert owner or backend != "default"
    assert owner.latency_ms > 0 and owner.speech_seconds > 1


@pytest.mark.parametrize("sound", NOT_SPEECH)
def test_what_is_not_speech_is_a_retry_and_cannot_enrol(enrolled, sound):
    result = verify(enrolled, NOT_SPEECH[sound])
    assert result.verdict == "retry" and result.reason in ("no_speech", "too_short", "too_noisy") and not result
    with pytest.raises(EnrolmentRefused):
        enrolled.enroll("noise", [NOT_SPEECH[sound]] * 3, sample_rate=RATE)
    assert [person.name for person in enrolled.people()] == ["owner"]


@pytest.mark.parametrize(("count", "padded"), [*itertools.product([0, 1, 399, 1280], [False, True])])
def test_a_scrap_of_speech_is_a_retry(enrolled, cast, count, padded):
    scrap = cast.owner[np.abs(cast.owner).argmax() - count // 2 :][:count]
    result = verify(enrolled, np.pad(scrap, (0, 3 * RATE - count)) if padded else scrap)
    assert result.verdict == "retry"
    assert result.reason == "too_short" or (padded and not count)


@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf])
def test_samples_that_are_not_numbers_are_an_error_that_sticks(enrolled, cast, poison):
    with pytest.raises(AudioError, match="NaN or infinity"):
        verify(enrolled, np.append(cast.owner, poison))
    attempt = enrolled.stream("owner", sample_rate=RATE)
    attempt.push(cast.owner)
    with pytest.raises(AudioError):
        attempt.push(np.array([poison]))
    with pytest.raises(AudioError):
        attempt.finish()


def test_lost_audio_is_a_retry(enrolled, cast):
    attempt = enrolled.stream("owner", sample_rate=RATE)
    attempt.push(cast.owner)
    attempt.audio_lost()
    assert (attempt.finish().verdict, attempt.finish().reason) == ("retry", "audio_lost")


def test_a_stranger_is_nobody_among_one_three_or_fifty(verifier):
    rows = [row for row in speech.index("train", "librispeech") if int(row["samples"]) > 12 * RATE]
    others = list({row["speaker"]: row for row in rows}.values())[:50]
    stranger, owner, thresholds = speech.reader(3)[1], speech.reader(0), []
    verifier.enroll("owner", owner[:3], sample_rate=RATE)
    for count, row in enumerate(others, 1):
        if count in (1, 3, 50):
            result = verifier.identify(stranger, sample_rate=RATE)
            assert result.name is None and result.verdict == "reject"
            assert verifier.identify(np.concatenate(owner[3:6]), sample_rate=RATE, far=0.01).name == "owner"
            thresholds.append(result.threshold)
        verifier.enroll(row["speaker"], speech.real(row), sample_rate=RATE)
    assert thresholds[0] < thresholds[1] < thresholds[2]


@pytest.mark.parametrize("level", [0, 1e-4])
def test_quiet_before_or_after_hardly_matters(enrolled, cast, level):
    for samples in (cast.owner, cast.stranger):
        plain, quiet = verify(enrolled, samples), hiss(10, level)
        for padded in (np.append(quiet, samples), np.append(samples, quiet)):
            result = verify(enrolled, padded)
            assert result.verdict == plain.verdict
            assert result.score == pytest.approx(plain.score, abs=1, rel=0.1)


@pytest.mark.parametrize("odd", [0, 1, 2])
def test_a_take_of_someone_else_is_refused_by_number(verifier, cast, odd):
    takes = cast.takes[:2]
    takes.insert(odd, cast.stranger)
    with pytest.raises(EnrolmentRefused, match=f"take {odd + 1}: .*another person") as refusal:
        verifier.enroll("owner", takes, sample_rate=RATE)
    assert refusal.value.take == odd
    assert not verifier.people()


def test_scores_do_not_depend_on_who_else_enrolled_or_when(tmp_path):
    takes = {"owner": speech.synthetic_cast().takes, "visitor": speech.visitor_takes()}
    scores = []
    for number, order in enumerate(itertools.permutations(takes)):
        with edge_spkr.Verifier(tmp_path / str(number)) as verifier:
            for name in order:
                verifier.enroll(name, takes[name], sample_rate=RATE)
            found = [verifier.identify(synthetic(f"{name}-attempt"), sample_rate=RATE) for name in takes]
            assert [result.name for result in found] == list(takes)
            scores.append([result.score for result in found])
            verifier.remove("visitor")
            assert verifier.identify(synthetic("visitor-attempt"), sample_rate=RATE).name is None
    assert scores[0] == scores[1]


def test_a_profile_refuses_another_model_of_the_same_shape(enrolled):
    weights = bytearray(MODEL.sections["POOL"])
    weights[-1] ^= 1
    with pytest.raises(ModelError, match="another model"):
        Profile(MODEL.with_sections({"POOL": bytes(weights)}), enrolled.profile("owner").data, "owner")


def test_scores_depend_on_neither_blocks_nor_history_nor_kernels(enrolled, cast):
    def score(samples, size, kernels):
        model = Model(MODEL.data)
        model.use_kernels(kernels)
        attempt = Attempt(Scoring(model), [Claim(Profile(model, enrolled.profile("owner").data, "owner"))], RATE)
        for start in range(0, len(samples), size):
            attempt.push(samples[start : start + size])
        return attempt.finish().score

    expected = verify(enrolled, cast.owner).score
    verify(enrolled, cast.stranger)
    assert verify(enrolled, cast.owner).score == expected
    assert {score(cast.owner, size, kernel_sets()[0]) for size in (1, 160, 4096, 10**6)} == {expected}
    assert {score(cast.owner, 320, kernels) for kernels in kernel_sets()} == {expected}


def test_an_hour_streams_in_constant_memory_and_is_refused_as_an_array(enrolled, cast):
    attempt = enrolled.stream("owner", sample_rate=RATE)
    tracemalloc.start()
    for _ in range(3600 * RATE // len(cast.stranger)):
        attempt.push(cast.stranger)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6 and attempt.enough and not attempt.finish()
    with pytest.raises(AudioError, match="limit of 5 minutes"):
        verify(enrolled, np.zeros(3600 * RATE, np.int16))


def test_a_stream_says_when_it_has_heard_enough(enrolled, cast):
    attempt, samples = enrolled.stream("owner", sample_rate=RATE), np.tile(cast.owner, 5)
    heard = next(start for start in range(0, len(samples), 320) if attempt.push(samples[start : start + 320]))
    assert heard < 12 * RATE and attempt.finish()


def test_a_rarer_false_accept_needs_a_higher_score_and_data_to_support_it(enrolled, cast):
    loose, usual, strict = (verify(enrolled, cast.owner, far=far).threshold for far in (0.01, 0.001, 0.0002))
    assert loose < usual < strict and usual == verify(enrolled, cast.owner).threshold
    for far in (1e-9, 0, -1, 0.5, float("nan")):
        with pytest.raises(UsageError, match="false-accept rate"):
            verify(enrolled, cast.owner, far=far)


def test_added_takes_must_be_the_same_voice(verifier, cast):
    verifier.enroll("owner", cast.takes[:2], sample_rate=RATE)
    before = verify(verifier, cast.takes[2]).score
    with pytest.raises(EnrolmentRefused, match="another person"):
        verifier.enroll("owner", cast.stranger, add=True, sample_rate=RATE)
    assert verify(verifier, cast.takes[2]).score == before
    verifier.enroll("owner", cast.takes[2], add=True, sample_rate=RATE)
    assert verify(verifier, cast.takes[2]).score > before
    assert not verify(verifier, cast.stranger)
