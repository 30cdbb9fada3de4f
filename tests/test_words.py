"""Phrase and challenge modes."""

import contextlib
import itertools

import numpy as np
import pytest

import edge_spkr
from edge_spkr import EnrolmentRefused, Prompt, UsageError
from edge_spkr.attempt import Attempt, Scoring
from edge_spkr.core.attempt import Claim
from edge_spkr.core.calibration_table import read_table
from edge_spkr.enrolment import Enrolment
from edge_spkr_tools.calibration.enrolment_checks import accept_any_agreement
from support import speech
from support.speech import MODEL, RATE, enrol_synthetic, hiss, real_digits, synthetic, synthetic_digits

BACKENDS = ["default", "dtw", "hmm"]


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    with edge_spkr.Verifier(tmp_path_factory.mktemp("store")) as verifier:
        for mode in ("phrase", "challenge"):
            enrol_synthetic(verifier, mode, mode)
        yield verifier


@pytest.fixture(scope="module")
def real_person(tmp_path_factory):
    with edge_spkr.Verifier(tmp_path_factory.mktemp("store")) as verifier:
        speech.enrol_real_digits(verifier, "owner")
        yield verifier


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_phrase_must_match_in_voice_and_words(people, backend):
    owner, other_words, other_voice = (
        people.verify("phrase", synthetic(clip), sample_rate=RATE, backend=backend)
        for clip in ("owner-phrase-4", "owner-attempt", "stranger-phrase")
    )
    assert owner and owner.word_score > owner.word_threshold
    assert (other_words.verdict, other_words.reason) == ("reject", "other_words")
    assert other_voice.verdict == "reject" and other_voice.score < other_voice.threshold


def test_half_a_phrase_is_not_enough(people):
    phrase = synthetic("owner-phrase-4")
    for half in np.array_split(phrase, 2):
        assert not people.verify("phrase", half, sample_rate=RATE)


def test_a_phrase_enrolment_needs_three_long_takes_of_the_same_words(verifier):
    phrases = [synthetic(f"owner-phrase-{n}") for n in (1, 2, 3)]
    for takes, reason, odd in (
        (phrases[:2], "too_few_takes", None),
        ([synthetic("owner-digit-2")] * 3, "too_short", 0),
        ([phrases[0], synthetic("owner-attempt"), phrases[2]], "words_differ", 1),
    ):
        with pytest.raises(EnrolmentRefused) as refusal:
            verifier.enroll("owner", takes, mode="phrase", sample_rate=RATE)
        assert (refusal.value.reason, refusal.value.take) == (reason, odd)
    assert not verifier.people()


def test_the_demo_owner_can_answer_any_prompt(people):
    rng = np.random.default_rng(0)
    for digits in ("".join(rng.permutation(list("0123456789"))[:5]) for _ in range(200)):
        assert people.verify("challenge", synthetic_digits(digits), sample_rate=RATE, prompt=digits), digits


@pytest.mark.parametrize("backend", BACKENDS)
def test_only_the_very_prompt_passes(real_person, backend):
    def attempt(said, speaker=0):
        answer = speech.real_digits(speaker, said, 7)
        return real_person.verify("owner", answer, sample_rate=RATE, prompt="40917", backend=backend)

    assert attempt("40917")
    assert not attempt("40917", speaker=1)
    for said in (
        "50917",
        "40217",
        "40913",
        "04917",
        "40971",
        "4091",
        "0917",
        "4209517",
        "86532",
        "409173",
        "340917",
        "409177",
    ):
        assert not attempt(said), said


def test_a_recording_of_every_digit_answers_no_prompt(real_person):
    for rounds, prompt in itertools.product([1, 3], itertools.combinations("0123456789", 5)):
        recording = speech.real_digits(0, "0123456789" * rounds, 7)
        if rounds == 1 or prompt[0] == "5":
            assert not real_person.verify("owner", recording, sample_rate=RATE, prompt="".join(prompt))


def test_talk_that_has_no_digits_in_it_answers_no_prompt(real_person):
    rng = np.random.default_rng(0)
    for number in range(20):
        talk = speech.reader(number)[1][: int(rng.uniform(2, 5) * RATE)]
        result = real_person.verify(
            "owner", talk, sample_rate=RATE, prompt="".join(rng.permutation(list("0123456789"))[:5])
        )
        assert result.word_score < result.word_threshold


def test_nobody_elses_words_cut_an_answer_short(verifier):
    for number in range(4):
        speech.enrol_real_digits(verifier, str(number), number)
    for number, prompt in itertools.product(range(4), ("40917", "28356")):
        answer, attempt = real_digits(number, prompt, 5), verifier.stream(sample_rate=RATE, prompt=prompt)
        attempt.push(answer[: len(real_digits(number, prompt[:4], 5))])
        assert not attempt.is_over


def trimmed(samples):
    loud = np.flatnonzero(np.abs(samples) > 0.05 * np.abs(samples).max())
    return samples[loud[0] : loud[-1]]


def at_tempo(samples, tempo):
    """Drops or repeats 30 ms pieces, each joined where it best continues the last, so the pitch stays."""
    out, taper = samples[:480].copy(), np.linspace(0, 1, 160, dtype=np.float32)
    while (start := int((len(out) - 160) * tempo)) + 800 < len(samples):
        start += np.correlate(samples[start : start + 400], out[-160:]).argmax()
        out[-160:] += taper * (samples[start : start + 160] - out[-160:])
        out = np.append(out, samples[start + 160 : start + 480])
    return out


@pytest.mark.parametrize(("pause", "tempo"), [(0, 1), (0.9, 1), (0.05, 1.35), (0.1, 0.7)])
def test_digits_may_run_together_or_pause_and_be_fast_or_slow(real_person, pause, tempo):
    words = [at_tempo(trimmed(speech.real_digits(0, digit, 5)), tempo) for digit in "40917"]
    answer = np.concatenate([hiss(0.3), *(np.append(word, hiss(pause)) for word in words), hiss(0.3)])
    right, wrong = (real_person.verify("owner", answer, sample_rate=RATE, prompt=each) for each in ("40917", "40971"))
    assert right.word_score > right.word_threshold > wrong.word_score


def test_natural_digit_strings_fit_their_own_prompt_best():
    """No AN4 speaker says enough digits to enrol, so the words are learned from others, with no voice check."""
    names = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    strings = [
        ("".join(str(names.index(word)) for word in row["text"].split()), row)
        for row in speech.index("train", "an4")
        if row["sex"] == "m" and set(row["text"].split()) <= set(names)
    ]
    table = read_table(MODEL)
    accept_any_agreement(table["checks"])
    scoring, teachers = Scoring(MODEL.with_sections({"calb": table.tobytes()})), set()
    enrolment = Enrolment(scoring, "many", "challenge")
    for digits, row in strings:
        if len(digits) <= 10 and min(enrolment.progress.digit_takes[int(digit)] for digit in digits) < 3:
            enrolment.add(speech.real(row), digits, sample_rate=RATE)
            teachers.add(row["speaker"])
    profile, right = enrolment.finish(), []
    for digits, row in strings:
        if len(digits) == 5 and row["speaker"] not in teachers:
            near = {digits[:at] + other + digits[at + 1 :] for at in range(5) for other in "0123456789"} - {digits}
            attempt = Attempt(scoring, [Claim(profile, prompt) for prompt in (digits, *near)], RATE)
            attempt.push(speech.real(row))
            right.append(np.argmax([result.word_score for result in attempt.results()]) == 0)
    print(f"{sum(right)} of {len(right)} strings")
    assert len(right) >= 10 and np.mean(right) >= 0.6  # chance is one in 46


def test_a_challenge_enrolment_names_the_digits_that_it_lacks(verifier):
    with pytest.raises(EnrolmentRefused, match="lacking: 1 2 3 4 5 6 7 8 9"):
        verifier.enroll(
            "owner",
            [np.pad(synthetic_digits("0"), 50 * n) for n in range(3)],
            mode="challenge",
            texts=["0"] * 3,
            sample_rate=RATE,
        )


@pytest.mark.parametrize(("faint", "enrols"), [([6, 16], True), ([6, 16, 26], False), (range(9), False)])
def test_a_few_faint_digits_do_not_waste_an_enrolment(verifier, faint, enrols):
    texts = list("0123456789" * 3)
    takes = [hiss(0.5) if n in faint else np.pad(synthetic_digits(digit), 7 * n) for n, digit in enumerate(texts)]
    with contextlib.nullcontext() if enrols else pytest.raises(EnrolmentRefused, match="Still lacking"):
        verifier.enroll("owner", takes, mode="challenge", texts=texts, sample_rate=RATE)
    assert len(verifier.people()) == enrols


def test_a_profile_knows_its_mode(people):
    answer = synthetic_digits("40917")
    for name, prompt in (("challenge", None), ("challenge", "4091"), ("challenge", "4o917"), ("phrase", "40917")):
        with pytest.raises(UsageError):
            people.verify(name, answer, sample_rate=RATE, prompt=prompt)
    assert people.verify("challenge", answer, sample_rate=RATE, prompt="4 0 9 1 7")


def test_identify_never_skips_the_words(people):
    def named(samples, prompt=None):
        return people.identify(samples, sample_rate=RATE, prompt=prompt).name

    assert named(synthetic("owner-attempt")) is None
    assert named(synthetic_digits("40917")) is None
    assert named(synthetic_digits("40917"), "40197") is None
    assert named(synthetic_digits("40917"), "40917") == "challenge"
    assert named(synthetic("owner-phrase-4")) == "phrase"


def test_only_a_profile_that_checks_a_prompt_can_answer_one(verifier):
    enrol_synthetic(verifier, "owner", "free")
    replay = synthetic("owner-attempt")
    assert verifier.identify(replay, sample_rate=RATE, prompt=Prompt()).reason == "nobody_enrolled"
    for name in ("owner", None):
        with pytest.raises(UsageError):
            verifier.stream(name, sample_rate=RATE, mode="challenge")
        with pytest.raises(UsageError):
            verifier.stream(name, sample_rate=RATE, prompt=Prompt())


def test_a_prompt_is_good_once_and_briefly(people):
    prompt, late = Prompt(), Prompt(seconds=-1)
    assert people.verify("challenge", synthetic_digits(prompt.digits), sample_rate=RATE, prompt=prompt)
    with pytest.raises(UsageError, match="has been used"):
        people.verify("challenge", synthetic_digits(prompt.digits), sample_rate=RATE, prompt=prompt)
    result = people.verify("challenge", synthetic_digits(late.digits), sample_rate=RATE, prompt=late)
    assert (result.verdict, result.reason, result.name) == ("retry", "prompt_expired", None)
    assert len({Prompt().digits for _ in range(100)}) > 95


def test_added_takes_must_say_the_phrase_and_can_be_undone(verifier, command):
    enrol_synthetic(verifier, "owner", "phrase")
    first, store = verifier.profile("owner").data, verifier.store.folder
    for clip, reason in (("owner-take-1", "words_differ"), ("stranger-phrase", "voices_differ")):
        with pytest.raises(EnrolmentRefused) as refusal:
            verifier.enroll("owner", synthetic(clip), add=True, sample_rate=RATE)
        assert refusal.value.reason == reason and verifier.profile("owner").data == first
    assert command("enroll", "owner", "--add", speech.CLIPS / "owner-phrase-4.opus", "--store", store).status == 0
    assert verifier.profile("owner").data != first
    assert verifier.verify("owner", synthetic("owner-phrase-4"), sample_rate=RATE)
    assert not verifier.verify("owner", synthetic("owner-take-1"), sample_rate=RATE)
    assert command("enroll", "owner", "--undo", "--store", store).status == 0
    assert verifier.profile("owner").data == first
    assert "no addition to undo" in command("enroll", "owner", "--undo", "--store", store).err


def test_added_digits_must_be_the_ones_named(verifier):
    speech.enrol_real_digits(verifier, "owner")

    def add(speaker, said, texts):
        takes = [speech.real_digits(speaker, digits, 6) for digits in said]
        return verifier.enroll("owner", takes, texts=texts, add=True, sample_rate=RATE)

    with pytest.raises(EnrolmentRefused, match=r"take 2: .*same words"):
        add(0, ["40917", "28356"], ["40917", "28456"])
    with pytest.raises(EnrolmentRefused, match="another person"):
        add(1, ["40917", "28356"], None)
    assert add(0, "0123456789", list("0123456789")).percent == 100


@pytest.mark.parametrize("mode", ["phrase", "challenge"])
def test_the_profile_of_the_longest_words_fits_in_64_kb(verifier, mode):
    """The speaker is so slow that the templates must be thinned to fit."""
    texts = ["1508273946"] * 3 if mode == "phrase" else list("0123456789" * 3)
    takes = [at_tempo(real_digits(0, text, 3 * n // len(texts)), 0.7) for n, text in enumerate(texts)]
    verifier.enroll("owner", takes, mode=mode, texts=texts if mode == "challenge" else None, sample_rate=RATE)
    assert 58_000 < len(verifier.profile("owner").data) <= 64_000


@pytest.mark.parametrize("mode", ["phrase", "challenge"])
def test_searching_only_plausible_voices_changes_no_answer(verifier, mode):
    """Among a few people every claim's words are searched as they come, and in a crowd only afterwards."""
    for number in range(4):
        if mode == "challenge":
            speech.enrol_real_digits(verifier, str(number), number)
        else:
            takes = [real_digits(number, "40917", take) for take in range(3)]
            verifier.enroll(str(number), takes, mode=mode, sample_rate=RATE)
    profiles, answers = verifier.profiles(), []
    for number, take, said in itertools.product(range(5), (4, 5), ("40917", "40971")):
        few, crowd = (
            Attempt(
                Scoring(profiles[0].model),
                [Claim(each, "40917" if mode == "challenge" else None) for each in listed],
                RATE,
                crowd=1,
            )
            for listed in (profiles, profiles * 9)
        )
        for attempt in (few, crowd):
            attempt.push(real_digits(number, said, take))
        answers.append(few.finish())
        fields = [
            (each.verdict, each.reason, each.name, each.score, each.word_score)
            for each in (answers[-1], crowd.finish())
        ]
        assert fields[0] == fields[1]
    assert sum(map(bool, answers)) >= 6
    assert any(each.reason == "other_words" and each.score > each.threshold for each in answers)
