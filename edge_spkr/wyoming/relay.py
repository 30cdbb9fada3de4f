"""One client's connection: divides its events into requests, and gives the answers in order."""

from __future__ import annotations

import asyncio
import logging
import time
from contextlib import suppress

from wyoming.error import Error
from wyoming.event import Event
from wyoming.server import AsyncEventHandler

from .events import Dropped, read_event
from .exchange import Exchange
from .options import Options
from .speakers import Speakers

MOST_CLIENTS = 64
MOST_UNANSWERED = 4  # of one client's requests; its next one waits
_PAUSE_SECONDS = 1.0
_SETTINGS = ("select-program", "transcribe", "audio-start")  # they hold until the client sends them anew

log = logging.getLogger(__name__)


class Relay(AsyncEventHandler):
    def __init__(
        self,
        speakers: Speakers,
        options: Options,
        clients: set[Relay],
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        super().__init__(reader, writer)
        self._speakers, self._options, self._clients = speakers, options, clients
        self._settings: dict[str, Event] = {}
        self._asking: Exchange | None = None
        self._unanswered: list[Exchange] = []
        self._to_answer: asyncio.Queue[Exchange] = asyncio.Queue()
        self._room = asyncio.Semaphore(MOST_UNANSWERED)
        self._heard_at = time.monotonic()
        self._pushed_out = asyncio.Event()

    def _claim_to_stay(self) -> tuple[bool, float]:
        is_speaking = self._is_in_speech and time.monotonic() - self._heard_at < _PAUSE_SECONDS
        return is_speaking or any(each.is_asked for each in self._unanswered), self._heard_at

    @property
    def _is_in_speech(self) -> bool:
        return bool(self._asking and self._asking.utterance)

    def _take_a_place(self) -> None:
        """Turning the newcomer away would let stalled clients keep everyone out."""
        if len(self._clients) >= MOST_CLIENTS:
            idlest = min(self._clients, key=Relay._claim_to_stay)
            self._clients.remove(idlest)
            idlest._pushed_out.set()
        self._clients.add(self)

    async def run(self) -> None:
        self._take_a_place()
        parts = [asyncio.create_task(part) for part in (self._listen(), self._answer(), self._give_way())]
        try:
            ended, _ = await asyncio.wait(parts, return_when=asyncio.FIRST_COMPLETED)
            await ended.pop()
        except Dropped as cause:
            log.warning("A client was dropped. %s", cause)
            with suppress(OSError, ValueError):
                await asyncio.wait_for(self.write_event(Error(str(cause), cause.code).event()), 1)
        except (OSError, EOFError):
            pass  # the client went away
        finally:
            self._clients.discard(self)
            self.writer.close()
            for part in parts:
                part.cancel()
            await asyncio.gather(*parts, return_exceptions=True)
            await asyncio.gather(*(each.close() for each in self._unanswered))
            self.writer.transport.abort()  # a client that does not read would keep it open

    async def _give_way(self) -> None:
        await self._pushed_out.wait()
        raise Dropped(f"There were over {MOST_CLIENTS} clients, and this was the idlest", "too-many-clients")

    async def _listen(self) -> None:
        while event := await self._next_event():
            self._heard_at = time.monotonic()
            await self.handle_event(event)

    async def _next_event(self) -> Event | None:
        try:
            async with asyncio.timeout(self._options.timeout if self._is_in_speech else None):
                return await read_event(self.reader)
        except TimeoutError:
            raise Dropped(f"The audio stalled for {self._options.timeout:g} s", "stalled") from None

    async def handle_event(self, event: Event) -> bool:
        if self._asking and event.type in _SETTINGS and self._asking.utterance:  # the last one never stopped
            await self._asking.close()
        # The rest of an utterance that has had its transcript goes nowhere.
        is_the_rest = self._is_in_speech and event.type in ("audio-chunk", "audio-stop")
        if not self._asking or (self._asking.is_over and not is_the_rest):
            self._asking = await self._new_exchange(event)
        if event.type in _SETTINGS:
            self._settings[event.type] = event
        await self._asking.send(event)
        if self._asking.is_asked:
            self._asking = None
        return True

    async def _new_exchange(self, first: Event) -> Exchange:
        await self._room.acquire()
        exchange = Exchange(self._speakers, self._options)
        self._unanswered.append(exchange)
        await exchange.connect()
        self._to_answer.put_nowait(exchange)
        for kind in _SETTINGS:
            if kind == first.type or not (first.type in _SETTINGS or first.type.startswith("audio-")):
                break
            if kind in self._settings:
                await exchange.send(self._settings[kind])
        return exchange

    async def _answer(self) -> None:
        while exchange := await self._to_answer.get():
            await exchange.answer(self.write_event)
            self._unanswered.remove(exchange)
            self._room.release()
