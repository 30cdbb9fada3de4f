"""Both ends of `edge-spkr wyoming`: a made-up speech-to-text service, and a client that sends what it is told to."""

import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np

from support.broker import free_port
from support.needs import need_module
from support.running import Running
from support.speech import RATE

ATTRIBUTION = {"name": "tests", "url": ""}
MODEL = {"name": "bytes", "attribution": ATTRIBUTION, "installed": True, "languages": ["en"]}
INFO = {"asr": [{"name": "counter", "attribution": ATTRIBUTION, "installed": True, "models": [MODEL]}]}


def event(kind, payload=None, **data):
    return need_module("wyoming.event").Event(kind, data, payload)


class _Service(socketserver.StreamRequestHandler):
    """It transcribes audio as its number of bytes. The language that it is asked for makes it misbehave."""

    def handle(self):
        events, heard, language = need_module("wyoming.event"), 0, "en"
        with suppress(OSError):
            while asked := events.read_event(self.rfile):
                language, heard = asked.data.get("language", language), heard + len(asked.payload or b"")
                if language == "fail" and heard:
                    return
                for answer in self.answers(asked.type, language, heard):
                    events.write_event(answer, self.wfile)
                    heard = 0

    def answers(self, kind, language, heard):
        transcript = event("transcript", text=f"{heard} bytes")
        if kind == "describe":
            return [event("info", **INFO)]
        if language == "early":
            return [transcript] * (heard > 0)
        if kind != "audio-stop":
            return []
        time.sleep(0.5 * (language == "slow"))
        parts = [event("transcript-start"), event("transcript-chunk", text="so"), transcript, event("transcript-stop")]
        odd = {"hang": [], "error": [event("error", text="out of memory", code="oom")], "streaming": parts}
        return odd.get(language, [transcript])


@contextmanager
def speech_to_text():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Service) as server:
        server.daemon_threads = True
        server.socket.listen(1024)
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"tcp://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def utterance(samples, language="en"):
    """Its events: transcribe, audio-start, the chunks and audio-stop."""
    form = {"rate": RATE, "width": 2, "channels": 1 if samples.ndim == 1 else samples.shape[1]}
    pcm = (samples * 32000).astype("<i2")
    chunks = [event("audio-chunk", each.tobytes(), **form) for each in np.array_split(pcm, 20) if len(each)]
    return [event("transcribe", language=language), event("audio-start", **form), *chunks, event("audio-stop")]


class Satellite:
    def __init__(self, port):
        self._events, self.socket = need_module("wyoming.event"), socket.create_connection(("127.0.0.1", port), 30)
        self._file = self.socket.makefile("rwb")

    def send(self, *events):
        with suppress(OSError):  # the relay may have said its last already
            for each in events:
                self._events.write_event(each, self._file)
        return self

    def read(self):
        with suppress(ConnectionError):
            return self._events.read_event(self._file)

    def answer(self):
        """A transcript's text, an error's code, or None once the relay has hung up."""
        said = self.read()
        return said and (said.data.get("code") or said.data.get("text", said.type))

    def close(self):
        with suppress(OSError), self.socket:
            self._file.close()


class Relay(Running):
    def __init__(self, store, upstream, *options):
        self.port, self._satellites = free_port(), []
        uri = f"tcp://127.0.0.1:{self.port}"
        super().__init__("wyoming", "--uri", uri, "--upstream", upstream, "--store", store, *options)

    def __enter__(self):
        self.expect("Serving at")
        return self

    def __exit__(self, *_):
        for each in self._satellites:
            each.close()
        super().__exit__()
        assert not any("Traceback" in line or "never" in line for line in self.lines)

    def satellite(self):
        self._satellites.append(Satellite(self.port))
        return self._satellites[-1]

    def say(self, samples, language="en"):
        return self.satellite().send(*utterance(samples, language)).answer()
