"""Reads a client's events, within limits that the library does not set."""

from __future__ import annotations

import asyncio
from typing import cast

from wyoming.event import Event, async_read_event

MOST_EVENT_BYTES = 1 << 20


class Dropped(Exception):
    """Ends one client's connection, with an `error` event of this text and code."""

    def __init__(self, text: str, code: str) -> None:
        super().__init__(text)
        self.code = code


class _Bounded:
    def __init__(self, reader: asyncio.StreamReader) -> None:
        self._reader, self.readline = reader, reader.readline

    async def readexactly(self, count: int) -> bytes:
        if count > MOST_EVENT_BYTES:
            raise Dropped(f"An event is over the limit of {MOST_EVENT_BYTES >> 20} MiB", "too-large")
        return await self._reader.readexactly(count)


async def read_event(reader: asyncio.StreamReader) -> Event | None:
    """None at the end, which to the library is also a line that is too long, or not JSON."""
    try:
        event = await async_read_event(cast(asyncio.StreamReader, _Bounded(reader)))
        if event is None or (isinstance(event.type, str) and isinstance(event.data, dict)):
            return event
    except (AttributeError, KeyError, TypeError, RecursionError):
        pass
    raise Dropped("That is not a Wyoming event", "bad-event")
