"""What to ask for next in a guided enrolment. The terminal and the kiosk share it."""

from __future__ import annotations

from dataclasses import replace

from ..audio.sources import Audio
from ..enrolment import Enrolment
from ..results import Progress
from .utterances import Utterance

MOST_BAD_TAKES = 5  # in a row
PAUSES = {"free": 1.2, "phrase": 0.8, "challenge": 0.45}
LONGEST = {"free": 6.0, "phrase": 8.0, "challenge": 3.0}


def next_request(enrolment: Enrolment) -> tuple[str, str | None]:
    """An instruction, and the take's text."""
    progress = enrolment.progress
    if enrolment.mode == "challenge":
        digit = progress.digit_takes.index(min(progress.digit_takes))
        return f"Say {digit}", str(digit)
    if enrolment.mode == "phrase":
        return "Say your passphrase again" if progress.percent else "Say your passphrase", None
    return "Keep talking" if progress.percent else "Talk about anything, or read aloud", None


def add_take(
    enrolment: Enrolment, utterance: Utterance | None, text: str | None, kept: list[Audio] | None = None
) -> Progress:
    """A good take is also appended to `kept`."""
    if utterance is None:
        return replace(enrolment.progress, reason="no_speech")
    take = utterance.record(PAUSES[enrolment.mode], LONGEST[enrolment.mode])
    if utterance.audio_lost:
        return replace(enrolment.progress, reason="audio_lost")
    progress = enrolment.add(take.samples, text, sample_rate=take.sample_rate)
    if progress.kept and kept is not None:
        kept.append(take)
    return progress
