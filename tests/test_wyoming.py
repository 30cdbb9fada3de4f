"""edge-spkr wyoming, between the library's own client and server."""

import asyncio
import json
import threading
from contextlib import contextmanager

import numpy as np
import pytest

from support import speech
from support.broker import free_port
from support.needs import need_module
from support.running import Running
from support.sound_server import wait_until
from support.speech import RATE


@pytest.fixture
def upstream():
    """It transcribes audio as its number of bytes. The language that it is asked for can make it fail or hang."""
    server, asr = need_module("wyoming.server"), need_module("wyoming.asr")

    class Service(server.AsyncEventHandler):
        heard, language = 0, None

        async def handle_event(self, event):
            self.language, self.heard = (
                event.data.get("language", self.language),
                self.heard + len(event.payload or b""),
            )
            if event.type == "audio-stop" and self.language == "en":
                await self.write_event(asr.Transcript(f"{self.heard} bytes").event())
                self.heard = 0
            return not (self.language == "fail" and self.heard)

    loop, uri = asyncio.new_event_loop(), f"tcp://127.0.0.1:{free_port()}"
    serving = server.AsyncServer.from_uri(uri)
    loop.run_until_complete(serving.start(Service))
    (thread := threading.Thread(target=loop.run_forever)).start()
    yield uri
    asyncio.run_coroutine_threadsafe(serving.stop(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@contextmanager
def proxy(verifier, upstream, *options):
    """Gives a function that speaks each clip at a satellite of its own, all at once, and returns the answers."""
    from wyoming.asr import Transcribe
    from wyoming.audio import AudioChunk, AudioStart, AudioStop
    from wyoming.client import AsyncClient

    async def satellite(samples, language):
        async with AsyncClient.from_uri(uri) as client:
            answer = asyncio.create_task(client.read_event())
            pcm = np.array_split((samples * 32000).astype("<i2"), 50)
            chunks = [AudioChunk(RATE, 2, 1, each.tobytes()) for each in pcm]
            for each in (Transcribe(language=language), AudioStart(RATE, 2, 1), *chunks, AudioStop()):
                if not answer.done():
                    await client.write_event(each.event())
                    await asyncio.sleep(0.002)
            return await asyncio.wait_for(answer, 20)

    async def all_at_once(clips, languages):
        return await asyncio.gather(*map(satellite, clips, languages or ["en"] * len(clips)))

    def speak(*clips, languages=None):
        return [each.data.get("code") or each.data["text"] for each in asyncio.run(all_at_once(clips, languages))]

    uri = f"tcp://127.0.0.1:{free_port()}"
    with Running(
        "wyoming", "--uri", uri, "--upstream", upstream, "--store", verifier.store.folder, *options
    ) as running:
        running.expect("Serving at")
        speak.running = running
        yield speak


def test_two_satellites_at_once_are_named_and_a_stranger_is_withheld(verifier, upstream):
    ann, bo, stranger = map(speech.reader, (0, 1, 3))
    for name, takes in (("Ann {text}", ann), ("Bo", bo)):
        verifier.enroll(name, takes[:3], sample_rate=RATE)
    with proxy(verifier, upstream, "--tag", "--withhold-strangers") as speak:
        assert speak(ann[4], bo[4], stranger[1]) == ["[Ann {text}] 160000 bytes", "[Bo] 160000 bytes", ""]


def test_the_name_is_published_before_the_transcript_and_a_stranger_clears_it(verifier, upstream, broker, tmp_path):
    cast, (client, heard) = speech.synthetic_cast(), broker.watch()
    verifier.enroll("ann", cast.takes, sample_rate=RATE)
    settings = f'host = "127.0.0.1"\nport = {broker.port}\nusername = "door"\npassword = "secret"\ntls = true'
    (tmp_path / "mqtt.toml").write_text(f'[mqtt]\n{settings}\nca_file = "server.pem"\n')
    with proxy(verifier, upstream, "--mqtt", tmp_path / "mqtt.toml") as speak:
        wait_until(lambda: heard.get("edge-spkr/voice/status") == "online")
        for clip, name in ((cast.owner, "ann"), (cast.stranger, None)):
            assert speak(clip) == [f"{2 * len(clip)} bytes"]
            if name is None:
                speak.running.process.kill()  # so whatever arrives was sent before the transcript
            wait_until(lambda name=name: heard.get("edge-spkr/voice/speaker") == json.dumps({"name": name}))
    assert not any(topic.startswith("edge-spkr/door") for topic in heard)
    client.disconnect()


def test_an_upstream_that_fails_or_hangs_is_an_error_for_that_satellite_alone(verifier, upstream):
    clip = speech.synthetic("owner-attempt")
    with proxy(verifier, upstream, "--timeout", 1) as speak:
        answers = speak(clip, clip, clip, languages=["fail", "hang", "en"])
        assert answers == ["upstream-failed", "upstream-failed", f"{2 * len(clip)} bytes"]
    with proxy(verifier, f"tcp://127.0.0.1:{free_port()}") as speak:
        assert speak(clip) == ["upstream-failed"]


def test_enrolling_through_a_satellite(verifier, upstream):
    takes = speech.reader(0)
    with proxy(verifier, upstream, "--enroll", "ann", "--tag", "{name}: {text}") as speak:
        said = [speak(take)[0] for take in takes[:5]]
    assert said[:3] == [""] * 3 and said[4] == "ann: 160000 bytes" and verifier.profile("ann").mode == "free"
