"""Cuts utterances from an endless stream of blocks, where the core says that they start and end."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..attempt import Attempt
from ..audio.sources import Audio, speech_clarity
from ..core.frontend import Endpointer, Frontend
from ..core.header import PRE_ROLL_SECONDS
from ..core.model import Model
from ..errors import SilentMicrophone
from ..results import Result
from .microphone import Block, BlockSource

# For when nothing else says where an utterance ends.
PAUSE_SECONDS, LONGEST_SECONDS = 1.6, 15.0
SKIPPED_PAUSE_SECONDS, LONGEST_SKIP_SECONDS = 0.6, 6.0


@dataclass(frozen=True)
class _Heard:
    block: Block
    frames: list[np.ndarray]  # for each channel

    @property
    def seconds(self) -> float:
        return len(self.block.samples) / self.block.sample_rate


class Listener:
    """Runs only the front end until someone speaks. `watch` sees every block, for a level meter or a watchdog.

    A wait that can be `interrupted` is one that goes on for hours, so it saves power by not hurrying."""

    def __init__(self, source: BlockSource, model: Model, watch: Callable[[Block], None] | None = None) -> None:
        self._source, self._model, self._watch = source, model, watch
        self._frontends: list[Frontend] = []
        self._latest: Utterance | None = None

    def hear(self, hurry: bool = True) -> _Heard:
        block = self._source.read(hurry)
        channels = block.samples.shape[1]
        if len(self._frontends) != channels or self._frontends[0].sample_rate != block.sample_rate:
            self._frontends = [Frontend(self._model, block.sample_rate) for _ in range(channels)]
        if self._watch:
            self._watch(block)
        columns = [column.copy() for column in block.samples.T]
        if channels == 2 and np.array_equal(*columns):  # a mono microphone that is offered as stereo
            return _Heard(block, [self._frontends[0].push(columns[0])] * 2)
        return _Heard(block, list(map(Frontend.push, self._frontends, columns)))

    def discard(self) -> None:
        self._source.discard()
        self._frontends = []  # they still hold the last frames
        self._latest = None

    def wait_for_speech(
        self, seconds: float = float("inf"), interrupted: Callable[[], bool] | None = None
    ) -> Utterance | None:
        recent: deque[_Heard] = deque()
        waiting = Endpointer(self._model)  # it has no state until speech starts, so one serves every channel
        is_dead = True
        while seconds > 0 and not (interrupted and interrupted()):
            heard = self.hear(hurry=interrupted is None)
            seconds, is_dead = seconds - heard.seconds, is_dead and heard.block.is_dead
            if recent and (heard.block.after_loss or _format(recent[0].block) != _format(heard.block)):
                recent.clear()
            recent.append(heard)
            while sum(each.seconds for each in recent) - recent[0].seconds > PRE_ROLL_SECONDS + heard.seconds:
                recent.popleft()
            if any(waiting.push(frames) for frames in heard.frames):
                self._latest = Utterance(self, self._model, list(recent))
                return self._latest
        if is_dead and not interrupted:
            raise SilentMicrophone
        return None

    def skip_latest(self) -> None:
        if self._latest:
            self._latest.skip()

    def idle(self, seconds: float, interrupted: Callable[[], bool] | None = None) -> None:
        """Lets audio pass, so that faults are still noticed and the noise floor is known."""
        while seconds > 0 and not (interrupted and interrupted()):
            seconds -= self.hear(hurry=interrupted is None).seconds


def _format(block: Block) -> tuple[int, int]:
    return block.sample_rate, block.samples.shape[1]


class Utterance:
    def __init__(self, listener: Listener, model: Model, start: list[_Heard]) -> None:
        self._listener, self._pending = listener, deque(start)
        self.sample_rate = start[-1].block.sample_rate
        self._channel = int(np.argmax([speech_clarity(f) if f["voiced"].any() else -np.inf for f in start[-1].frames]))
        self.audio_lost = start[-1].block.after_loss
        self._taken: list[np.ndarray] = []
        self._endpointer, self._has_begun, self._captured_at = Endpointer(model), False, 0.0

    def blocks(self) -> Iterator[np.ndarray]:
        """Until audio is lost. Whoever takes them says when the utterance is over."""
        while not self.audio_lost:
            heard = self._pending.popleft() if self._pending else self._listener.hear()
            self.audio_lost |= heard.block.after_loss and self._has_begun
            self._has_begun, self._captured_at = True, heard.block.captured_at
            self._endpointer.push(heard.frames[self._channel])
            self._taken.append(heard.block.samples[:, self._channel])
            yield self._taken[-1]

    def audio(self) -> Audio:
        """All that `blocks` has given."""
        return Audio(np.concatenate([np.zeros(0, np.int32), *self._taken]), self.sample_rate)

    def _has_ended(self, pause_seconds: float, longest_seconds: float) -> bool:
        return not self._pending and self._endpointer.ended(pause_seconds, longest_seconds)

    def skip(self, pause_seconds: float = SKIPPED_PAUSE_SECONDS) -> None:
        """Waits for its end, so that what is left of it does not start another."""
        blocks = self.blocks()
        while not self._has_ended(pause_seconds, LONGEST_SKIP_SECONDS) and next(blocks, None) is not None:
            pass

    def judge(self, attempt: Attempt, is_late: Callable[[], bool] = lambda: False) -> Result:
        """Feeds the attempt until it is over."""
        for samples in self.blocks():
            attempt.push(samples)
            is_blind = attempt.pause_seconds is None and self._has_ended(PAUSE_SECONDS, LONGEST_SECONDS)
            if attempt.is_over or is_blind or is_late():
                break
        if self.audio_lost:
            attempt.audio_lost()
        waited = (PAUSE_SECONDS if attempt.pause_seconds is None else attempt.pause_seconds) + max(
            time.monotonic() - self._captured_at, 0
        )
        return replace(attempt.finish(), end_of_speech_ms=round(waited * 1000))
