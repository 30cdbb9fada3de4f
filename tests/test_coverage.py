"""Audio that the calibration does not cover is refused with its cause, and ordinary audio is not."""

import numpy as np
import pytest
from scipy import signal

from edge_spkr import EnrolmentRefused
from edge_spkr.audio.sources import Audio
from edge_spkr.live.doctor import enrolment_refusal
from edge_spkr_tools.calibration.places import at_speed
from support import speech
from support.speech import MODEL, RATE, as_pcm, hiss


def band(low, high):
    return lambda x: (
        signal.sosfilt(signal.butter(8, [low, high], "band", fs=RATE, output="sos"), x)
        + hiss(len(x) / RATE, x.std() / 1000)
    )


def tone(hz, decibels):
    return lambda x: x + x.std() * 2**0.5 * 10 ** (decibels / 20) * np.sin(2 * np.pi * hz / RATE * np.arange(len(x)))


UNCOVERED = {
    "48 kHz read as 16": (lambda x: at_speed(x, 1 / 3), "slowed_down", "sample rate"),
    "stereo read as mono": (lambda x: x.repeat(2), "slowed_down", "stereo"),
    "stereo with a dead channel": (lambda x: np.stack([x, 0 * x], 1).ravel(), "slowed_down", "stereo"),
    "8 kHz read as 16": (lambda x: at_speed(x, 2), "sped_up", "sample rate"),
    "each third sample held": (lambda x: x[::3].repeat(3), "swapped_samples", "repeats samples"),
    "each four reversed": (lambda x: x[: len(x) // 4 * 4].reshape(-1, 4)[:, ::-1].ravel(), "swapped_samples", "swaps"),
    "a covered microphone": (band(100, 1000), "narrow_band", "too narrow"),
    "a tiny earpiece": (band(600, 1800), "narrow_band", "too narrow"),
    "a loud whine": (tone(6000, 3), "steady_sound", "steady sound"),
}
ORDINARY = {
    "a telephone": band(300, 3400),
    "a high voice": lambda x: at_speed(x, 1.3),
    "a faint whine from USB": tone(2000, -25),
    "a faint whine": tone(6000, -25),
}


@pytest.mark.parametrize("fault", UNCOVERED)
def test_enrolment_attempts_and_the_doctor_name_the_cause(enrolled, cast, fault):
    spoil, reason, cause = UNCOVERED[fault]
    with pytest.raises(EnrolmentRefused, match=cause) as refusal:
        enrolled.enroll("other", [spoil(take) / 4 for take in cast.takes], sample_rate=RATE)
    result = enrolled.verify("owner", spoil(cast.takes[0]) / 4, sample_rate=RATE)
    assert (result.verdict, result.reason, refusal.value.reason) == ("retry", reason, reason)
    assert enrolment_refusal(MODEL, Audio(as_pcm(spoil(cast.takes[0]) / 4), RATE)) == reason


@pytest.mark.parametrize("channel", ORDINARY)
def test_ordinary_audio_works(verifier, cast, channel):
    hear = ORDINARY[channel]
    verifier.enroll("owner", [*map(hear, cast.takes)], sample_rate=RATE)
    assert verifier.verify("owner", hear(cast.owner), sample_rate=RATE)
    assert verifier.verify("owner", hear(cast.stranger), sample_rate=RATE).verdict == "reject"


def test_children_can_enrol(verifier):
    """Half of these speakers are children. The network has met them, so this shows only that no limit bars them."""
    rows, refused = speech.index("train", "speechocean"), 0
    for name in speech.speakers("train", "speechocean")[::5]:
        takes = [speech.real(row) for row in rows if row["speaker"] == name]
        try:
            verifier.enroll(name, [np.concatenate(takes[at : at + 2]) for at in (0, 2, 4)], sample_rate=RATE)
        except EnrolmentRefused:
            refused += 1
    assert refused <= 1


def test_dogs_clocks_crying_and_engines_are_not_speech(enrolled):
    speech.index("dev", "librispeech")
    files = [*(speech.CORPUS / "noise/dev").iterdir(), *(speech.CORPUS / "noise/train").glob("[bc][al]*")]
    pieces = [piece for file in sorted(files) for piece in np.array_split(speech.packed(file)[: 48 * RATE], 12)]
    verdicts = [enrolled.verify("owner", piece, sample_rate=RATE).verdict for piece in pieces]
    assert "accept" not in verdicts and verdicts.count("reject") <= 0.03 * len(verdicts)


def test_a_talker_in_the_background_neither_spoils_the_words_nor_helps_a_stranger(verifier):
    speech.enrol_real_digits(verifier, "owner")
    talk = np.concatenate(speech.reader(3))

    def attempt(speaker, start):
        answer = speech.real_digits(speaker, "40917", 7)
        behind = talk[start:][: len(answer) + 2 * RATE] * answer.std() / talk.std() / 10
        return verifier.verify("owner", np.pad(answer, RATE) + behind, sample_rate=RATE, prompt="40917")

    starts = range(0, 20 * RATE, 2 * RATE)
    owners = [attempt(0, start) for start in starts]
    assert all(result.word_score > result.word_threshold for result in owners) and any(owners)
    assert not any(attempt(1, start) for start in starts)
