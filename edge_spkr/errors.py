"""Everything that the package raises on purpose."""

import sys

from .terms import Reason

_EXTRAS_OF_64_BITS = ("onnx", "tflite", "train", "bench")


class EdgeSpkrError(Exception):
    """The base of them all. Its text is meant for the user."""


class AudioError(EdgeSpkrError):
    """Audio that cannot be read, or samples that are not sound."""


class ModelError(EdgeSpkrError):
    """A model or profile that is damaged, or that belongs with another."""


class UsageError(EdgeSpkrError):
    """A request, setting or list that cannot be carried out as written."""


class StoreError(EdgeSpkrError):
    """A store that cannot be opened or written. What it held is unchanged."""


class MicrophoneError(EdgeSpkrError):
    """A microphone that is missing, frozen or dead. This says nothing about the speaker."""


class SilentMicrophone(MicrophoneError):
    """It has given one value all along. Only speech can show that it is a noise gate, and not a fault."""

    def __init__(
        self, message: str = "the microphone gives only silence: it is muted, unplugged or wired wrongly"
    ) -> None:
        super().__init__(message)


class EnrolmentRefused(EdgeSpkrError):
    """The takes would not make a sound profile. Nothing was stored."""

    def __init__(self, message: str, reason: Reason, take: int | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.take = take  # the one at fault, counted from 0

    def __reduce__(self) -> tuple[type, tuple[str, str, int | None]]:
        return type(self), (str(self), self.reason, self.take)


def missing_extra(feature: str, extra: str) -> UsageError:
    if extra in _EXTRAS_OF_64_BITS and sys.maxsize < 2**32:
        return UsageError(
            f'{feature} needs the "{extra}" extra, whose packages are built for 64-bit systems, and this Python has 32 '
            "bits. On a Raspberry Pi 3 or later, install 64-bit Raspberry Pi OS"
        )
    return UsageError(f'{feature} needs the "{extra}" extra: in the edge-spkr folder, run pip install ".[{extra}]"')


def require_within(key: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise UsageError(f"{key} must be from {low:g} to {high:g}, not {value:g}")
