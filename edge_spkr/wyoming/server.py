"""Stands between a voice pipeline and its speech-to-text service."""

from __future__ import annotations

import asyncio
import logging
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from wyoming.client import AsyncClient
from wyoming.server import AsyncServer

from ..errors import UsageError
from ..lock.config import MqttConfig
from ..lock.mqtt import Publisher
from ..settings import from_table, read_toml
from ..store import profiles
from ..verifier import Verifier
from .enrolling import Enrolling
from .lines import Lines
from .options import Options
from .relay import Relay
from .speakers import Speakers

DEVICE_ID = "voice"  # never the lock's default: an automation that opens the door must not hear these events

log = logging.getLogger(__name__)


def _server(uri: str, upstream: str) -> AsyncServer:
    try:
        if uri == upstream or "stdio" in (uri[:5], upstream[:5]):
            raise ValueError("they must differ, and neither may be stdio")
        AsyncClient.from_uri(upstream)
        return AsyncServer.from_uri(uri)
    except ValueError as error:
        raise UsageError(f"--uri and --upstream are written as tcp://HOST:PORT or unix://PATH: {error}") from None


def _publisher(file: Path, verifier: Verifier) -> Publisher:
    if not isinstance(table := read_toml(file).get("mqtt"), dict):
        raise UsageError(f"{file} has no [mqtt] table")
    config = from_table(MqttConfig, table, file.parent, "mqtt.")
    device_id = f"{table['device_id']}-{DEVICE_ID}" if "device_id" in table else DEVICE_ID
    return Publisher(
        replace(config, device_id=device_id),
        forgets_speaker=True,
        is_enrolled=lambda name: "free" in profiles.modes_of(verifier.store, name),
    )


async def _serve(server: AsyncServer, uri: str, speakers: Speakers, options: Options) -> None:
    running = asyncio.create_task(server.run(partial(Relay, speakers, options, set())))
    if not (await asyncio.wait([running], timeout=0.2))[0]:
        log.info("Serving at %s, in front of %s", uri, options.upstream)
    await running


def serve(verifier: Verifier, uri: str, options: Options, mqtt_file: Path | None, enrolling: Enrolling | None) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[logging.StreamHandler(Lines(2))])
    server = _server(uri, options.upstream)
    if options.tag:
        log.warning("--tag is for an LLM conversation agent. Assist's default agent misreads tagged commands.")
    if enrolling:
        log.info("Enrolling %s: say a few long sentences to a satellite. They will not be acted on.", enrolling.name)
    elif not verifier.candidates(False, "free"):
        log.warning("Nobody is enrolled in free mode, so nobody will be named. See --enroll.")
    with closing(_publisher(mqtt_file, verifier)) if mqtt_file else nullcontext() as publisher:
        asyncio.run(_serve(server, uri, Speakers(verifier, publisher, enrolling), options))
