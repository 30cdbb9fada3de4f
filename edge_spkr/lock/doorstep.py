"""What the lock says to the person at the door, and how it avoids hearing itself."""

from __future__ import annotations

from typing import Protocol

from ..live.capture import BLOCK_SECONDS
from ..live.tries import Request
from ..live.utterances import Listener
from ..results import Progress
from .sentences import Sentences


class Speaker(Protocol):
    """Each method returns once it has been said, with the seconds for which its echo may last."""

    def tell(self, text: str, aloud: bool = True) -> float: ...

    def ask(self, text: str, aloud: bool = True) -> float:
        """It ends with a beep, aloud or not."""


class Doorstep:
    def __init__(self, speaker: Speaker, listener: Listener, say: Sentences) -> None:
        self._speaker, self._listener, self._say = speaker, listener, say

    def _let_pass(self, echo_seconds: float) -> None:
        if echo_seconds:
            self._listener.discard()
        if echo_seconds > BLOCK_SECONDS:
            self._listener.idle(echo_seconds)
            self._listener.discard()

    def tell(self, *sentences: str, aloud: bool = True) -> None:
        self._let_pass(self._speaker.tell(" ".join(filter(None, sentences)), aloud))

    def _ask(self, preamble: list[str], request: str, aloud: bool = True) -> None:
        lines = [" ".join(filter(None, preamble)), request]
        self._let_pass(self._speaker.ask("\n".join(filter(None, lines)), aloud))

    def ask_for_try(self, request: Request) -> None:
        say, refused, preamble = self._say, request.refused, []
        if refused is not None:
            preamble = [say.advice(refused.reason, refused.advice) * (refused.verdict == "retry"), say("once_more")]
        text = say("say_digits", digits=" ".join(request.digits)) if request.digits else say("speak_now")
        self._ask(preamble, text, aloud=bool(request.digits or preamble))

    def ask_for_take(self, progress: Progress) -> None:
        say = self._say
        advice = progress.advice and say.advice(progress.reason, progress.advice)
        if progress.digit:
            self._ask([advice], say("say_digits", digits=progress.digit))
        else:
            self._ask([advice], say(f"{progress.mode}_{'again' if progress.percent else 'first'}"))
