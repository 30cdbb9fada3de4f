"""Through real PortAudio, with virtual devices."""

import json
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import resample_poly

from edge_spkr import MicrophoneError
from edge_spkr.audio.demo_clips import OWNER_ATTEMPT
from edge_spkr.live import microphone as microphone_module
from edge_spkr.live.microphone import Microphone
from edge_spkr.live.utterances import Listener
from support.needs import lacking, need_module
from support.places import place
from support.running import Running
from support.speech import MODEL, RATE, as_pcm, enrol_synthetic, hiss, real_digits, synthetic, synthetic_digits


def test_enrol_then_listen(room, verifier):
    with Running("enroll", "owner", "--mode", "phrase", "--store", verifier.store.folder) as enrolling:
        for take in (1, 2, 3):
            enrolling.expect("Say your passphrase")
            room.play(synthetic(f"owner-phrase-{take}")).wait()
        enrolling.expect("100%")
        assert enrolling.process.wait(20) == 0
    with Running("listen", "--json", "--store", verifier.store.folder) as listening:
        listening.expect("Listening")
        for clip, name in (("owner-phrase-4", "owner"), ("stranger-phrase", None)):
            room.play(np.append(synthetic(clip), hiss(0.8))).wait()
            result = json.loads(listening.expect("verdict"))
            assert result["name"] == name and result["end_of_speech_ms"] > 0 and result["latency_ms"] > 0


def test_verify_draws_its_own_prompt(room, verifier):
    enrol_synthetic(verifier, "owner", "challenge")
    with Running("verify", "owner", "--store", verifier.store.folder) as verifying:
        room.play(synthetic_digits(filter(str.isdigit, verifying.expect("Say "))))
        assert verifying.process.wait(20) == 0


def test_a_device_with_one_format_and_speech_on_the_right(verifier, command, tmp_path, monkeypatch):
    need_module("sounddevice")
    source = Path(__file__).parent / "support" / "picky_microphone.c"
    build = ["cc", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-DPIC", "-shared", "-fPIC", source, "-lasound"]
    if not Path("/usr/include/alsa/pcm_external.h").exists():
        lacking("needs the package libasound2-dev")
    subprocess.run([*build, "-o", tmp_path / "picky.so"], check=True)
    (tmp_path / "alsa.conf").write_text(
        f'pcm_type.picky {{ lib "{tmp_path}/picky.so" }}\npcm.i2s {{ type picky }}\npcm.default {{ type null }}\n'
    )
    spoken = resample_poly(np.concatenate([hiss(1), synthetic("owner-attempt"), hiss(1.5)]), 3, 1) / 30
    whine = 0.01 * np.sin(2 * np.pi * 12000 * np.arange(len(spoken)) / 48000)
    as_pcm(np.column_stack([0 * spoken, spoken + whine + 0.2])).tofile(tmp_path / "audio.raw")
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(tmp_path / "alsa.conf"))
    monkeypatch.setenv("PICKY_AUDIO", str(tmp_path / "audio.raw"))
    enrol_synthetic(verifier, "owner", "free")
    assert command("verify", "owner", "--device", "i2s", "--store", verifier.store.folder).status == 0
    found = command("doctor", "--device", "i2s", "--seconds", 2, "--json").json
    assert "48000 Hz" in found["microphone"] and found["kernels"] and found["latency_ms"] > 0
    assert [levels["dead"] for levels in found["channels"]] == [True, False]
    assert found["channels"][1]["dc_offset"] == pytest.approx(0.2, abs=0.01)
    assert "doctor" in command("verify", "owner", "--device", "absent", "--store", verifier.store.folder).err


def test_a_device_that_gives_zeros_is_a_fault(room, verifier, command, monkeypatch):
    room.stop()
    room.start(room_noise=False)
    monkeypatch.setattr(microphone_module, "DEAD_SECONDS", 1.0)
    enrol_synthetic(verifier, "owner", "free")
    ran = command("verify", "owner", "--store", verifier.store.folder)
    assert ran.status == 2 and "only silence" in ran.err


def test_a_stalled_reader_gets_a_retry(room, verifier):
    enrol_synthetic(verifier, "owner", "free")
    with Microphone() as microphone:
        listener = Listener(microphone, MODEL)
        listener.hear()
        room.play(synthetic("owner-take-1"))
        utterance = listener.wait_for_speech(10)
        time.sleep(2)
        result = utterance.judge(verifier.stream("owner", sample_rate=utterance.sample_rate))
        assert (result.verdict, result.reason) == ("retry", "audio_lost") and microphone.losses >= 1


@pytest.mark.parametrize("mishap", [signal.SIGKILL, signal.SIGSTOP])
def test_capture_resumes_after_the_device_vanishes_or_freezes(room, mishap):
    with Microphone() as microphone:
        microphone.read()
        room.process.send_signal(mishap)
        with pytest.raises(MicrophoneError):
            Listener(microphone, MODEL).idle(10)
        room.stop()
        room.start()
        assert any(microphone.read().samples.any() for _ in range(100))


def test_without_portaudio_files_still_work(verifier, command, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import ctypes.util\nctypes.util.find_library = lambda name: None\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    enrol_synthetic(verifier, "owner", "free")
    ran = command("verify", "owner", "--store", verifier.store.folder)
    assert ran.status == 2 and "libportaudio2" in ran.err
    assert command("verify", "owner", OWNER_ATTEMPT, "--store", verifier.store.folder).status == 0


def test_a_stranger_under_the_owners_whine_is_not_accepted_live(room, verifier):
    hear, texts = place("whine", 1), list("0123456789" * 3)
    takes = [hear(real_digits(6, digit, n // 10)) for n, digit in enumerate(texts)]
    verifier.enroll("owner", takes, mode="challenge", texts=texts, sample_rate=RATE)
    for speaker, is_owner in ((6, True), (1, False), (0, False)):
        with Running("verify", "owner", "--json", "--prompt", "40917", "--store", verifier.store.folder) as verifying:
            verifying.expect("Say ")
            playing = room.play(hear(np.pad(real_digits(speaker, "40917", 3), (RATE // 4, 2 * RATE))))
            outcome = verifying.expect("verdict", "Once more")
            playing.kill()
            assert ('"accept"' in outcome) == is_owner


def test_the_public_microphone_enrols_and_runs_a_visit_through_a_noise_gate(room, verifier):
    room.stop()
    room.start(room_noise=False)
    takes, asked = (synthetic(f"owner-phrase-{n}") for n in (1, 2, 3)), []
    verifier.enroll_live("owner", mode="phrase", ask=lambda request: room.play(next(takes), after=0.3))
    tries = iter([synthetic("stranger-phrase"), synthetic("owner-phrase-4")])
    result = verifier.listen(ask=lambda request: (asked.append(request), room.play(next(tries), after=0.3)))
    assert result.name == "owner" and asked == ["Speak now.", "Once more, please.\nSpeak now."]
