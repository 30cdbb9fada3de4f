"""edge-spkr wyoming, between a client and a service that speak through the protocol's own library."""

import fcntl
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import edge_spkr
from support import speech
from support.broker import free_port
from support.needs import need_module
from support.satellite import Relay, Satellite, event, speech_to_text, utterance
from support.sound_server import wait_until
from support.speech import RATE

OWNER, STRANGER = speech.synthetic("owner-attempt"), speech.synthetic("stranger-attempt")
PLAIN, NAMED = f"{2 * len(OWNER)} bytes", f"[ann] {2 * len(OWNER)} bytes"
BRIEF = OWNER[:200]


@pytest.fixture(scope="module")
def upstream():
    need_module("wyoming")
    with speech_to_text() as uri:
        yield uri


@pytest.fixture(scope="module")
def relay(upstream, tmp_path_factory):
    """It tags and withholds, so that each transcript shows its verdict."""
    with edge_spkr.Verifier(tmp_path_factory.mktemp("store")) as verifier:
        speech.enrol_synthetic(verifier, "ann", "free")
    with Relay(verifier.store.folder, upstream, "--tag", "--withhold-strangers") as running:
        yield running


def test_satellites_that_speak_at_once_are_named_and_a_stranger_is_withheld(verifier, upstream):
    ann, bo, stranger = map(speech.reader, (0, 1, 3))
    for name, takes in (("Ann {text}", ann), ("Bo", bo)):
        verifier.enroll(name, takes[:3], sample_rate=RATE)
    with Relay(verifier.store.folder, upstream, "--tag", "--withhold-strangers") as relay:
        satellites = [relay.satellite() for _ in range(3)]
        for events in zip(*map(utterance, (ann[4], bo[4], stranger[1])), strict=True):
            for satellite, each in zip(satellites, events, strict=True):
                satellite.send(each)
        assert [each.answer() for each in satellites] == ["[Ann {text}] 160000 bytes", "[Bo] 160000 bytes", ""]


@pytest.mark.parametrize(
    ("events", "answers"),
    [
        (lambda: utterance(STRANGER, "slow") + utterance(OWNER), ["", NAMED]),
        (lambda: utterance(OWNER, "slow") + utterance(STRANGER), [NAMED, ""]),
        (lambda: utterance(OWNER) + utterance(STRANGER)[2:] + utterance(OWNER)[2:], [NAMED, "", NAMED]),
        (lambda: utterance(STRANGER)[:-1] + utterance(OWNER)[1:], [NAMED]),
        (lambda: utterance(OWNER)[:-1] + utterance(STRANGER), [""]),
        (lambda: utterance(OWNER) + utterance(STRANGER)[-1:], [NAMED, ""]),
        (lambda: utterance(BRIEF, "slow") + utterance(BRIEF) * 8 + utterance(OWNER), [""] * 9 + [NAMED]),
        (lambda: utterance(STRANGER, "early") + utterance(OWNER), ["", NAMED]),
        (lambda: utterance(OWNER, "streaming"), ["transcript-start", NAMED, "transcript-stop"]),
    ],
    ids=["overlap", "reversed", "no-start", "no-stop", "no-stop-reversed", "stop-twice", "many", "early", "streaming"],
)
def test_each_transcript_on_one_connection_has_its_own_verdict(relay, events, answers):
    satellite = relay.satellite().send(*events(), event("describe"))
    assert [satellite.answer() for _ in range(len(answers) + 1)] == [*answers, "info"]


def test_the_relay_has_a_name_of_its_own(relay):
    info = need_module("wyoming.info").Info.from_event(relay.satellite().send(event("describe")).read())
    assert [(each.name, each.models[0].languages) for each in info.asr] == [("counter with edge-spkr", ["en"])]


@pytest.mark.parametrize("side", [0, 1])
def test_stereo_with_a_dead_channel(relay, side):
    said = [relay.say(np.column_stack([x, 0 * x][:: 1 - 2 * side])) for x in (OWNER, STRANGER)]
    assert said == [f"[ann] {4 * len(OWNER)} bytes", ""]


def test_a_stream_with_no_audio_has_no_speech(relay):
    printed = len(relay.lines)
    assert relay.say(OWNER[:0]) == ""
    wait_until(lambda: any('"reason": "no_speech"' in line for line in relay.lines[printed:]))


@pytest.mark.parametrize("change", [{"rate": "fast"}, {"width": [2]}, {"channels": 0}, {"rate": 8000}])
def test_audio_that_cannot_be_judged_names_nobody(relay, change):
    events = utterance(OWNER)
    events[-2].data.update(change)
    assert relay.satellite().send(*events).answer() == ""


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"[1]", "bad-event"),
        (b"{}", "bad-event"),
        (b'{"type": 7}', "bad-event"),
        (b'{"type": "transcribe", "data": [1]}', "bad-event"),
        (b'{"type": "audio-chunk", "payload_length": "all"}', "bad-event"),
        (b"[" * 60_000, "bad-event"),
        (b'{"type": "audio-chunk", "payload_length": 300000000}', "too-large"),
        (b'{"type": "audio-chunk", "data_length": 300000000}', "too-large"),
    ],
    ids=range(8),
)
def test_a_bad_event_ends_that_connection_alone(relay, line, code):
    speaking, bad = relay.satellite().send(*utterance(OWNER)[:-1]), relay.satellite()
    bad.socket.sendall(line + b"\n")
    assert [bad.answer(), bad.answer(), speaking.send(event("audio-stop")).answer()] == [code, None, NAMED]


def test_stalled_clients_give_way_to_those_who_speak(relay):
    stalled = [relay.satellite().send(*utterance(BRIEF)[: number % 4]) for number in range(200)]
    assert relay.say(OWNER) == NAMED and stalled[0].answer() == "too-many-clients"
    wait_until(lambda: len(list(Path(f"/proc/{relay.process.pid}/fd").iterdir())) < 150)
    for each in stalled:
        each.close()


def test_output_that_nobody_reads_holds_nothing_up(verifier, upstream):
    port = free_port()
    options = ["--uri", f"tcp://127.0.0.1:{port}", "--upstream", upstream, "--store", verifier.store.folder]
    command = [sys.executable, "-m", "edge_spkr", "wyoming", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            next(line for line in process.stdout if b"Serving at" in line)
            fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, 4096)
            satellite = Satellite(port)
            assert {satellite.send(*utterance(BRIEF[:1])).answer() for _ in range(30)} == {"2 bytes"}
            satellite.close()
        finally:
            process.kill()


def test_an_upstream_that_fails_or_hangs_is_an_error_for_that_satellite_alone(verifier, upstream):
    with Relay(verifier.store.folder, upstream, "--timeout", 2) as relay:
        satellites = [relay.satellite().send(*utterance(OWNER, each)) for each in ("fail", "hang", "error")]
        stalled = relay.satellite().send(*utterance(OWNER)[:3])
        assert relay.say(OWNER) == PLAIN and stalled.answer() == "stalled"
        assert [each.answer() for each in satellites * 2] == ["upstream-failed"] * 2 + ["oom"] + [None] * 3
    with Relay(verifier.store.folder, f"tcp://127.0.0.1:{free_port()}") as relay:
        assert relay.satellite().send(event("describe")).answer() == "upstream-failed"


@pytest.mark.parametrize("ending", ["stranger", "removal", "stop"])
def test_the_name_is_published_before_the_transcript_and_then_cleared(verifier, upstream, broker, tmp_path, ending):
    speech.enrol_synthetic(verifier, "ann", "free")
    client, heard = broker.watch()
    settings = f'host = "127.0.0.1"\nport = {broker.port}\nusername = "door"\npassword = "secret"\ntls = true'
    (tmp_path / "mqtt.toml").write_text(f'[mqtt]\n{settings}\nca_file = "server.pem"\n')

    def shows(name):
        return wait_until(lambda: heard.get("edge-spkr/voice/speaker") == json.dumps({"name": name}))

    with Relay(verifier.store.folder, upstream, "--mqtt", tmp_path / "mqtt.toml") as relay:
        wait_until(lambda: heard.get("edge-spkr/voice/status") == "online")
        assert relay.say(OWNER) == PLAIN and shows("ann")
        if ending == "stranger":
            assert relay.say(STRANGER) == f"{2 * len(STRANGER)} bytes"
            relay.process.kill()  # so whatever arrives was sent before the transcript
        elif ending == "removal":
            verifier.remove("ann")
        else:
            relay.process.terminate()
        assert shows(None)
    assert not any(topic.startswith("edge-spkr/door") for topic in heard)
    client.disconnect()


@pytest.mark.parametrize("housemates_turn", [0, 2])
def test_enrolling_through_a_satellite_leaves_out_a_housemate(verifier, upstream, housemates_turn):
    ann, housemate = speech.reader(0), speech.reader(3)
    takes = [*ann[:housemates_turn], housemate[0], *ann[housemates_turn:4]]
    with Relay(verifier.store.folder, upstream, "--enroll", "ann", "--tag", "{name}: {text}") as relay:
        said = [relay.say(take) for take in (*takes, ann[4], housemate[1])]
        relay.expect("Enrolled ann")
    assert said[:4] == [""] * 4 and said[-2:] == ["ann: 160000 bytes", "160000 bytes"]
