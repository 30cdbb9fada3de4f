"""Models and profiles, opened by the C core."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np

from .._native import ffi, lib
from ..errors import AudioError, EdgeSpkrError, ModelError, UsageError
from . import container

DEFAULT_MODEL = Path(__file__).parents[1] / "data" / "default.spkr"
MODES = ("free", "phrase", "challenge")
BACKENDS = ("default", "embedding", "vq", "gmm", "svm", "classic", "dtw", "hmm")
MOST_MODEL_BYTES = 16 << 20

_FAILURES: dict[int, tuple[type[EdgeSpkrError], str]] = {
    lib.SPKR_BAD_RATE: (AudioError, "the sample rate must be from 8,000 to 96,000 Hz"),
    lib.SPKR_WRONG_KIND: (ModelError, "{} is not in edge-spkr's format"),
    lib.SPKR_TRUNCATED: (ModelError, "{} is truncated; copy it again"),
    lib.SPKR_DAMAGED: (ModelError, "{} is damaged; restore it from a copy"),
    lib.SPKR_NEWER_FORMAT: (ModelError, "{} was written by a newer edge-spkr; upgrade to open it"),
    lib.SPKR_OTHER_MODEL: (ModelError, "{} was made with another model; use that model, or enrol again"),
    lib.SPKR_UNSUPPORTED: (UsageError, "the model or the profile does not support {}"),
    lib.SPKR_BAD_PROMPT: (UsageError, "a challenge profile needs a five-digit prompt, and other profiles take none"),
    lib.SPKR_BAD_TEXT: (UsageError, "each challenge take needs its text, of 1 to 10 digits; other takes have none"),
    lib.SPKR_BAD_VECTOR: (ModelError, "the outside embedder gave no usable vector"),
    lib.SPKR_WRONG_STATE: (UsageError, "{} has already ended"),
}


def check(status: int, subject: str = "this") -> None:
    if status != lib.SPKR_OK:
        error, message = _FAILURES.get(status, (UsageError, f"the core refused {{}} (status {status})"))
        raise error(message.format(subject))


def set_up(kind: str, size: int, initialise: Any, *arguments: Any, subject: str = "this") -> tuple[Any, Any]:
    """Makes a core object. Returns its handle, and the memory that must be kept for as long."""
    memory, handle = ffi.new("uint64_t[]", size // 8 + 1), ffi.new(f"{kind} **")
    check(initialise(memory, size, *arguments, handle), subject)
    return handle[0], memory


def choice(kind: str, name: str, names: tuple[str, ...]) -> int:
    if name not in names:
        raise UsageError(f"{name!r} is not a {kind}; choose from {', '.join(names)}")
    return names.index(name)


def kernel_sets() -> list[str]:
    """Those that this CPU can run. The first is the one in use."""
    names: list[str] = []
    while name := lib.spkr_kernel_set_name(len(names)):
        names.append(ffi.string(name).decode())
    return names


class Model:
    def __init__(self, data: bytes, subject: str = "the model") -> None:
        block = np.empty(len(data) + 64, np.uint8)
        start = -block.ctypes.data % 64  # on a cache line, as the sections are within the file
        self._bytes = block[start : start + len(data)]
        self._bytes[:] = np.frombuffer(data, np.uint8)
        self.handle, self._memory = set_up(
            "spkr_model",
            lib.spkr_model_size(),
            lib.spkr_model_open,
            ffi.from_buffer(self._bytes),
            len(data),
            subject=subject,
        )
        self.sections = container.unpack(self._bytes.data)

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> Model:
        try:
            with open(path or DEFAULT_MODEL, "rb") as file:
                return cls(file.read(MOST_MODEL_BYTES), f"the model {file.name}")
        except OSError as error:
            raise ModelError(f"cannot read the model {path}: {error.strerror}") from None

    @property
    def data(self) -> bytes:
        return self._bytes.tobytes()

    def with_sections(self, changes: dict[str, bytes | None]) -> Model:
        """A copy with these sections replaced, or removed where None."""
        sections = {tag: bytes(content) for tag, content in {**self.sections, **changes}.items() if content is not None}
        return Model(container.pack(sections))

    def use_kernels(self, name: str) -> None:
        check(lib.spkr_model_use_kernel_set(self.handle, choice("kernel set of this CPU", name, tuple(kernel_sets()))))


class Profile:
    def __init__(self, model: Model, data: bytes, name: str) -> None:
        self.model, self.data, self.name = model, data, name
        arguments = model.handle, ffi.from_buffer(data), len(data)
        self.handle, self._memory = set_up(
            "spkr_profile",
            lib.spkr_profile_size(),
            lib.spkr_profile_open,
            *arguments,
            subject=f"the profile of {name!r}",
        )
        self.mode: str = MODES[lib.spkr_profile_mode(self.handle)]
