"""The answers that the core gives, in plain units."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from .core.header import LOWEST_SCORE, REASONS, VERDICTS
from .terms import Mode, Reason, Verdict
from .wording import ADVICE, DROPPED_TAKE, SHORT_PHRASE, TAKE_REQUESTS


@dataclass(frozen=True)
class Candidate:
    """Someone whose voice is like the speaker's. This is no verdict: the words may be wrong, and the score too low."""

    name: str
    score: float
    threshold: float


@dataclass(frozen=True)
class Result:
    """The answer to an attempt. It is true only for an accept, so `if verifier.verify(...):` is safe.

    Its fields are those of `--json`. Scores are log-likelihood ratios: higher is more like the owner.
    """

    verdict: Verdict
    reason: Reason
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
    candidates: tuple[Candidate, ...] = ()  # when identifying: the five likeliest voices, best first
    was_a_guess: bool = False  # not for silence, a cough or lost audio, which count towards no lockout

    @classmethod
    def from_core(
        cls, result: Any, name: str, has_words: bool, latency_ms: float, candidates: tuple[Candidate, ...] = ()
    ) -> Result:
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
            None,
            candidates,
            bool(result.is_guess),
        )

    @property
    def accepted(self) -> bool:
        return self.verdict == "accept"

    def __bool__(self) -> bool:
        return self.accepted

    @property
    def advice(self) -> str:
        return ADVICE[self.reason]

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
class LeftOut:
    """A take that is not in the profile. `take` counts from 0 among all that were given, and `label` names its file."""

    take: int
    label: str
    reason: Reason
    advice: str

    def __str__(self) -> str:
        return f"{self.label}: {self.advice}"


@dataclass(frozen=True)
class Progress:
    """How an enrolment stands after a take.

    `kept` says whether the take was good. `reason` is `"match"`, or says what was wrong with it or with an earlier take
    that must now be said again, and `advice` is that in words. `takes` of `takes_wanted` are in. For the next take,
    show `request`, and ask for `digit` unless it is None. `left_out` has every take so far that was no use.
    """

    mode: Mode
    percent: int = 0
    speech_seconds: float = 0.0
    reason: Reason = "match"
    kept: bool = False
    takes: int = 0
    takes_wanted: int = 0  # 0 for free speech, which goes by its length
    digit_takes: tuple[int, ...] = (0,) * 10
    next_digit: int = 0
    snr_db: float = 0.0
    gave_up: bool = False  # after too many bad takes
    left_out: tuple[LeftOut, ...] = ()

    @classmethod
    def from_core(cls, mode: Mode, core: Any) -> Progress:
        return cls(
            mode,
            core.percent,
            core.speech_ms / 1000,
            REASONS[core.reason],
            bool(core.kept),
            core.takes,
            core.takes_wanted,
            tuple(core.digit_takes),
            core.next_digit,
            round(core.quality.snr_db_q8 / 256, 1),
            bool(core.gave_up),
        )

    @property
    def advice(self) -> str:
        if self.kept and self.reason != "match":
            return DROPPED_TAKE
        return SHORT_PHRASE if (self.mode, self.reason) == ("phrase", "too_short") else ADVICE[self.reason]

    @property
    def request(self) -> str:
        return TAKE_REQUESTS[self.mode][self.percent > 0]

    @property
    def digit(self) -> str | None:
        return str(self.next_digit) if self.mode == "challenge" else None

    @property
    def count(self) -> str:
        # Of the next take.
        return f"Take {self.takes + 1} of {self.takes_wanted}" if self.takes_wanted else ""
