"""Recordings as phones, browsers and pipes leave them, and profiles as files."""

import io
import struct
import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

import edge_spkr
from edge_spkr import AudioError
from edge_spkr.audio.demo_clips import DIGIT_TAKES, OWNER_ATTEMPT
from edge_spkr.audio.sources import load
from edge_spkr.core import header
from edge_spkr.wording import ADVICE
from support.needs import need_module, need_program
from support.speech import MODEL, RATE, ROOT, as_pcm, enrol_synthetic, synthetic, write_wav


class Pipe:
    """An encoder cannot go back to fill in a header."""

    def __init__(self):
        self.data = bytearray()
        self.write = self.data.extend


def encoded(samples, target, container, codec, rate, **options):
    av = need_module("av")
    with av.open(target, "w", container) as file:
        stream = file.add_stream(codec, rate, options, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None] * 0.8, "flt", "mono")
        frame.sample_rate = RATE
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return bytes(target.data) if isinstance(target, Pipe) else target


@pytest.mark.parametrize(
    ("container", "codec", "rate", "is_piped"),
    [
        ("ipod", "aac", 44100, False),
        ("ipod", "alac", 48000, False),
        ("caf", "alac", 44100, False),
        ("adts", "aac", 48000, True),
        ("webm", "libopus", 48000, True),
        ("flac", "flac", RATE, True),
        ("mp3", "libmp3lame", 44100, True),
    ],
)
def test_a_memo_is_read_whole_whatever_its_name(enrolled, cast, tmp_path, container, codec, rate, is_piped):
    variable_rate = {"flags": "qscale", "global_quality": "472"} if container == "mp3" else {}
    for samples in (cast.owner, cast.stranger):
        source = encoded(
            samples, Pipe() if is_piped else str(tmp_path / "a.wav"), container, codec, rate, **variable_rate
        )
        result, clean = enrolled.verify("owner", source), enrolled.verify("owner", samples, sample_rate=RATE)
        assert result.verdict == clean.verdict and result.score == pytest.approx(clean.score, abs=2, rel=0.15)
        assert len(load(source, MODEL).samples) / rate == pytest.approx(len(samples) / RATE, abs=0.1)


def test_arecords_24_bits_in_32_as_a_wav_and_raw(enrolled, cast, command, tmp_path):
    pcm = as_pcm(cast.owner) >> 8
    data = (pcm & 0xFFFFFF).astype("<u4").tobytes()
    layout = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, RATE, 4 * RATE, 4, 24)
    wav = struct.pack("<4sI4s", b"RIFF", len(data) + 36, b"WAVE") + layout + struct.pack("<4sI", b"data", len(data))
    clean = enrolled.verify("owner", pcm << 8, sample_rate=RATE).score
    assert enrolled.verify("owner", wav + data).score == clean
    (tmp_path / "a.raw").write_bytes(data)
    verify = ["verify", "owner", tmp_path / "a.raw", "--json", "--store", enrolled.store.folder]
    assert "--raw" in command(*verify).err and command(*verify, "--raw", "s24_le,16000").json["score"] == clean


def test_bytes_an_open_file_and_a_list(enrolled, cast, tmp_path):
    path = write_wav(tmp_path / "a.wav", cast.owner)
    pcm, clean = soundfile.read(path, dtype="int16")[0], enrolled.verify("owner", path).score
    assert {enrolled.verify("owner", each).score for each in (path.read_bytes(), io.BytesIO(path.read_bytes()))} == {
        clean
    }
    with pytest.raises(AudioError, match=r"numpy\.frombuffer"):
        enrolled.verify("owner", pcm.tobytes(), sample_rate=RATE)
    with pytest.raises(AudioError, match="int16"):
        enrolled.verify("owner", pcm.tolist(), sample_rate=RATE)


def test_a_playlist_reads_no_other_file(enrolled, tmp_path):
    write_wav(tmp_path / "a.wav", synthetic("owner-attempt"))
    (tmp_path / "list.m4a").write_text(f"ffconcat version 1.0\nfile {tmp_path}/a.wav\n")
    with pytest.raises(AudioError):
        enrolled.verify("owner", tmp_path / "list.m4a")


def test_memory_is_flat_up_to_the_limit_and_past_it(verifier, tmp_path):
    enrol_synthetic(verifier, "owner", "free")
    script = "import sys, edge_spkr.cli as c; c.main(sys.argv[1:]); print(open('/proc/self/status').read())"
    said = (resample_poly(synthetic("owner-attempt"), 3, 1) * 20000).astype(np.int16)

    def peak_mb(name, samples, seconds, outcome):
        mono = np.resize(samples, seconds * 48000)
        path = write_wav(tmp_path / name, np.column_stack([mono // 9, mono]), 48000)
        arguments = ["verify", "owner", path, "--store", verifier.store.folder]
        ran = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
        assert outcome in ran.stdout + ran.stderr
        return int(ran.stdout.split("VmHWM:")[1].split()[0]) / 1000

    brief = peak_mb("brief.wav", said, 3, "threshold")
    assert peak_mb("long.wav", said, 299, "accept") < brief + 15
    assert peak_mb("past.flac", 0 * said, 400, "limit of 5 minutes") < brief + 15


def test_a_leading_zero_that_a_spreadsheet_dropped_is_named(command, tmp_path):
    (tmp_path / "takes.csv").write_text("file,text\n" + "".join(f"{f},{int(t)}\n" for f, t in DIGIT_TAKES.items()))
    assert "spreadsheet drops" in command("enroll", "a", "--mode", "challenge", "--takes", tmp_path / "takes.csv").err


@pytest.mark.parametrize("name", ["ann.profile", "ann.c"])
def test_a_profile_goes_to_a_file_and_into_another_store(verifier, command, tmp_path, name):
    enrol_synthetic(verifier, "ann", "free")
    export = ["export-profile", "ann", tmp_path / name, "--store", verifier.store.folder]
    assert [command(*export).status for _ in range(2)] == [0, 2] and (tmp_path / name).stat().st_mode & 0o77 == 0
    assert [command("import-profile", "bo", tmp_path / name).status for _ in range(2)] == [0, 2]
    assert command("verify", "bo", OWNER_ATTEMPT, "--json").json["score"] == verifier.verify("ann", OWNER_ATTEMPT).score
    if name.endswith(".c"):
        need_program("cc")
        flags = [
            "-Wall",
            "-Wextra",
            "-Wconversion",
            "-Werror",
            "-fsyntax-only",
            "-I",
            ROOT / "firmware_ref" / "include",
        ]
        subprocess.run(["cc", *flags, tmp_path / name], check=True)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:3000])
    assert command("import-profile", "cy", tmp_path / name).status == 2


def test_the_typed_words_are_the_cores():
    kinds = {"Mode": header.MODES, "Backend": header.BACKENDS, "Verdict": header.VERDICTS}
    assert all(get_args(getattr(edge_spkr, kind)) == tuple(words) for kind, words in kinds.items())
    assert set(header.REASONS) < set(get_args(edge_spkr.Reason)) == set(ADVICE)


def test_a_misspelt_word_fails_mypy(tmp_path):
    need_module("mypy")
    lines = ["import edge_spkr", "v = edge_spkr.Verifier()", 'v.enroll("a", "a.wav", mode="frase")']
    lines += ['v.identify("a.wav").verdict == "acept"', 'v.identify("a.wav").reason == "too_noisy"']
    (tmp_path / "user.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--strict-equality", "--follow-imports=silent", tmp_path / "user.py"]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in found.splitlines() if ": error:" in line] == ["3", "4"]
