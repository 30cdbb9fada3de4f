"""Opens the microphone for one visit or one enrolment."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..core.model import Model
from ..enrolment import Enrolment
from ..results import Progress, Result
from ..visit import Visit
from .guide import as_text, gather_takes
from .microphone import Block, Microphone
from .tries import hear_tries, outcome
from .utterances import Listener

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
    model: Model,
    visit: Visit,
    ask: Ask,
    device: str | int | None,
    channel: int | None,
    *,
    watch: Watch | None = None,
    first_prompt: str | None = None,
) -> Result:
    with listening(model, device, channel, watch) as listener:
        tries = hear_tries(visit, listener, visit.needs_prompts(), _asking(listener, ask), first_prompt=first_prompt)
        return outcome([each.result for each in tries])


def enrol(
    model: Model,
    enrolment: Enrolment,
    ask: Ask,
    device: str | int | None,
    channel: int | None,
    watch: Watch | None = None,
) -> Progress:
    with listening(model, device, channel, watch) as listener:
        asked = _asking(listener, ask)
        gather_takes(enrolment, listener, lambda progress: asked(as_text(progress)))
    enrolment.finish()
    return enrolment.progress
