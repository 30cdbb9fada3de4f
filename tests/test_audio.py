"""Files and arrays as users really have them."""

import struct
import subprocess
import sys

import numpy as np
import pytest
from scipy import signal

from edge_spkr import AudioError, UsageError
from support.speech import RATE, as_pcm, hiss, write_wav


def assert_as_clean(enrolled, cast, distort, within=1.5):
    """`distort` gives the source, or the source and verify's options."""
    for samples, verdict in ((cast.owner, "accept"), (cast.stranger, "reject")):
        source = distort(samples)
        source, options = source if isinstance(source, tuple) else (source, {})
        result = enrolled.verify("owner", source, **{"sample_rate": RATE, **options})
        assert result.verdict == verdict
        clean = enrolled.verify("owner", samples, sample_rate=RATE).score
        assert result.score == pytest.approx(clean, abs=within, rel=within / 10)


@pytest.mark.parametrize(
    ("name", "options", "within"),
    [
        ("a.wav", {"subtype": "PCM_U8"}, 5),
        ("a.WAV", {"subtype": "PCM_16"}, 0.5),
        ("a.wav", {"subtype": "PCM_24"}, 0.2),
        ("a.wav", {"subtype": "PCM_32"}, 0.2),
        ("a.wav", {"subtype": "FLOAT"}, 0),
        ("a.wav", {"subtype": "ULAW"}, 2),
        ("a.wav", {"format": "WAVEX", "subtype": "PCM_24"}, 0.2),
        ("a.wav", {"format": "RF64"}, 0.5),
        ("a.flac", {}, 0.5),
        ("a.ogg", {}, 3),
        ("a.opus", {"format": "OGG", "subtype": "OPUS"}, 3),
        ("a.mp3", {}, 3),
    ],
)
def test_formats(enrolled, cast, tmp_path, name, options, within):
    assert_as_clean(
        enrolled, cast, lambda x: write_wav(tmp_path / name, x / np.abs(x).max() * 0.95, **options), within + 0.1
    )


@pytest.mark.parametrize("rate", [22050, 32000, 44100, 48000, 96000])
def test_sample_rates(enrolled, cast, tmp_path, rate):
    def saved(samples):
        return write_wav(tmp_path / "a.wav", signal.resample_poly(samples * 0.8, rate, RATE), rate)

    assert_as_clean(enrolled, cast, saved)


@pytest.mark.parametrize("rate", [8000, 11025])
def test_audio_without_treble_works_or_says_why(enrolled, cast, rate):
    owner, stranger = (
        enrolled.verify("owner", signal.resample_poly(samples, rate, RATE), sample_rate=rate)
        for samples in (cast.owner, cast.stranger)
    )
    assert owner or (owner.verdict, owner.reason) == ("retry", "other_bandwidth")
    assert not stranger


@pytest.mark.parametrize("length", [0, 1000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_with_the_wrong_length_in_its_header(enrolled, cast, tmp_path, length):
    def killed(samples):
        data = bytearray(write_wav(tmp_path / "a.wav", samples).read_bytes())
        struct.pack_into("<I", data, 4, min(length + 36, 0xFFFFFFFF))
        struct.pack_into("<I", data, data.index(b"data") + 4, length)
        (tmp_path / "a.wav").write_bytes(data)
        return tmp_path / "a.wav"

    assert_as_clean(enrolled, cast, killed, 0.5)


def test_standard_input(enrolled, cast, tmp_path):
    command = [sys.executable, "-m", "edge_spkr", "verify", "owner", "-", "--store", enrolled.store.folder]
    for samples, status in ((cast.owner, 0), (cast.stranger, 1)):
        assert subprocess.run(command, input=write_wav(tmp_path / "a.wav", samples).read_bytes()).returncode == status


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\0\0\0\x20ftypM4A " + bytes(200), "damaged"),
        (b"\x1a\x45\xdf\xa3" + bytes(200), "damaged"),
        (b"", "empty"),
        (b"not audio\n" * 50, "not audio.*--raw"),
        (None, "folder"),
    ],
)
def test_what_cannot_be_read_names_the_cause(enrolled, tmp_path, content, cause):
    path = tmp_path / "voice.wav"
    path.mkdir() if content is None else path.write_bytes(content)
    with pytest.raises(AudioError, match=f"voice.wav: .*{cause}"):
        enrolled.verify("owner", path)


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("other", ["silent", "static", "same"])
def test_stereo_with_speech_on_either_side(enrolled, cast, tmp_path, side, other):
    def stereo(samples):
        unused = {"silent": 0 * samples, "static": hiss(len(samples) / RATE, 0.25), "same": samples}[other]
        return write_wav(tmp_path / "a.wav", np.column_stack([samples, unused][:: 1 - 2 * side]), subtype="FLOAT")

    assert_as_clean(enrolled, cast, stereo, 0.1)
    if other != "same":
        assert enrolled.verify("owner", stereo(cast.owner), channel=1 - side).verdict == "retry"
    with pytest.raises(UsageError, match="no channel 2"):
        enrolled.verify("owner", stereo(cast.owner), channel=2)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: (x * 32767).astype(np.int16),
        lambda x: (x * 32767).astype(">i2"),
        as_pcm,
        lambda x: x.astype(float),
        lambda x: np.column_stack([x, x]),
        lambda x: np.stack([x, x]),
        lambda x: np.repeat(x, 2)[::2],
        lambda x: x * 32768,
    ],
)
def test_arrays(enrolled, cast, convert):
    assert_as_clean(enrolled, cast, convert, 0.5)


@pytest.mark.parametrize(
    ("samples", "rate"),
    [(np.zeros((2, 2, 2)), RATE), (np.zeros((99, 99)), RATE), (np.zeros(9, np.uint8), RATE), (np.zeros(9), 4000)],
)
def test_arrays_that_cannot_be_sound(enrolled, samples, rate):
    with pytest.raises(AudioError):
        enrolled.verify("owner", samples, sample_rate=rate)


def test_an_array_needs_its_rate(enrolled, cast):
    with pytest.raises(UsageError, match="sample_rate"):
        enrolled.verify("owner", cast.owner)


@pytest.mark.parametrize("offset", [0, 0.25, -0.25])
def test_a_quiet_i2s_microphone_on_an_offset(enrolled, cast, offset):
    assert_as_clean(enrolled, cast, lambda x: as_pcm(x.astype(float) * 10 ** (-30 / 20) + offset), 0.5)


def test_a_start_up_thump_is_not_speech(enrolled, cast):
    thump = (0.9 * np.exp(-np.arange(RATE // 2) / 1200)).astype(np.float32)
    assert_as_clean(enrolled, cast, lambda x: np.append(thump, x))
    with_thump, without = (
        enrolled.verify("owner", x, sample_rate=RATE) for x in (np.append(thump, cast.owner), cast.owner)
    )
    assert with_thump.speech_seconds == pytest.approx(without.speech_seconds, abs=0.25)


@pytest.mark.parametrize("gain", [4, 30, 1000])
def test_clipping(enrolled, cast, gain):
    owner, stranger = (
        enrolled.verify("owner", np.clip(x / np.abs(x).max() * gain, -1, 1), sample_rate=RATE)
        for x in (cast.owner, cast.stranger)
    )
    assert owner or (owner.verdict, owner.reason) == ("retry", "clipped")
    assert not stranger
