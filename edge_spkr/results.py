"""The answers that the core gives, in plain units."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any

from .core.header import LOWEST_SCORE, REASONS, VERDICTS

# Every reason, with what to tell the speaker.
ADVICE = {
    "other_voice": "The voice does not match.",
    "other_words": "The words do not match.",
    "match": "",
    "no_speech": "No speech was heard. Speak up, closer to the microphone.",
    "too_short": "The speech was too short. Say a little more.",
    "too_noisy": "It is too noisy. Move closer, or wait for quiet.",
    "clipped": "It was too loud, and the audio clipped. Step back, or lower the gain.",
    "audio_lost": "Some audio was lost. Try again.",
    "other_bandwidth": "This audio or the enrolment lacks treble, as at 8 or 11 kHz. Record both the same way.",
    "uncalibrated": "There is no threshold for this yet. Run: edge-spkr calibrate FOLDER",
    "too_long": "That is too long. A take may hold 8 s of words, and an enrolment 64 takes.",
    "too_few_takes": "More takes are needed: three of a phrase, or three of each digit.",
    "voices_differ": "This take sounds like another person.",
    "words_differ": "This take does not say the same words as the others.",
    "slowed_down": "The speech is slowed down: the sample rate is wrong, or stereo is being read as mono.",
    "sped_up": "The speech is sped up: the sample rate is wrong.",
    "narrow_band": "The band is too narrow, even for a telephone. Uncover the microphone, or use another.",
    "steady_sound": "A steady sound, such as a hum or a whine, is too loud. Stop it, or move the microphone away.",
    "enrol_again": "This profile was made by an earlier release, from audio that it cannot judge safely. Enrol again.",
    "prompt_expired": "The prompt ran out. Try again with a new one.",
    "nobody_enrolled": "Nobody is enrolled who could match. Challenge profiles need a prompt.",
}


@dataclass(frozen=True)
class Result:
    """The answer to an attempt. It is true only for an accept, so `if verifier.verify(...):` is safe.

    Its fields are those of `--json`. Scores are log-likelihood ratios: higher is more like the owner.
    """

    verdict: str
    reason: str
    name: str | None = None  # who was accepted
    score: float = LOWEST_SCORE
    threshold: float = -LOWEST_SCORE
    word_score: float | None = None  # None in free-speech mode
    word_threshold: float | None = None
    speech_seconds: float = 0.0
    snr_db: float = 0.0
    clipped_fraction: float = 0.0
    latency_ms: float = 0.0  # from the last samples in to the verdict out
    end_of_speech_ms: float | None = None  # with a microphone: the wait to be sure that the speaker had finished

    @classmethod
    def from_core(cls, result: Any, name: str, has_words: bool, latency_ms: float) -> Result:
        quality = result.quality
        return cls(
            VERDICTS[result.verdict],
            REASONS[result.reason],
            name if VERDICTS[result.verdict] == "accept" else None,
            result.score_q12 / 4096,
            result.threshold_q12 / 4096,
            result.word_score_q12 / 4096 if has_words else None,
            result.word_threshold_q12 / 4096 if has_words else None,
            quality.speech_ms / 1000,
            round(quality.snr_db_q8 / 256, 1),
            quality.clipped_ppm / 1e6,
            round(latency_ms, 3),
        )

    @property
    def accepted(self) -> bool:
        return self.verdict == "accept"

    def __bool__(self) -> bool:
        return self.accepted

    @property
    def advice(self) -> str:
        return ADVICE[self.reason]

    def as_retry(self, reason: str) -> Result:
        return replace(self, verdict="retry", reason=reason, name=None)

    def as_dict(self) -> dict[str, Any]:
        return {**asdict(self), "advice": self.advice}

    def __str__(self) -> str:
        figures = [f"score {self.score:.2f}", f"threshold {self.threshold:.2f}"]
        if self.word_score is not None:
            figures.append(f"words {self.word_score:.2f} (threshold {self.word_threshold:.2f})")
        figures += [f"speech {self.speech_seconds:.1f} s", f"latency {self.latency_ms:.2f} ms"]
        if self.end_of_speech_ms is not None:
            figures.append(f"end-of-speech wait {self.end_of_speech_ms:.0f} ms")
        return f"{self.verdict}: {', '.join(figures)}. {self.advice}".rstrip()


@dataclass(frozen=True)
class Progress:
    """How an enrolment stands after a take. `kept` says whether the take was good, and `advice` why not."""

    percent: int
    speech_seconds: float
    reason: str  # "match" if the take was kept
    digit_takes: tuple[int, ...]
    snr_db: float
    next_digit: int = 0  # the one to ask for, in a guided challenge enrolment

    @classmethod
    def from_core(cls, progress: Any) -> Progress:
        snr_db = round(progress.quality.snr_db_q8 / 256, 1)
        return cls(
            progress.percent,
            progress.speech_ms / 1000,
            REASONS[progress.reason],
            tuple(progress.digit_takes),
            snr_db,
            progress.next_digit,
        )

    @property
    def kept(self) -> bool:
        return self.reason == "match"

    @property
    def advice(self) -> str:
        return ADVICE[self.reason]
