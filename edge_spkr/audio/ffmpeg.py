"""Reads what phones, browsers and cameras record, through PyAV."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator
from itertools import groupby
from typing import Any, BinaryIO

import numpy as np

from ..errors import AudioError
from .decoded import Decoded, checked_rate

MOST_HEADER_BYTES = 16 << 20  # FFmpeg holds them all, cover pictures too
_MOST_PACKETS = 200_000  # five minutes of the shortest that a codec makes
_MOST_LOST_SHARE = 0.25  # of packets; past it the file is damaged, or only looks like audio
_WAY_OUT = "Give a WAV, FLAC, Ogg, Opus, MP3, M4A or WebM file. For raw samples, give their format with --raw"
_OPTIONS = {
    # Each holds its sound itself. A playlist names other files, and a live one waits for ever.
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv",
    "protocol_whitelist": "none",
    "codec_whitelist": "none",  # as the file opens, when it would decode each picture to learn its size
}


class _Recording(io.RawIOBase):
    """A stretch of a file, as a file of its own."""

    def __init__(self, file: BinaryIO, stretch: range) -> None:
        self._file, self._stretch, self._at = file, stretch, 0
        self.allowance = MOST_HEADER_BYTES  # of bytes to read, after which it seems to end

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._at, io.SEEK_END: len(self._stretch)}[whence])
        return self._at

    def read(self, size: int = -1) -> bytes:
        wanted = self._stretch[self._at :][: min(size, self.allowance)]
        if not wanted:
            return b""
        self._file.seek(wanted.start)
        data = self._file.read(len(wanted))
        self._at += len(data)
        self.allowance -= len(data)
        return data


def _pyav() -> Any:
    try:
        import av
    except ImportError:
        raise AudioError(
            "this is not one undamaged WAV, FLAC, Ogg or Opus recording, and others need PyAV: pip install av"
        ) from None
    return av


def _opened(recording: _Recording) -> Any:
    av = _pyav()
    # Before version 19, a tag that is not UTF-8 is an error without this keyword. From then on, the keyword is one.
    tags = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        return av.open(recording, "r", container_options=_OPTIONS, **tags)
    finally:
        if recording.allowance <= 0:
            raise AudioError(f"its tags and pictures are over the limit of {MOST_HEADER_BYTES >> 20} MiB; remove them")
        recording.allowance = sys.maxsize


def _silence_for(packet: Any, like: Any) -> Any:
    seconds = min((packet.duration or 0) * packet.time_base, 1)
    frame = _pyav().AudioFrame(like.format.name, like.layout.name, max(round(seconds * like.sample_rate), 1))
    frame.sample_rate = like.sample_rate
    for plane in frame.planes:
        plane.update(bytes(plane.buffer_size))
    return frame


def _frames(container: Any) -> Iterator[Any]:
    """A packet that does not decode leaves a pause: the last of a file cut short, or a tag between two MP3s."""
    if not container.streams.audio:
        raise AudioError(f"the file has no sound in it. {_WAY_OUT}")
    av, stream = _pyav(), container.streams.audio[0]
    if stream.codec_context is None:
        raise AudioError(f"its sound is in a codec that is not known. {_WAY_OUT}")
    skips_pauses = stream.codec_context.name.startswith("amr")  # with packets that FFmpeg does not decode
    latest, count, lost = None, 0, 0
    for count, packet in enumerate(container.demux(stream), 1):
        if count > _MOST_PACKETS:
            raise AudioError("the audio is too long, or damaged; cut it shorter")
        try:
            for latest in packet.decode():
                yield latest
        except av.FFmpegError:
            lost += not skips_pauses
            if latest is not None:
                yield _silence_for(packet, latest)
    if lost > _MOST_LOST_SHARE * count:
        raise ValueError(f"{lost} of {count} packets do not decode")


def _all_frames(file: BinaryIO, recordings: list[range]) -> Iterator[Any]:
    try:
        for stretch in recordings:
            with _opened(_Recording(file, stretch)) as container:
                yield from _frames(container)
    except (_pyav().FFmpegError, ValueError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise AudioError(f"this is not audio in a known format, or it is damaged ({cause}). {_WAY_OUT}") from None


def _shape(frame: Any) -> tuple[int, str, str]:
    return checked_rate(frame.sample_rate), frame.layout.name, frame.format.name


def decode(file: BinaryIO, recordings: list[range]) -> Decoded:
    """All of it, at the rate and in the channels with which it begins."""
    if (first := next(_all_frames(file, recordings), None)) is None:
        raise AudioError(f"the file has no sound in it. {_WAY_OUT}")

    def converted() -> Iterator[Any]:
        for _, alike in groupby(_all_frames(file, recordings), _shape):
            resampler = _pyav().AudioResampler("flt", first.layout, first.sample_rate)
            for frame in alike:
                frame.pts = None  # each recording counts from its own start
                yield from resampler.resample(frame)
            yield from resampler.resample(None)

    def blocks() -> Iterator[np.ndarray]:
        return (frame.to_ndarray().reshape(frame.samples, -1) for frame in converted())

    return Decoded(first.sample_rate, len(first.layout.channels), 0, blocks)
