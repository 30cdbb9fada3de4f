"""From files, standard input and arrays to the core's 32-bit samples."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO, Protocol, TypeAlias

import numpy as np

from ..core.frontend import Frontend
from ..core.model import Model
from ..core.samples import not_samples, to_array
from ..errors import AudioError, UsageError
from .decoded import Decoded, checked_rate
from .decoding import decode, decode_damaged
from .libsndfile import Damaged
from .raw import RawFile

AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".caf", ".w64", ".rf64"}
AUDIO_SUFFIXES |= {".m4a", ".aac", ".webm", ".amr", ".awb", ".mka", ".weba", ".wma", ".wv", ".aifc", ".au", ".m4b"}
AUDIO_SUFFIXES |= {".mp4", ".3gp", ".3gpp", ".3g2", ".3ga", ".mov", ".mkv"}  # recorders keep sound in these too
LONGEST_SECONDS = 300
MOST_BYTES = 128 << 20
MOST_CHANNELS = 16
_MOST_HELD_BYTES = 4 << 20  # a longer file is decoded again, and never held whole

Source: TypeAlias = "str | os.PathLike[str] | np.ndarray | bytes | BinaryIO | RawFile"


class Recording(Protocol):
    @property
    def sample_rate(self) -> int: ...

    def blocks(self) -> Iterable[np.ndarray]:
        """Mono int32."""


@dataclass(frozen=True)
class Audio:
    samples: np.ndarray  # mono int32
    sample_rate: int

    def blocks(self) -> Iterable[np.ndarray]:
        return [self.samples]

    @classmethod
    def joined(cls, parts: list[Audio]) -> Audio:
        """Of parts at one rate."""
        return cls(np.concatenate([part.samples for part in parts]), parts[0].sample_rate)


@dataclass(frozen=True)
class _Channel:
    sample_rate: int
    read: Callable[[], Iterable[np.ndarray]]
    channel: int
    peak: float  # level means nothing to the core, and dividing by this keeps the peaks of loud floats

    def blocks(self) -> Iterable[np.ndarray]:
        return (_column(block, self.channel, self.peak) for block in self.read())


def _column(block: np.ndarray, channel: int, peak: float) -> np.ndarray:
    return to_array(block[:, channel] if peak == 1 else block[:, channel] / peak)


def block_channel(block: np.ndarray, channel: int | None) -> np.ndarray:
    """One channel of a stream's block, shaped (samples, channels)."""
    if block.dtype.kind not in "if":
        raise not_samples(block)
    if block.ndim != 2 or not 1 <= block.shape[1] <= MOST_CHANNELS:
        raise AudioError(f"a block must be shaped (samples,) or (samples, channels), not {block.shape}")
    if channel is None and block.shape[1] > 1:
        raise UsageError("a stream of several channels needs channel=, counted from 0")
    return block[:, _checked_channel(channel or 0, block.shape[1])]


def _checked_channel(channel: int, count: int) -> int:
    if channel not in range(count):
        raise UsageError(f"there is no channel {channel}: the audio has {count}, counted from 0")
    return channel


def is_one_source(given: object) -> bool:
    is_samples = isinstance(given, list | tuple) and given and isinstance(given[0], int | float | np.number)
    return bool(is_samples) or isinstance(given, np.ndarray) or _is_file(given)


def _is_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike | bytes | bytearray | memoryview | RawFile) or hasattr(source, "read")


@contextmanager
def opened(
    source: Source, model: Model, sample_rate: int | None = None, channel: int | None = None
) -> Iterator[Recording]:
    """A path, "-" for standard input, a file's bytes, or an array. Of several channels, the clearest is taken."""
    if not _is_file(source):
        yield _chosen(_of_array(np.asarray(source), checked_rate(sample_rate)), model, channel)
        return
    try:
        with _seekable(source.path if isinstance(source, RawFile) else source) as file:
            try:
                recording = _chosen(
                    source.decode(file) if isinstance(source, RawFile) else decode(file), model, channel
                )
            except Damaged:
                recording = _chosen(decode_damaged(file), model, channel)
            yield recording
    except AudioError as error:
        hint = ", or in Python as numpy.frombuffer(data, numpy.int16)" if str(error).endswith("--raw") else ""
        raise AudioError(f"{describe(source, None)}: {error}{hint}") from None


def load(source: Source, model: Model, sample_rate: int | None = None, channel: int | None = None) -> Audio:
    with opened(source, model, sample_rate, channel) as recording:
        return Audio(np.concatenate([np.zeros(0, np.int32), *recording.blocks()]), recording.sample_rate)


def describe(source: Source, take: int | None = 0) -> str:
    source = source.path if isinstance(source, RawFile) else source
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else os.fspath(source)
    return "the data" if take is None else f"take {take + 1}"


def _of_array(samples: np.ndarray, rate: int) -> Decoded:
    if samples.ndim == 1:
        samples = samples[:, None]
    elif samples.ndim == 2 and samples.shape[1] > MOST_CHANNELS:
        samples = samples.T
    if samples.ndim != 2 or not 1 <= samples.shape[1] <= MOST_CHANNELS:
        raise AudioError(
            f"samples must be shaped (n,), (n, channels) or (channels, n), with at most {MOST_CHANNELS} channels"
        )
    step = 10 * rate
    return Decoded(
        rate,
        samples.shape[1],
        len(samples),
        lambda: (samples[at : at + step] for at in range(0, len(samples) + 1, step)),
    )


def _chosen(sound: Decoded, model: Model, channel: int | None) -> Recording:
    rate = checked_rate(sound.sample_rate)
    if not 1 <= sound.channels <= MOST_CHANNELS:
        raise AudioError(f"the file has {sound.channels} channels, and the limit is {MOST_CHANNELS}")
    if sound.length > LONGEST_SECONDS * rate:
        raise _too_long()
    held, length, size, peak, channels_differ = [], 0, 0, 1.0, False
    for block in sound.blocks():
        length, size = length + len(block), size + block.nbytes
        if length > LONGEST_SECONDS * rate:
            raise _too_long()
        if size <= _MOST_HELD_BYTES:
            held.append(block)
        if block.dtype.kind == "f" and block.size and (loudest := float(max(block.max(), -block.min()))) < np.inf:
            peak = max(peak, loudest)
        if channel is None and not channels_differ:
            channels_differ = any(not np.array_equal(block[:, 0], column) for column in block.T[1:])
    read = (lambda: held) if size <= _MOST_HELD_BYTES else sound.blocks
    if channels_differ:
        frontends, clarity = [Frontend(model, rate) for _ in range(sound.channels)], np.zeros(sound.channels)
        for block in read():
            clarity += [speech_clarity(each.push(_column(block, n, peak))) for n, each in enumerate(frontends)]
        channel = int(np.argmax(clarity + [speech_clarity(each.flush()) for each in frontends]))
    return _Channel(rate, read, _checked_channel(channel or 0, sound.channels), peak)


def speech_clarity(frames: np.ndarray) -> int:
    """Grows with the number of voiced frames and with their height above the noise."""
    voiced = frames[frames["voiced"]]
    return int((voiced["signal_q9"].astype(int) - voiced["noise_q9"]).sum())


def _too_long() -> AudioError:
    return AudioError(
        f"the audio is over the limit of {LONGEST_SECONDS // 60} minutes and {MOST_BYTES >> 20} MiB; cut it shorter"
    )


def _held(stream: BinaryIO) -> BinaryIO:
    copy = io.BytesIO()
    while copy.tell() <= MOST_BYTES and (piece := stream.read(1 << 20)):
        if isinstance(piece, str):
            raise AudioError('the file was opened as text; open it with "rb"')
        copy.write(piece)
    return copy


@contextmanager
def _seekable(source: Any) -> Iterator[BinaryIO]:
    with ExitStack() as stack:
        try:
            if isinstance(source, str | os.PathLike):
                is_input = source == "-"
                file: BinaryIO = stack.enter_context(
                    open(sys.stdin.fileno() if is_input else source, "rb", closefd=not is_input)
                )
                file = file if file.seekable() and not is_input else _held(file)
            else:
                file = _held(source) if hasattr(source, "read") else io.BytesIO(source)
            size = file.seek(0, io.SEEK_END)
        except IsADirectoryError:
            raise AudioError("this is a folder; name the audio files inside it") from None
        except OSError as error:
            raise AudioError(f"cannot read it: {error.strerror}") from None
        if size > MOST_BYTES:
            raise _too_long()
        if not size:
            raise AudioError("the file is empty; record it again")
        yield file
