"""Opens the microphone for one visit or one enrolment."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..core.model import Model
from ..enrolment import Enrolment
from ..results import Progress, Result
from .guide import as_text, gather_takes
from .microphone import Block, Microphone
from .tries import hear_tries, outcome
from .utterances import Listener

if TYPE_CHECKING:
    from ..verifier import Verifier

SPOKEN_SECONDS = 0.3  # a request that takes longer than this was spoken, and must not be taken for its answer

Ask = Callable[[str], object]
Watch = Callable[[Block], None]


@contextmanager
def listening(
    model: Model, device: str | int | None, channel: int | None, watch: Watch | None = None
) -> Iterator[Listener]:
    with Microphone(device, channel) as microphone:
        listener = Listener(microphone, model, watch)
        listener.hear()  # so that nobody is asked to speak before the device is open
        yield listener


def _asking(listener: Listener, ask: Ask) -> Callable[[object], None]:
    def asked(request: object) -> None:
        began = time.monotonic()
        ask(str(request))
        if time.monotonic() - began > SPOKEN_SECONDS:
            listener.discard()

    return asked


def listen(
    verifier: Verifier,
    name: str | None,
    ask: Ask,
    device: str | int | None,
    channel: int | None,
    *,
    watch: Watch | None = None,
    first_prompt: str | None = None,
) -> Result:
    is_challenge = (
        bool(verifier.candidates(has_prompt=True)) if name is None else verifier.profile(name).mode == "challenge"
    )
    with listening(verifier.scoring().model, device, channel, watch) as listener:
        tries = hear_tries(
            verifier.visit(name), listener, is_challenge, _asking(listener, ask), first_prompt=first_prompt
        )
        return outcome([each.result for each in tries])


def enrol(
    verifier: Verifier,
    enrolment: Enrolment,
    ask: Ask,
    device: str | int | None,
    channel: int | None,
    watch: Watch | None = None,
) -> Progress:
    with listening(verifier.scoring().model, device, channel, watch) as listener:
        asked = _asking(listener, ask)
        gather_takes(enrolment, listener, lambda progress: asked(as_text(progress)))
    enrolment.finish()
    return enrolment.progress
