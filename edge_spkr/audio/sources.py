"""From files, standard input and arrays to the core's 32-bit samples."""

from __future__ import annotations

import io
import os
import struct
import sys
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ..core.frontend import analyse
from ..core.header import HIGHEST_RATE, LOWEST_RATE
from ..core.model import Model
from ..core.samples import to_array
from ..errors import AudioError, UsageError

AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".caf", ".w64", ".rf64"}
LONGEST_SECONDS = 300
MOST_BYTES = 128 << 20
MOST_CHANNELS = 16

Source: TypeAlias = "str | os.PathLike[str] | np.ndarray"


@dataclass(frozen=True)
class Audio:
    samples: np.ndarray  # mono int32
    sample_rate: int

    @classmethod
    def joined(cls, parts: list[Audio]) -> Audio:
        """Of parts at one rate."""
        return cls(np.concatenate([part.samples for part in parts]), parts[0].sample_rate)


def checked_rate(sample_rate: Any) -> int:
    if sample_rate is None:
        raise UsageError("samples need their sample_rate=")
    if sample_rate not in range(LOWEST_RATE, HIGHEST_RATE + 1):
        raise AudioError(f"the sample rate is {sample_rate!r}; it must be a whole number from 8,000 to 96,000 Hz")
    return int(sample_rate)


def block_channel(block: np.ndarray, channel: int | None) -> np.ndarray:
    """One channel of a stream's block, shaped (samples, channels)."""
    if block.ndim != 2 or not 1 <= block.shape[1] <= MOST_CHANNELS:
        raise AudioError(f"a block must be shaped (samples,) or (samples, channels), not {block.shape}")
    if channel is None and block.shape[1] > 1:
        raise UsageError("a stream of several channels needs channel=, counted from 0")
    return block[:, _checked_channel(channel or 0, block.shape[1])]


def _checked_channel(channel: int, count: int) -> int:
    if channel not in range(count):
        raise UsageError(f"there is no channel {channel}: the audio has {count}, counted from 0")
    return channel


def load(source: Source, model: Model, sample_rate: int | None = None, channel: int | None = None) -> Audio:
    """A path, "-" for standard input, or an array. Of several channels, the one with the clearest speech is taken."""
    if not isinstance(source, str | os.PathLike):
        return _from_array(np.asarray(source), checked_rate(sample_rate), model, channel)
    try:
        return _from_array(*_decode(_read_bytes(source)), model, channel)
    except AudioError as error:
        raise AudioError(f"{describe(source)}: {error}") from None


def describe(source: Source, take: int = 0) -> str:
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else os.fspath(source)
    return f"take {take + 1}"


def _from_array(samples: np.ndarray, rate: int, model: Model, channel: int | None) -> Audio:
    if samples.ndim == 1:
        samples = samples[:, None]
    elif samples.ndim == 2 and samples.shape[1] > MOST_CHANNELS:
        samples = samples.T
    if samples.ndim != 2 or not 1 <= samples.shape[1] <= MOST_CHANNELS:
        raise AudioError(
            f"samples must be shaped (n,), (n, channels) or (channels, n), with at most {MOST_CHANNELS} channels"
        )
    if len(samples) > LONGEST_SECONDS * rate:
        raise _too_long()
    if samples.dtype.kind == "f" and samples.size and 1 < (peak := max(samples.max(), -samples.min())) < np.inf:
        samples = samples / peak  # level means nothing to the core, and this keeps the peaks
    columns = [to_array(column) for column in samples.T]
    if channel is not None or len(columns) == 1:
        return Audio(columns[_checked_channel(channel or 0, len(columns))], rate)
    return Audio(max(columns, key=lambda column: speech_clarity(analyse(model, column, rate))), rate)


def speech_clarity(frames: np.ndarray) -> int:
    """Grows with the number of voiced frames and with their height above the noise."""
    voiced = frames[frames["voiced"]]
    return int((voiced["signal_q9"].astype(int) - voiced["noise_q9"]).sum())


def _too_long() -> AudioError:
    return AudioError(
        f"the audio is over the limit of {LONGEST_SECONDS // 60} minutes and {MOST_BYTES >> 20} MiB; cut it shorter"
    )


def _read_bytes(source: str | os.PathLike[str]) -> bytearray:
    data = bytearray()
    try:
        with open(sys.stdin.fileno() if source == "-" else source, "rb", closefd=source != "-") as file:
            if os.fstat(file.fileno()).st_size > MOST_BYTES:
                raise _too_long()
            while piece := file.read(1 << 20):
                data += piece
                if len(data) > MOST_BYTES:
                    raise _too_long()
    except IsADirectoryError:
        raise AudioError("this is a folder; name the audio files inside it") from None
    except OSError as error:
        raise AudioError(f"cannot read it: {error.strerror}") from None
    if not data:
        raise AudioError("the file is empty; record it again")
    return data


def _mend_wav_length(data: bytearray) -> None:
    """A recorder that was killed, or that wrote to a pipe, never went back to fill in the length."""
    at = 12
    while data[:4] == b"RIFF" and data[8:12] == b"WAVE" and at + 8 <= len(data):
        tag, size = struct.unpack_from("<4sI", data, at)
        end = at + 8 + size + size % 2
        if tag == b"data":
            following = data[end : end + 8]
            is_chunk = following[:4].rstrip().isalnum() and end + int.from_bytes(following[4:], "little") <= len(data)
            if not is_chunk and following[:3] not in (b"ID3", b"TAG") and end != len(data):
                struct.pack_into("<I", data, 4, len(data) - 8)
                struct.pack_into("<I", data, at + 4, len(data) - at - 8)
            return
        at = end


def _decode(data: bytearray) -> tuple[np.ndarray, int]:
    try:
        import soundfile
    except OSError:
        raise AudioError("reading audio files needs libsndfile: sudo apt install libsndfile1") from None

    _mend_wav_length(data)
    try:
        with soundfile.SoundFile(io.BytesIO(data)) as file:
            rate = checked_rate(file.samplerate)
            if file.channels > MOST_CHANNELS:
                raise AudioError(f"the file has {file.channels} channels, over the limit of {MOST_CHANNELS}")
            # In pieces, because a stream's header may not know its length.
            pieces = [file.read(rate, "int32" if file.subtype.startswith("PCM") else "float32", always_2d=True)]
            while len(pieces[-1]) == rate:
                if len(pieces) > LONGEST_SECONDS:
                    raise _too_long()
                pieces.append(file.read(rate, pieces[0].dtype.name, always_2d=True))
            return np.concatenate(pieces), rate
    except soundfile.LibsndfileError as error:
        kind = "M4A or MP4" if data[4:8] == b"ftyp" else "WebM" if data[:4] == b"\x1a\x45\xdf\xa3" else None
        cause = (
            f"{kind} is not supported"
            if kind
            else f"this is not audio in a supported format ({error.error_string.rstrip('.')})"
        )
        raise AudioError(f"{cause}. Use WAV, FLAC, Ogg, Opus or MP3; to convert: ffmpeg -i FILE out.wav") from None
