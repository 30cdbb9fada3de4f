"""Each rule between evidence and a verdict, with a case that fails without it. None of this needs real speech."""

import numpy as np
import pytest

import edge_spkr
from edge_spkr import Prompt, UsageError, prompts
from edge_spkr.attempt import Attempt, Scoring
from edge_spkr.core import container
from edge_spkr.core.attempt import Claim, CoreVisit
from edge_spkr.core.calibration_table import RESULT, RULE, judged, judged_as_visits, read_table
from edge_spkr.core.header import EVIDENCE_NAMES, MATCHERS, REASONS, VERDICTS
from edge_spkr.core.model import Profile
from support.speech import MODEL, RATE, enrol_synthetic, hiss, synthetic, synthetic_digits


def weights(**named):
    return [round(named.get(name, 0) * 4096) for name in EVIDENCE_NAMES]


def rule(visit_margin=0.5, lowest=3, matchers=("network", "hmm")):
    """The score is ten times the cosine less the crowding, and must pass 5 at the default rate."""
    made = np.zeros((), RULE)
    made["matchers"] = sum(MATCHERS[name] for name in matchers)
    made["thresholds_q12"] = (lowest + np.arange(8)) * 4096
    made["voice_weights_q12"] = weights(cosine=10, crowding=-10)
    made["word_weights_q12"], made["word_threshold_q12"] = weights(hmm_fit=10), 5 * 4096
    made["visit_margin_q12"] = visit_margin * 4096
    return made


def heard(cosine, objection="match", hindrance="match", **evidence):
    result = np.zeros(1, RESULT)
    result["evidence_q12"] = weights(**{"one": 1, "cosine": cosine, "hmm_fit": 0.9, **evidence})
    result["objection"], result["hindrance"] = REASONS.index(objection), REASONS.index(hindrance)
    result["quality"]["speech_ms"] = 2000
    return result


@pytest.mark.parametrize(
    ("result", "by", "one_in", "verdict", "reason"),
    [
        (heard(0.51), rule(), 0, "accept", "match"),
        (heard(0.5), rule(), 0, "reject", "other_voice"),
        (heard(0.7, crowding=0.25), rule(), 0, "reject", "other_voice"),
        (heard(0.59), rule(), 10_000, "reject", "other_voice"),
        (heard(0.54), rule(), 3200, "reject", "other_voice"),
        (heard(0.56), rule(), 3200, "accept", "match"),
        (heard(0.9, hmm_fit=0.49), rule(), 0, "reject", "other_words"),
        (heard(0.9, hmm_order=1), rule(), 0, "reject", "other_words"),  # the search never reached the last word
        (heard(0.9, one=0), rule(lowest=-50), 0, "reject", "other_words"),  # nothing was scored
        (heard(0.9, objection="clipped"), rule(), 0, "retry", "clipped"),
        (heard(0.3, hindrance="too_noisy"), rule(), 0, "retry", "too_noisy"),
        (heard(0.9, hindrance="too_noisy"), rule(), 0, "accept", "match"),
        (heard(0.9), rule(matchers=()), 0, "retry", "uncalibrated"),
        (heard(25), rule(lowest=100), 0, "retry", "uncalibrated"),
        (np.zeros(1, RESULT), rule(lowest=-50), 0, "reject", "other_voice"),
    ],
)
def test_one_attempt(result, by, one_in, verdict, reason):
    (found,) = judged(result, by, one_in)
    assert (VERDICTS[found["verdict"]], REASONS[found["reason"]]) == (verdict, reason)


VISITS = {  # the first two tries, the cosine between them, and whether each opens
    "a first try pays the visit's margin": (heard(0.54), heard(0), 0, [False, False]),
    "and opens above it": (heard(0.56), heard(0), 0, [True, False]),
    "two tries in noise add up": (heard(0.5), heard(0.5), 0.5, [False, True]),
    "the same recording adds nothing": (heard(0.54), heard(0.54), 1, [False, False]),
    "another person's try is not added": (heard(0.5), heard(0.5), 0.4, [False, False]),
    "nor does it spoil the owner's": (heard(0.1), heard(0.56), 0.1, [False, True]),
    "a better try counts only as the latest does": (heard(0.9, hmm_fit=0), heard(0.45), 0.65, [False, False]),
    "refused audio is not added": (heard(0.5, objection="sped_up"), heard(0.5), 0.5, [False, False]),
    "crowding adds up too": (heard(0.6, crowding=0.1), heard(0.6, crowding=0.1), 0.7, [False, False]),
    "the latest words must pass": (heard(0.5), heard(0.5, hmm_fit=0), 0.5, [False, False]),
}


@pytest.mark.parametrize("case", VISITS)
def test_a_visit(case):
    first, second, agreement, opens = VISITS[case]
    tries = np.concatenate([first, second, heard(0)])[None]
    found = judged_as_visits(tries, np.array([[agreement, 0, 0]]), rule())
    assert [VERDICTS[verdict] == "accept" for verdict in found["verdict"][0, :2]] == opens


def test_with_no_margin_a_visit_gets_a_third_of_the_rate():
    found = judged_as_visits(np.tile(heard(0), (1, 3)), np.zeros((1, 3)), rule(visit_margin=0))
    assert found["threshold_q12"][0, 0] / 4096 == pytest.approx(5 + np.log10(3), abs=0.01)


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    with edge_spkr.Verifier(tmp_path_factory.mktemp("store")) as verifier:
        for mode in ("free", "phrase", "challenge"):
            enrol_synthetic(verifier, mode, mode)
        takes = [synthetic_digits("40917") + hiss(len(synthetic_digits("40917")) / RATE, 1e-3, n) for n in range(3)]
        takes = [np.delete(take, np.s_[::step]) for step, take in zip((14, 28, 9999), takes, strict=True)]
        verifier.enroll("other phrase", takes, mode="phrase", sample_rate=RATE)
        yield verifier


@pytest.mark.parametrize(("rarer_threshold", "stops_early"), [(-10, True), (90, False)])
def test_an_early_look_needs_a_far_rarer_score(people, rarer_threshold, stops_early):
    table = read_table(MODEL)
    table["rules"]["thresholds_q12"][0, 0] = np.array([-10] * 3 + [rarer_threshold] * 5) * 4096
    model = MODEL.with_sections({"calb": table.tobytes()})
    attempt = Attempt(Scoring(model), [Claim(Profile(model, people.profile("free").data, "free"))], RATE)
    assert attempt.push(synthetic("owner-attempt")) == stops_early and attempt.finish()


def test_a_long_attempt_costs_more_against_a_free_profile_of_few_words(people):
    def cost(clips):
        natural = people.profile("free")
        sections = {**container.unpack(memoryview(natural.data)), "REPT": np.int32(4096).tobytes()}
        scores = []
        for profile in (natural, Profile(natural.model, container.pack(sections, b"ESPP"), "digits")):
            attempt = Attempt(Scoring(profile.model), [Claim(profile)], RATE)
            attempt.push(np.concatenate([synthetic(clip) for clip in clips]))
            scores.append(attempt.finish().score)
        return scores[0] - scores[1]

    assert cost([f"owner-take-{n}" for n in (1, 2, 3)]) > 1.3 * cost(["owner-attempt"]) > 1


def test_digits_enrolled_as_free_speech_count_as_repetition_and_sentences_do_not(verifier):
    def repetition(clips):
        verifier.enroll("owner", [*map(synthetic, clips)], sample_rate=RATE, overwrite=True)
        return np.frombuffer(container.unpack(memoryview(verifier.profile("owner").data))["REPT"], "<i4")[0] / 4096

    assert repetition(f"owner-digits-{n}" for n in (1, 2, 3)) > 0.5
    assert repetition(f"owner-take-{n}" for n in (1, 2, 3)) < 0.3


def threshold_among(people, alike, unlike):
    claims = [Claim(people.profile(name)) for name in ["phrase"] * alike + ["other phrase"] * unlike]
    attempt = Attempt(Scoring(people.profile("phrase").model), claims, RATE, crowd=len(claims))
    attempt.push(synthetic("owner-phrase-4"))
    return attempt.finish().threshold


def test_the_rate_is_shared_among_those_with_a_like_phrase_and_never_jumps(people):
    alone, among_four = (threshold_among(people, alike, 0) for alike in (1, 4))
    assert among_four > alone + 0.3 and threshold_among(people, 4, 28) == among_four
    assert threshold_among(people, 1, 31) == alone <= threshold_among(people, 1, 32) < among_four
    assert threshold_among(people, 32, 0) < threshold_among(people, 33, 0) < threshold_among(people, 32, 0) + 0.1
    assert threshold_among(people, 100, 100) == pytest.approx(threshold_among(people, 100, 0), abs=0.15)


@pytest.mark.parametrize("crowd", [1, 2, 5, 1000])
def test_a_rate_that_is_written_out_is_the_same_as_leaving_it_out(people, crowd):
    profile = people.profile("challenge")

    def threshold(far):
        return Attempt(Scoring(profile.model, far=far), [Claim(profile, "40917")], RATE, crowd=crowd).finish().threshold

    assert threshold(0.003) < threshold(0.001) == threshold(None)
    with pytest.raises(UsageError, match="rates down to"):
        threshold(1e-7)


def test_an_answer_that_comes_too_late_opens_nothing_and_leaves_the_visit_going(people, monkeypatch):
    visit, prompt = people.visit("challenge"), Prompt()
    attempt = visit.stream(sample_rate=RATE, prompt=prompt)
    attempt.push(synthetic_digits(prompt.digits))
    monkeypatch.setattr(prompts, "uptime", lambda: 1e12)
    assert (attempt.finish().verdict, attempt.finish().reason, visit.tries_left) == ("retry", "prompt_expired", 2)


@pytest.mark.parametrize(
    ("answers", "requests"),
    [
        ("right", 1),
        ("wrong right", 2),
        ("wrong wrong wrong", 3),
        ("silence", 1),
        ("wrong nothing", 2),
        ("lost " * 9, 5),
    ],
)
def test_what_a_visit_does_next(people, answers, requests):
    profile, core, asked = people.profile("challenge"), CoreVisit(1), []
    for answer in [*answers.split(), "right"]:
        if (prompt := core.next(7)) is None:
            break
        asked.append(prompt)
        if answer != "nothing":
            attempt = Attempt(Scoring(profile.model), [Claim(profile, prompt)], RATE)
            attempt.join({profile.model.identity: core})
            attempt.push(
                hiss(2) if answer == "silence" else synthetic_digits(prompt[:: -1 if answer == "wrong" else 1])
            )
            if answer == "lost":
                attempt.audio_lost()
            assert attempt.finish().accepted == (answer == "right")
    assert len(asked) == requests and ("lost" in answers or len(set(asked)) == requests)
