"""A visit at a microphone: ask, listen, and ask once more."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ..attempt import Attempt
from ..core.header import ANSWER_SECONDS, VISIT_TRIES, WAIT_SECONDS
from ..errors import AudioError
from ..prompts import Prompt
from ..results import Result
from ..visit import Visit
from ..wording import ONCE_MORE
from .utterances import PAUSE_SECONDS, Listener, Utterance


@dataclass(frozen=True)
class Request:
    """What the speaker is asked for."""

    digits: str = ""  # of the prompt
    refused: Result | None = None  # the try before
    number: int = 1  # of this try

    @property
    def preamble(self) -> str:
        if self.refused is None:
            return ""
        return f"{self.refused.advice} {ONCE_MORE}" if self.refused.verdict == "retry" else ONCE_MORE

    def __str__(self) -> str:
        return "\n".join(
            filter(None, [self.preamble, f"Say {' '.join(self.digits)}." if self.digits else "Speak now."])
        )


@dataclass(frozen=True)
class Try:
    result: Result
    attempt: Attempt | None = None  # None if nobody spoke, or nobody could match
    utterance: Utterance | None = None
    digits: str = ""


def hear_tries(
    visit: Visit,
    listener: Listener,
    is_challenge: bool,
    ask: Callable[[Request], None],
    *,
    overheard: Utterance | None = None,
    first_prompt: str | None = None,
) -> Iterator[Try]:
    """For as long as the core says to ask. `overheard` is a first try that nobody asked for.

    A try that an error cuts short is given too, as a retry, before the error is raised: it may have been a guess."""
    refused, utterance = None, overheard
    while drawn := visit.next_prompt():
        is_first = refused is None
        digits = first_prompt if first_prompt and is_first else drawn * is_challenge
        prompt = Prompt.of(digits, ANSWER_SECONDS) if digits else None
        if not (is_first and overheard):
            if utterance:
                utterance.skip()
            ask(Request(digits, refused, VISIT_TRIES + 1 - visit.tries_left))
            if prompt:
                prompt.shown()
            utterance = listener.wait_for_speech(WAIT_SECONDS)
        if not utterance:
            yield Try(Result("retry", "no_speech"))
            return
        if not visit.has_anyone(bool(digits)):
            utterance.skip(PAUSE_SECONDS)
            yield Try(Result("reject", "nobody_enrolled"), None, utterance, digits)
            return
        attempt = visit.stream(sample_rate=utterance.sample_rate, prompt=prompt)
        try:
            refused = utterance.judge(attempt, lambda prompt=prompt: bool(prompt and prompt.expired))  # type: ignore[misc]
        except AudioError:
            raise
        except Exception:
            so_far = attempt.finish()
            if so_far or so_far.was_a_guess:
                yield Try(replace(so_far, verdict="retry", reason="audio_lost", name=None, was_a_guess=True), attempt)
            raise
        yield Try(refused, attempt, utterance, digits)


def outcome(results: list[Result]) -> Result:
    """Of a visit. Walking away after a refusal leaves it a refusal."""
    return next((result for result in reversed(results) if result.was_a_guess), results[-1])
