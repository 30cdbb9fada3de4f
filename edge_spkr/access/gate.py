"""One attempt at a lock or a kiosk, from counting it to logging it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..errors import MicrophoneError
from ..live.utterances import Utterance
from ..prompts import Prompt
from ..results import Result
from ..store import audit
from ..store.audit import Entry
from ..store.lockout import Lockout
from ..verifier import Verifier
from .guesses import was_chatter


class Cancelled(Exception):
    """Whoever began the attempt has called it off."""


@dataclass(frozen=True)
class Request:
    name: str | None = None  # None to identify
    mode: str | None = None
    prompt_seconds: float | None = None  # None for no prompt
    overheard: bool = False  # nobody pressed or tapped anything, so it may be mere chatter
    is_decoy: bool = False  # listen as usual, and accept nobody


class Gate:
    """Every attempt is counted as a failure before it is heard, so that a power cut cannot undo it.

    It is taken back if it was no guess: the audio failed, it was chatter, or nothing was said and no prompt was
    drawn. A prompt that goes unanswered does count, or someone could draw prompts until one matched a recording.
    """

    def __init__(self, name: str, verifier: Verifier, publish: Callable[[Entry], None]) -> None:
        self._name, self._verifier, self._publish = name, verifier, publish

    def attempt(
        self,
        request: Request,
        lockout: Lockout,
        listen: Callable[[Prompt | None], Utterance | None],
        admit: Callable[[str], None] = lambda name: None,
    ) -> Result | None:
        """`listen` asks for speech and waits for it. Returns None for chatter, and during a delay."""
        if not lockout.count_attempt():
            return None
        prompt, utterance = None if request.prompt_seconds is None else Prompt(request.prompt_seconds), None
        try:
            utterance = listen(prompt)
            result, *others = self._judge(request, utterance, prompt) if utterance else [Result("retry", "no_speech")]
        except (MicrophoneError, Cancelled) as error:
            if isinstance(error, MicrophoneError) or not (utterance or prompt):
                lockout.refund()
            raise
        is_chatter = request.overheard and not result and was_chatter([result, *others])
        if result.accepted and result.name is not None:
            admit(result.name)
            lockout.clear()
        elif is_chatter or result.reason == "audio_lost" or not (utterance or prompt):
            lockout.refund()
        if is_chatter:
            return None
        self.record(Entry.of(self._name, result, request.name))
        return result

    def _judge(self, request: Request, utterance: Utterance, prompt: Prompt | None) -> list[Result]:
        """The answer and then, for overheard speech that was refused, the result for each person."""
        if request.is_decoy or not self._verifier.candidates(prompt is not None, request.mode):
            utterance.record()
            return [Result("reject", "nobody_enrolled")]
        attempt = self._verifier.stream(
            request.name, sample_rate=utterance.sample_rate, prompt=prompt, mode=request.mode
        )
        best = utterance.judge(attempt)
        return [best, *(attempt.results() if request.overheard and not best else [])]

    def record(self, entry: Entry) -> None:
        audit.record(self._verifier.store, entry, self._publish)

    def note(self, kind: str, text: str) -> None:
        self.record(Entry.note(self._name, kind, text))
