"""Tries that are weighed together, and guests."""

import time
from datetime import date, timedelta

import pytest

import edge_spkr
from edge_spkr import UsageError, attempt
from edge_spkr.audio.demo_clips import OWNER_TAKES
from support.speech import RATE, enrol_synthetic, hiss, synthetic, synthetic_digits
from support.visitors import digit_speakers, say

DAY = 86400
PROMPTS = ["40917", "28356", "73105"]


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    with edge_spkr.Verifier(tmp_path_factory.mktemp("store")) as verifier:
        for mode in ("phrase", "challenge"):
            enrol_synthetic(verifier, mode, mode)
        yield verifier


def tried(visit, clip, **options):
    return visit.verify(synthetic(clip), sample_rate=RATE, **options)


def test_a_visit_has_three_tries_ends_with_an_accept_and_silence_uses_none(people):
    visit = people.visit("phrase")
    assert not visit.verify(hiss(3), sample_rate=RATE).was_a_guess and visit.tries_left == 3
    assert not any(tried(visit, "stranger-phrase") for _ in range(3))
    other = people.visit()
    assert tried(other, "owner-phrase-4").name == "phrase"
    for over in (visit, other):
        with pytest.raises(UsageError, match="visit is over"):
            tried(over, "owner-phrase-4")


def test_the_owners_abandoned_tries_do_not_help_the_next_person(people):
    alone = tried(people.visit("phrase"), "stranger-phrase")
    visit = people.visit("phrase")
    abandoned = [tried(visit, clip) for clip in ("owner-attempt", "owner-take-1")]
    assert all(not each and each.score > alone.score + 5 for each in abandoned)
    assert tried(visit, "stranger-phrase").score == alone.score


def test_a_recording_answers_no_try_and_no_prompt_comes_twice(people):
    visit, recording = people.visit("challenge"), synthetic_digits("68024")
    reasons = [visit.verify(recording, sample_rate=RATE, prompt=prompt).reason for prompt in PROMPTS[:2]]
    assert reasons == ["other_words"] * 2
    assert visit.verify(synthetic_digits(PROMPTS[0]), sample_rate=RATE, prompt=PROMPTS[0]).reason == "prompt_expired"


def test_a_try_helps_the_next_only_for_a_short_time(verifier, monkeypatch):
    owner, texts = digit_speakers()[3], list("0123456789" * 3)
    takes = [say(owner, digit, n // 10) for n, digit in enumerate(texts)]
    verifier.enroll("owner", takes, mode="challenge", texts=texts, sample_rate=RATE)

    now = [0.0]
    monkeypatch.setattr(attempt, "uptime", lambda: now[0])

    def second_score(gap, is_one_visit=True):
        visit = verifier.visit("owner")
        for take, prompt in enumerate(PROMPTS[:2], 4):
            visit, said = visit if is_one_visit else verifier.visit("owner"), say(owner, prompt, take)
            result = visit.verify(
                said + hiss(len(said) / RATE, 0.3 * said.std(), take), sample_rate=RATE, prompt=prompt
            )
            now[0] += gap
        return result.score

    assert second_score(5) > second_score(60) + 0.3 and second_score(60) == second_score(5, is_one_visit=False)


def test_evaluate_reports_visits(command, dev):
    found = command("evaluate", dev / "challenge-doorway", "--tries", 3, "--json").json["visits"]
    owners, strangers = (found[kind]["opened_by_try"] for kind in ("owner", "stranger"))
    assert strangers[2] <= 0.001 and owners[2] > owners[0] + 0.1


def gets_in(verifier):
    answers = [verifier.verify("guest", synthetic("owner-attempt"), sample_rate=RATE)]
    answers.append(verifier.identify(synthetic("owner-attempt"), sample_rate=RATE))
    assert bool(answers[0]) == bool(answers[1])
    return answers[0].reason


def test_disable_and_enable(verifier, command):
    enrol_synthetic(verifier, "guest", "free")
    for order, reason in (("disable", "disabled"), ("enable", "match")):
        assert command(order, "guest", "--store", verifier.store.folder).status == 0
        assert gets_in(verifier) == reason
    assert "not enrolled" in command("disable", "absent", "--store", verifier.store.folder).err


def test_a_guest_ends_and_a_clock_that_goes_back_does_not_revive_them(verifier, command, monkeypatch):
    last_day, now = date.today() + timedelta(days=10), time.time()
    assert command("enroll", "guest", *OWNER_TAKES, "--until", last_day, "--store", verifier.store.folder).status == 0
    for days, reason in (
        (0, "match"),
        (5, "match"),
        (1, "clock_behind"),
        (6, "match"),
        (12, "expired"),
        (6, "expired"),
    ):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * DAY)
        with edge_spkr.Verifier(verifier.store.folder) as restarted:
            assert gets_in(restarted) == reason
    assert command("enable", "guest", "--until", "never", "--store", verifier.store.folder).status == 0
    assert gets_in(verifier) == "match"


@pytest.mark.parametrize(("typed", "cause"), [("2020-01-01", "has passed"), ("03/04/2099", "2031-03-25")])
def test_a_date_that_is_past_or_ambiguous_enrols_nobody(verifier, typed, cause):
    with pytest.raises(UsageError, match=cause):
        verifier.enroll("guest", OWNER_TAKES, until=typed)
    assert not verifier.people()
