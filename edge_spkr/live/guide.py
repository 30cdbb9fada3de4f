"""The guided enrolment at a microphone. The core says what to ask for; the terminal and the kiosk only show it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..audio.sources import Audio
from ..core.header import WAIT_SECONDS
from ..enrolment import Enrolment
from ..errors import EnrolmentRefused
from ..results import Progress
from .utterances import Listener

MOST_SILENT_WAITS = 3


def gather_takes(enrolment: Enrolment, listener: Listener, ask: Callable[[Progress], None]) -> list[Audio]:
    """Adds takes until there are enough, and returns the good ones."""
    progress, takes, silent_waits = enrolment.progress, [], 0
    while progress.percent < 100:
        ask(progress)
        if utterance := listener.wait_for_speech(WAIT_SECONDS):
            take = enrolment.add_live(utterance)
            progress, silent_waits = enrolment.progress, 0
            takes += [take] * progress.kept
        else:
            progress, silent_waits = replace(progress, reason="no_speech", kept=False), silent_waits + 1
        if progress.gave_up or silent_waits == MOST_SILENT_WAITS:
            raise EnrolmentRefused(progress.advice, progress.reason)
    return takes


def as_text(progress: Progress) -> str:
    """The next request, after any advice on the last take."""
    request = f"Say {progress.digit}." if progress.digit else f"{progress.request}."
    return "\n".join(filter(None, [progress.advice, progress.count or f"{progress.percent}%", request]))
