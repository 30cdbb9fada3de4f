"""Models and profiles, opened by the C core."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..errors import ModelError
from . import container, upgrade
from ._native import ffi, lib
from .handles import check, choice, set_up
from .header import MODES

BUILT_IN = {name: Path(__file__).parents[1] / "data" / f"{name}.spkr" for name in ("large", "small")}
DEFAULT_MODEL = BUILT_IN["small"]
MOST_MODEL_BYTES = 16 << 20


def kernel_sets() -> list[str]:
    """Those that this CPU can run. The first is the one in use."""
    names: list[str] = []
    while name := lib.spkr_kernel_set_name(len(names)):
        names.append(ffi.string(name).decode())
    return names


class Model:
    """A file of an earlier version is brought up to date as it opens. Its profiles stay valid."""

    def __init__(self, data: bytes, subject: str = "the model") -> None:
        self._open(data, subject)
        if container.version(data) < container.VERSION:
            self._open(container.pack(upgrade.from_version_1(self)), subject)

    def _open(self, data: bytes, subject: str) -> None:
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
        self.identity = f"{lib.spkr_model_identity(self.handle):016x}"

    @classmethod
    def as_written(cls, data: bytes) -> Model:
        """Not brought up to date: for making an amendment, and for measuring what it changes."""
        model = cls.__new__(cls)
        model._open(data, "the model")
        return model

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> Model:
        """From a file, or by the name of a built-in one."""
        try:
            with open(BUILT_IN.get(os.fspath(path), path) if path else DEFAULT_MODEL, "rb") as file:
                return cls(file.read(MOST_MODEL_BYTES), f"the model {file.name}")
        except OSError as error:
            raise ModelError(f"cannot read the model {path}: {error.strerror}") from None

    @property
    def data(self) -> bytes:
        return self._bytes.tobytes()

    def with_sections(self, changes: Mapping[str, bytes | None]) -> Model:
        """A copy with these sections replaced, or removed where None."""
        sections = {tag: bytes(content) for tag, content in {**self.sections, **changes}.items() if content is not None}
        return Model(container.pack(sections))

    def made(self, profile: bytes) -> bool:
        """Whether these bytes open as one of its profiles."""
        try:
            return bool(Profile(self, bytes(profile), ""))
        except ModelError:
            return False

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
        self.mode = MODES[lib.spkr_profile_mode(self.handle)]
        self.is_covered = bool(lib.spkr_profile_is_covered(self.handle))  # if not, it can accept nobody
