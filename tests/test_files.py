"""Recordings as phones, browsers and pipes leave them, and profiles as files."""

import io
import struct
import subprocess
import sys
import zlib
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

import edge_spkr
from edge_spkr import AudioError
from edge_spkr.audio.demo_clips import DIGIT_TAKES, OWNER_ATTEMPT, OWNER_TAKES
from edge_spkr.audio.sources import load
from edge_spkr.core import header
from edge_spkr.core.model import Model
from edge_spkr.evaluation import corpus
from edge_spkr.wording import ADVICE
from support.frozen import NAMES, old_store
from support.needs import need_module, need_program
from support.speech import MODEL, RATE, ROOT, as_pcm, enrol_synthetic, synthetic, write_wav


class Pipe:
    """An encoder cannot go back to fill in a header."""

    def __init__(self):
        self.data = bytearray()
        self.write = self.data.extend


def encoded(samples, target, container, codec, rate, layout="mono", **options):
    av = need_module("av")
    with av.open(target, "w", container) as file:
        stream = file.add_stream(codec, rate, options, layout=layout)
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


def piped(container, codec, rate, layout="mono"):
    return encoded(synthetic("owner-attempt"), Pipe(), container, codec, rate, layout)


def seconds_in(source):
    audio = load(source, MODEL)
    return len(audio.samples) / audio.sample_rate


def id3(tag, content):
    frame = struct.pack(">4sIH", tag, len(content), 0) + content
    return b"ID3\3\0\0" + bytes(len(frame) >> shift & 0x7F for shift in (21, 14, 7, 0)) + frame


OPUS, MP3, AAC = ("ogg", "libopus", 48000), ("mp3", "libmp3lame", RATE), ("adts", "aac", RATE)
FLAC, WAV = ("flac", "flac", RATE), ("wav", "pcm_s16le", RATE)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *[(kind, kind) for kind in (OPUS, MP3, AAC, FLAC, WAV)],
        (OPUS, ("ogg", "libopus", 48000, "stereo")),
        (MP3, ("mp3", "libmp3lame", 44100, "stereo")),
    ],
)
def test_joined_recordings_are_all_read(first, second):
    parts = piped(*first), piped(*second)
    assert seconds_in(b"".join(parts)) == pytest.approx(sum(map(seconds_in, parts)), abs=0.15)


def test_the_owner_in_the_second_of_two_chained_recordings_is_heard(enrolled, cast):
    quiet = encoded(np.zeros(RATE, np.float32), Pipe(), *OPUS)
    verdicts = [enrolled.verify("owner", quiet + encoded(x, Pipe(), *OPUS)) for x in (cast.owner, cast.stranger)]
    assert [each.verdict for each in verdicts] == ["accept", "reject"]
    with pytest.raises(AudioError, match="joins more than 200"):
        enrolled.verify("owner", quiet * 201)


@pytest.mark.parametrize("kind", [MP3, AAC])
def test_a_file_that_is_cut_short_or_has_a_tag_in_latin_1_is_read(kind):
    whole = piped(*kind)
    for data in (whole[:-5], id3(b"TIT2", b"\3caf\xe9") + whole, whole + b"TAGcaf\xe9".ljust(128, b"\0")):
        assert seconds_in(data) == pytest.approx(seconds_in(whole), abs=0.1)


def test_a_flac_file_that_is_cut_short_is_read_as_far_as_it_goes():
    whole = piped(*FLAC)
    assert 0 < seconds_in(whole) - seconds_in(whole[: len(whole) * 9 // 10]) < 0.7


def test_a_webm_title_that_is_not_utf_8_does_no_harm():
    whole = piped("webm", "libopus", 48000)
    assert b"Lavf" in whole and seconds_in(whole.replace(b"Lavf", b"caf\xe9")) == seconds_in(whole)


def test_the_pauses_of_an_amr_file_keep_their_length(monkeypatch):
    need_module("av")
    speech, comfort_noise, nothing = b"\x3c" + bytes(range(31)), b"\x44" + bytes(5), b"\x7c"
    assert seconds_in(b"#!AMR\n" + (speech * 10 + comfort_noise + nothing * 39) * 3) == 3
    monkeypatch.setattr("edge_spkr.audio.ffmpeg._MOST_PACKETS", 999)
    with pytest.raises(AudioError, match="too long"):
        seconds_in(b"#!AMR\n" + nothing * 1000)


def test_a_file_that_is_mostly_damaged_is_refused():
    data = bytearray(piped(*AAC))
    starts = [at for at in range(len(data)) if data[at : at + 3] == data[:3]]
    for at in starts[5:]:
        data[at + 7 : at + 11] = b"\x7f" * 4
    with pytest.raises(AudioError, match="packets do not decode"):
        seconds_in(data)


@pytest.mark.parametrize(("name", "container"), [("a.mp4", "mp4"), ("a.3GP", "3gp"), ("a.mka", "matroska")])
def test_a_folder_gives_up_its_recordings_of_every_kind(tmp_path, name, container):
    (tmp_path / "ann").mkdir()
    path = encoded(synthetic("owner-attempt"), str(tmp_path / "ann" / name), container, "aac", RATE)
    assert [str(each) for each in corpus.audio_files(tmp_path / "ann")] == [path] and seconds_in(path) > 3


@pytest.mark.parametrize("kind", [bytes, bytearray])
def test_pushing_bytes_says_what_to_pass(enrolled, kind):
    with pytest.raises(AudioError, match=r"numpy\.frombuffer"):
        enrolled.stream("owner", sample_rate=RATE).push(kind(640))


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


def peak_mb(verifier, path, outcome):
    script = "import sys, edge_spkr.cli as c; c.main(sys.argv[1:]); print(open('/proc/self/status').read())"
    command = [sys.executable, "-c", script, "verify", "owner", path, "--store", verifier.store.folder]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert outcome in ran.stdout + ran.stderr
    return int(ran.stdout.split("VmHWM:")[1].split()[0]) / 1000


def test_memory_is_flat_up_to_the_limit_and_past_it(verifier, tmp_path):
    enrol_synthetic(verifier, "owner", "free")
    said = (resample_poly(synthetic("owner-attempt"), 3, 1) * 20000).astype(np.int16)

    def stereo(name, samples, seconds):
        mono = np.resize(samples, seconds * 48000)
        return write_wav(tmp_path / name, np.column_stack([mono // 9, mono]), 48000)

    brief = peak_mb(verifier, stereo("brief.wav", said, 3), "threshold")
    assert peak_mb(verifier, stereo("long.wav", said, 299), "accept") < brief + 15
    assert peak_mb(verifier, stereo("past.flac", 0 * said, 400), "limit of 5 minutes") < brief + 15


def blank_png(side):
    def chunk(tag, content):
        return struct.pack(">I4s", len(content), tag) + content + struct.pack(">I", zlib.crc32(tag + content))

    shape, rows = struct.pack(">IIB4x", side, side, 8), zlib.compress(bytes(side * (side + 1)), 1)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", shape) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def m4a_with_cover(path, picture):
    def box(tag, content):
        return struct.pack(">I4s", len(content) + 8, tag) + content

    data = Path(encoded(synthetic("owner-attempt"), str(path), "ipod", "aac", RATE)).read_bytes()
    moov = data.rindex(b"moov")  # which comes last
    cover = box(b"ilst", box(b"covr", box(b"data", struct.pack(">I4x", 14) + picture)))
    tags = box(b"udta", box(b"meta", bytes(4) + box(b"hdlr", bytes(8) + b"mdirappl" + bytes(9)) + cover))
    return data[: moov - 4] + box(b"moov", data[moov + 4 :] + tags)


def test_no_cover_picture_or_playlist_takes_memory_or_time(verifier, tmp_path):
    enrol_synthetic(verifier, "owner", "free")
    path, wide, heavy = tmp_path / "memo", blank_png(8000), blank_png(1) + bytes(40 << 20)
    for content, outcome in (
        (id3(b"APIC", b"\0image/png\0\3\0" + heavy) + piped(*MP3), "threshold"),
        (m4a_with_cover(path, wide), "threshold"),
        (m4a_with_cover(path, heavy), "pictures are over the limit"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:10\n#EXTINF:10,\nabsent.ts\n", "Give a WAV, FLAC"),
    ):
        (tmp_path / "memo.m3u8").write_bytes(content)
        assert peak_mb(verifier, tmp_path / "memo.m3u8", outcome) < 100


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


def test_an_exported_profile_is_private_whatever_it_replaces(verifier, command, tmp_path):
    enrol_synthetic(verifier, "ann", "free")
    (file := tmp_path / "ann.profile").touch()
    file.chmod(0o644)
    assert command("export-profile", "ann", file, "--overwrite", "--store", verifier.store.folder).status == 0
    assert file.stat().st_mode & 0o777 == 0o600 and file.read_bytes() == verifier.profile("ann").data


def test_each_mode_of_a_person_is_exported_and_imported_by_itself(verifier, command, tmp_path):
    for mode in ("phrase", "free"):
        enrol_synthetic(verifier, "ann", mode)
        command("export-profile", "ann", tmp_path / mode, "--mode", mode, "--store", verifier.store.folder)
        assert command("import-profile", "bo", tmp_path / mode, "--json").json == {"name": "bo", "mode": mode}


def test_importing_an_earlier_releases_profile_pins_nothing(command, tmp_path):
    frozen = ROOT / "tests" / "frozen"
    command("export-profile", NAMES["free"], tmp_path / "first", "--store", old_store(tmp_path / "old"))
    assert command("import-profile", "a", tmp_path / "first", "--model", frozen / "0.1.0" / "model.spkr").status == 0
    assert command("import-profile", "b", frozen / "0.2.0" / "free.profile").status == 0
    assert command("enroll", "c", *OWNER_TAKES).status == 0
    with edge_spkr.Verifier() as verifier:
        assert verifier.profile("c").model.identity == Model.load().identity
        assert verifier.people()[2].state == "current" != verifier.people()[0].state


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
