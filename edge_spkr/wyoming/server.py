"""Stands between a voice pipeline and its speech-to-text service, and passes every event on as it comes."""

from __future__ import annotations

import asyncio
import logging
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..enrolment import Enrolment
from ..errors import UsageError, missing_extra, require_within
from ..lock.config import MqttConfig
from ..lock.mqtt import Publisher
from ..settings import from_table, read_toml
from ..verifier import Verifier
from .speakers import Speakers, Utterance

try:
    from wyoming.asr import Transcript, TranscriptChunk
    from wyoming.audio import AudioChunk, AudioStart, AudioStop
    from wyoming.client import AsyncClient
    from wyoming.error import Error
    from wyoming.event import Event
    from wyoming.info import Describe, Info
    from wyoming.server import AsyncEventHandler, AsyncServer
except ImportError:
    raise missing_extra("edge-spkr wyoming", "wyoming") from None

DEVICE_ID = "voice"  # never the lock's default: an automation that opens the door must not hear these events
_BROKEN = (OSError, EOFError, TimeoutError, KeyError, TypeError)  # a connection, or what came over it

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    upstream: str
    tag: str | None = None
    withholds_strangers: bool = False
    timeout: float = 30.0  # for the upstream to connect, to take audio, and to answer

    def __post_init__(self) -> None:
        require_within("--timeout", self.timeout, 0.1, 3600)
        if self.tag is not None and not ("{name}" in self.tag and "{text}" in self.tag):
            raise UsageError('--tag needs both {name} and {text}, as in "[{name}] {text}"')

    def transcript(self, text: str, name: str | None) -> str:
        if name is None:
            return "" if self.withholds_strangers else text
        if self.tag is None or not text.strip():
            return text
        return text.strip().join(part.replace("{name}", name) for part in self.tag.split("{text}"))


class Relay(AsyncEventHandler):
    """One connection from the pipeline, and its own to the upstream."""

    def __init__(self, speakers: Speakers, options: Options, *streams: Any) -> None:
        super().__init__(*streams)
        self._speakers, self._options = speakers, options
        self._upstream: AsyncClient | None = None
        self._answers: asyncio.Task[None] | None = None
        self._patience = asyncio.timeout(None)
        self._utterance: Utterance | None = None
        self._name: asyncio.Task[str | None] | None = None

    async def run(self) -> None:
        with suppress(*_BROKEN):  # the pipeline went away
            await super().run()

    async def handle_event(self, event: Event) -> bool:
        try:
            async with asyncio.timeout(self._options.timeout):
                await (await self._connected()).write_event(event)
        except _BROKEN as error:
            await self._fail(error)
            return False
        if AudioStart.is_type(event.type) or (AudioChunk.is_type(event.type) and not self._utterance):
            self._utterance, self._name = Utterance(self._speakers), None
        if AudioChunk.is_type(event.type) and self._utterance and not self._name:
            chunk = AudioChunk.from_event(event)
            self._utterance.hear(chunk.audio, chunk.rate, chunk.width, chunk.channels)
        is_waiting = AudioStop.is_type(event.type) and self._utterance and not self._name
        if is_waiting:
            self._identify()
        if (is_waiting or Describe.is_type(event.type)) and self._answers and not self._answers.done():
            with suppress(RuntimeError):  # it has just run out
                self._patience.reschedule(asyncio.get_running_loop().time() + self._options.timeout)
        return True

    async def _connected(self) -> AsyncClient:
        if not self._upstream or (self._answers and self._answers.done()):
            self._upstream = AsyncClient.from_uri(self._options.upstream)
            await self._upstream.connect()
            self._patience, self._answers = (
                asyncio.timeout(None),
                asyncio.create_task(self._pass_answers(self._upstream)),
            )
            await asyncio.sleep(0)  # it starts
        return self._upstream

    def _identify(self) -> None:
        if self._utterance and not self._name:
            self._name = asyncio.create_task(asyncio.to_thread(self._utterance.finish))

    async def _pass_answers(self, upstream: AsyncClient) -> None:
        try:
            async with self._patience:
                while event := await upstream.read_event():
                    if any(kind.is_type(event.type) for kind in (Transcript, Info, Error)):
                        self._patience.reschedule(None)
                    if passed := await self._as_passed_on(event):
                        await self.write_event(passed)
                # Some services hang up after each answer.
                if self._patience.when() is not None or (self._utterance and not self._name):
                    raise ConnectionError("it hung up")
        except _BROKEN as error:
            await self._fail(error)
        finally:
            with suppress(*_BROKEN):
                await asyncio.wait_for(upstream.disconnect(), 1)

    async def _as_passed_on(self, event: Event) -> Event | None:
        is_a_take = bool(self._utterance and self._utterance.is_a_take)
        if TranscriptChunk.is_type(event.type) and (is_a_take or self._options.withholds_strangers):
            return None  # it comes before the speaker is known
        if not Transcript.is_type(event.type):
            return event
        self._identify()
        name = await self._name if self._name else None
        text = "" if is_a_take else self._options.transcript(str(event.data["text"]), name)
        return Event(event.type, {**event.data, "text": text}, event.payload)

    async def _fail(self, error: BaseException) -> None:
        cause = (
            f"no answer in {self._options.timeout:g} s"
            if isinstance(error, TimeoutError)
            else str(error) or "it hung up"
        )
        log.warning("the speech-to-text service at %s failed: %s", self._options.upstream, cause)
        with suppress(*_BROKEN):
            await self.write_event(Error(f"The speech-to-text service failed: {cause}", "upstream-failed").event())
        self.writer.close()

    async def disconnect(self) -> None:
        if self._answers:
            self._answers.cancel()


async def _serve(server: AsyncServer, uri: str, speakers: Speakers, options: Options) -> None:
    running = asyncio.create_task(server.run(partial(Relay, speakers, options)))
    if not (await asyncio.wait([running], timeout=0.2))[0]:
        log.info("Serving at %s, in front of %s", uri, options.upstream)
    await running


def serve(verifier: Verifier, uri: str, options: Options, mqtt_file: Path | None, enrolment: Enrolment | None) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        if uri == options.upstream or "stdio" in (uri[:5], options.upstream[:5]):
            raise ValueError("they must differ, and neither may be stdio")
        server = AsyncServer.from_uri(uri)
        AsyncClient.from_uri(options.upstream)
    except ValueError as error:
        raise UsageError(f"--uri and --upstream are written as tcp://HOST:PORT or unix://PATH: {error}") from None
    if not (enrolment or verifier.candidates(False, "free")):
        log.warning("Nobody is enrolled in free mode, so nobody will be named. See --enroll.")
    with ExitStack() as stack:
        publisher = None
        if mqtt_file:
            if not isinstance(table := read_toml(mqtt_file).get("mqtt"), dict):
                raise UsageError(f"{mqtt_file} has no [mqtt] table")
            config = from_table(MqttConfig, table, mqtt_file.parent, "mqtt.")
            device_id = f"{table['device_id']}-{DEVICE_ID}" if "device_id" in table else DEVICE_ID
            publisher = Publisher(replace(config, device_id=device_id), forgets_speaker=True)
            stack.callback(publisher.close)
        if enrolment:
            log.info(
                "Enrolling %s: say a few long sentences to a satellite. They will not be acted on.", enrolment.name
            )
        asyncio.run(_serve(server, uri, Speakers(verifier, publisher, enrolment), options))
