"""One request and its answer, on a connection of its own to the speech-to-text service.

The protocol does not say which audio a transcript is of. With one utterance to a connection, there is no doubt.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from wyoming.client import AsyncClient
from wyoming.event import Event

from ..results import Result
from .events import Dropped
from .options import Options
from .speakers import Speakers, Utterance

NAME_SUFFIX = " with edge-spkr"  # Home Assistant lists a service by its name
_BROKEN = (OSError, EOFError, ValueError, KeyError, TypeError, AttributeError)  # a connection, or what came over it


class Exchange:
    def __init__(self, speakers: Speakers, options: Options) -> None:
        self._speakers, self._options = speakers, options
        self._upstream = AsyncClient.from_uri(options.upstream)
        self.utterance: Utterance | None = None
        self._verdict: asyncio.Task[Result] | None = None
        self._asked: asyncio.Future[None] = asyncio.get_running_loop().create_future()  # the request is whole
        self.is_over = False

    @property
    def is_asked(self) -> bool:
        return self._asked.done()

    @asynccontextmanager
    async def _upstreams_turn(self, seconds: float | None) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(seconds):
                yield
        except _BROKEN as error:
            cause = f"no answer in {seconds:g} s" if seconds and isinstance(error, TimeoutError) else error
            text = f"The speech-to-text service at {self._options.upstream} failed: {cause}"
            raise Dropped(text, "upstream-failed") from None

    async def connect(self) -> None:
        async with self._upstreams_turn(self._options.timeout):
            await self._upstream.connect()

    async def send(self, event: Event) -> None:
        if event.type.startswith("audio-") and not self.utterance:
            self.utterance = Utterance(self._speakers)
        if self.utterance and event.type == "audio-chunk":
            await asyncio.to_thread(self.utterance.hear, event)  # first, so that nothing unheard is transcribed
        if event.type == "select-program":
            event = Event(event.type, {**event.data, "name": str(event.data.get("name")).removesuffix(NAME_SUFFIX)})
        if event.type == ("audio-stop" if self.utterance else "describe"):
            self._asked.set_result(None)
            self._judge()
        async with self._upstreams_turn(self._options.timeout):
            if not self.is_over:
                await self._upstream.write_event(event)

    def _judge(self) -> asyncio.Task[Result] | None:
        if self.utterance and not self._verdict:
            self._verdict = asyncio.create_task(asyncio.to_thread(self.utterance.finish))
        return self._verdict

    async def answer(self, reply: Callable[[Event], Awaitable[None]]) -> None:
        """Passes on what the upstream says, to the end of its answer. Its time runs once the request is whole."""
        passing = asyncio.create_task(self._pass_on(reply))
        try:
            await asyncio.wait([passing, self._asked], return_when=asyncio.FIRST_COMPLETED)
            async with self._upstreams_turn(self._options.timeout):
                await passing
        finally:
            passing.cancel()
            await self.close()

    async def _pass_on(self, reply: Callable[[Event], Awaitable[None]]) -> None:
        last = "transcript"
        while not self.is_over and (event := await self._upstream.read_event()):
            if event.type == "error":
                raise Dropped(str(event.data.get("text")), event.data.get("code") or "upstream-failed")
            if passed := await self._as_passed_on(event):
                await reply(passed)
            if event.type == "transcript-start":
                last = "transcript-stop"
            if event.type == (last if self.utterance else "info") and (self.utterance or self.is_asked):
                return
        if not self.is_over and (self.utterance or self.is_asked):
            raise ConnectionError("it hung up")

    async def _as_passed_on(self, event: Event) -> Event | None:
        is_a_take = bool(self.utterance and self.utterance.is_a_take)
        if event.type == "transcript-chunk" and (is_a_take or self._options.withholds_strangers):
            return None  # it comes before the speaker is known
        if event.type == "info":
            programs = [{**each, "name": each["name"] + NAME_SUFFIX} for each in event.data.get("asr", [])]
            return Event(event.type, {**event.data, "asr": programs})
        if event.type == "transcript":
            result = await verdict if (verdict := self._judge()) else Result("retry", "no_speech")
            if not is_a_take:  # only now, or a later utterance's name could stand beside these words
                await asyncio.to_thread(self._speakers.publish, result)
            text = "" if is_a_take else self._options.transcript(str(event.data["text"]), result.name)
            return Event(event.type, {**event.data, "text": text}, event.payload)
        return event

    async def close(self) -> None:
        self.is_over = True
        with suppress(*_BROKEN):
            await asyncio.wait_for(self._upstream.disconnect(), 1)
