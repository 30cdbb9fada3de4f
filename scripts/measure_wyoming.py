"""What `edge-spkr wyoming` adds to the wait from the end of the audio to the transcript, with four people enrolled."""

from __future__ import annotations

import asyncio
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

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from edge_spkr import Verifier
from support.broker import free_port
from support.running import Running
from support.speech import RATE, reader


class Instant(AsyncEventHandler):
    async def handle_event(self, event: Event) -> bool:
        if AudioStop.is_type(event.type):
            await self.write_event(Transcript("lights on").event())
        return True


async def wait_ms(uri: str, samples: np.ndarray) -> float:
    async with AsyncClient.from_uri(uri) as client:
        await client.write_event(AudioStart(RATE, 2, 1).event())
        for block in np.array_split((samples * 32000).astype("<i2"), 100):
            await client.write_event(AudioChunk(RATE, 2, 1, block.tobytes()).event())
            await asyncio.sleep(0.003)
        ended = time.perf_counter()
        await client.write_event(AudioStop().event())
        await client.read_event()
        return 1000 * (time.perf_counter() - ended)


async def main(store: str) -> None:
    upstream, proxy = (f"tcp://127.0.0.1:{free_port()}" for _ in range(2))
    await AsyncServer.from_uri(upstream).start(Instant)
    with Running("wyoming", "--uri", proxy, "--upstream", upstream, "--store", store) as running:
        running.expect("Serving at")
        clips = [reader(number % 8)[4][: 3 * RATE] for number in range(24)]
        added = [await wait_ms(proxy, clip) - await wait_ms(upstream, clip) for clip in clips]
    print(f"added: median {np.median(added):.1f} ms, longest {max(added):.1f} ms")


with tempfile.TemporaryDirectory() as folder:
    with Verifier(folder) as verifier:
        for number in range(4):
            verifier.enroll(str(number), reader(number)[:3], sample_rate=RATE)
    asyncio.run(main(folder))
