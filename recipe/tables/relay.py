"""What `edge-spkr wyoming` adds to the wait for a transcript. Everything listens on the loopback address."""

from __future__ import annotations

import asyncio
import socket
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from wyoming.asr import Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient
from wyoming.event import Event
from wyoming.server import AsyncEventHandler, AsyncServer

from edge_spkr import Verifier
from edge_spkr.core.header import RATE
from edge_spkr.errors import UsageError

from ..work import Work, read_sound
from .folds import Rows, speaker_of, trial_folder

PEOPLE, UTTERANCES = 4, 24


class _InstantTranscriber(AsyncEventHandler):
    async def handle_event(self, event: Event) -> bool:
        if AudioStop.is_type(event.type):
            await self.write_event(Transcript("lights on").event())
        return True


def _free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"tcp://127.0.0.1:{server.getsockname()[1]}"


async def _wait_ms(address: str, samples: np.ndarray) -> float:
    async with AsyncClient.from_uri(address) as client:
        await client.write_event(AudioStart(RATE, 2, 1).event())
        for block in np.array_split((samples * 32000).astype("<i2"), 100):
            await client.write_event(AudioChunk(RATE, 2, 1, block.tobytes()).event())
            await asyncio.sleep(0.003)
        ended = time.perf_counter()
        await client.write_event(AudioStop().event())
        await client.read_event()
        return 1000 * (time.perf_counter() - ended)


async def _added_ms(store: str, files: list[Path]) -> list[float]:
    upstream, relay = _free_address(), _free_address()
    await AsyncServer.from_uri(upstream).start(_InstantTranscriber)
    command = ["-m", "edge_spkr", "wyoming", "--uri", relay, "--upstream", upstream, "--store", store]
    process = await asyncio.create_subprocess_exec(
        sys.executable, *command, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.STDOUT
    )
    assert process.stdout
    try:
        await process.stdout.readuntil(b"Serving at")
    except asyncio.IncompleteReadError as ended:
        raise UsageError(f"the relay did not start: {ended.partial.decode()}") from None
    try:
        return [await _wait_ms(relay, clip) - await _wait_ms(upstream, clip) for clip in map(read_sound, files)]
    finally:
        process.terminate()
        await process.communicate()


def relay(work: Work) -> Rows:
    """What the Wyoming relay adds from the end of the audio to the transcript, with four people enrolled"""
    yield ["Network", "Median, ms", "Longest, ms"]
    trials = trial_folder(work, "free")
    people = list({speaker_of(name): name for name in trials.takes}.values())[:PEOPLE]
    files = [trials.folder / trial.file for trial in trials.trials if trial.profile == people[0]][:UTTERANCES]
    for network in work.networks:
        with tempfile.TemporaryDirectory() as store:
            with Verifier(store, model=work.model(network)) as verifier:
                for name in people:
                    verifier.enroll(name, [trials.folder / take.file for take in trials.takes[name]])
            added = asyncio.run(_added_ms(store, files))
        yield [f"`{network}`", f"{np.median(added):.1f}", f"{max(added):.1f}"]
