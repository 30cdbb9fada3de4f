"""The guided enrolment at a microphone. The terminal and the kiosk differ only in how they show it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..audio.sources import Audio
from ..core.header import MOST_BAD_TAKES
from ..enrolment import Enrolment
from ..errors import EnrolmentRefused
from ..results import Progress
from .utterances import Listener

WAIT_SECONDS = 8.0  # for someone to begin speaking
PAUSES = {"free": 1.2, "phrase": 0.8, "challenge": 0.45}
LONGEST = {"free": 6.0, "phrase": 8.0, "challenge": 3.0}


def _next_request(enrolment: Enrolment) -> tuple[str, str | None]:
    """An instruction, and the take's text."""
    progress = enrolment.progress
    if enrolment.mode == "challenge":
        return f"Say {progress.next_digit}", str(progress.next_digit)
    if enrolment.mode == "phrase":
        return "Say your passphrase again" if progress.percent else "Say your passphrase", None
    return "Keep talking" if progress.percent else "Talk about anything, or read aloud", None


def gather_takes(
    enrolment: Enrolment,
    listener: Listener,
    ask: Callable[[str, str | None, Progress], None],
    heard: Callable[[Progress], None] = lambda progress: None,
) -> list[Audio]:
    """Adds takes until there are enough, and returns the good ones. `ask` gets an instruction, the digit to say if
    there is one, and the progress so far."""
    progress, takes, bad_takes = replace(enrolment.progress, reason="match"), [], 0
    while progress.percent < 100:
        request, digit = _next_request(enrolment)
        ask(request, digit, progress)
        progress = replace(progress, reason="no_speech")
        if utterance := listener.wait_for_speech(WAIT_SECONDS):
            take = utterance.record(PAUSES[enrolment.mode], LONGEST[enrolment.mode])
            progress = replace(progress, reason="audio_lost")
            if not utterance.audio_lost:
                progress = enrolment.add(take.samples, digit, sample_rate=take.sample_rate)
            takes += [take] * progress.kept
        heard(progress)
        bad_takes = 0 if progress.kept else bad_takes + 1
        if bad_takes == MOST_BAD_TAKES:
            raise EnrolmentRefused(progress.advice, progress.reason)
    return takes
