"""A visit at a microphone: ask, listen, and ask once more."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ..attempt import Attempt
from ..core.header import VISIT_TRIES, WAIT_SECONDS
from ..errors import AudioError
from ..prompts import Prompt
from ..results import Result
from ..visit import Visit
from ..wording import FINAL_REASONS, ONCE_MORE
from .utterances import Listener, Utterance

ANSWER_SECONDS = 20.0  # from showing a prompt to the end of its answer
MOST_ROUNDS = VISIT_TRIES + 2  # lost audio uses up no try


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
    """Until one is accepted, none is left, or the speaker has gone. `overheard` is a first try that nobody asked for.

    A try that an error cuts short is given too, as a retry, before the error is raised: it may have been a guess."""
    refused, utterance, used = None, overheard, set[str]()
    for number in range(MOST_ROUNDS):
        prompt = _fresh_prompt(used) if is_challenge or (first_prompt and not number) else None
        if prompt and first_prompt and not number:
            prompt.digits = first_prompt
        digits = prompt.digits if prompt else ""
        used.add(digits)
        if number or not overheard:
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
            utterance.skip()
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
        if not visit.tries_left or refused.reason in FINAL_REASONS:
            return


def _fresh_prompt(used: set[str]) -> Prompt:
    while (prompt := Prompt(ANSWER_SECONDS)).digits in used:
        pass
    return prompt


def outcome(results: list[Result]) -> Result:
    """Of a visit. Walking away after a refusal leaves it a refusal."""
    return next((result for result in reversed(results) if result.was_a_guess), results[-1])
