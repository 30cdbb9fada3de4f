"""Models and profiles, opened by the C core."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from ..errors import ModelError
from . import container, upgrade
from ._native import ffi, lib
from .handles import check, choice, set_up
from .header import MODES, MOST_PROFILE_BYTES
from .model_file import ModelFile
from .shipped import BUILT_IN, DEFAULT_MODEL

MOST_MODEL_BYTES = 16 << 20


def kernel_sets() -> list[str]:
    """Those that this CPU can run. The first is the one in use."""
    names: list[str] = []
    while name := lib.spkr_kernel_set_name(len(names)):
        names.append(ffi.string(name).decode())
    return names


class Model(ModelFile):
    """It is brought up to date as it opens, in format and calibration. Its profiles stay valid."""

    def __init__(self, data: bytes | memoryview, subject: str = "the model") -> None:
        super().__init__(data, subject)
        self.opened_from = container.fingerprint(data)
        if changes := upgrade.changes_for(self):
            super().__init__(container.pack({**self.sections, **changes}), subject)

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> Model:
        """From a file, or by the name of a built-in one."""
        try:
            with open(BUILT_IN.get(os.fspath(path), path) if path else DEFAULT_MODEL, "rb") as file:
                return cls(file.read(MOST_MODEL_BYTES), f"the model {file.name}")
        except OSError as error:
            raise ModelError(f"cannot read the model {path}: {error.strerror}") from None

    def with_sections(self, changes: Mapping[str, bytes | memoryview | None]) -> Model:
        """A copy with these sections replaced, or removed where None."""
        return Model(container.pack({**self.sections, **changes}))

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

    def taught(self, lesson: bytes, housemates: Sequence[Profile] = (), vouched: bool = False) -> Profile | None:
        """None if the voice is too unlike the enrolment, or nearly as like a housemate's."""
        if len(lesson) != ffi.sizeof("spkr_lesson"):
            raise ModelError("the voice of that visit is damaged")
        others = ffi.new("spkr_profile *[]", [each.handle for each in housemates])
        options = ffi.new("spkr_learning_options *", (others, len(housemates), vouched))
        data = self._learn(ffi.from_buffer("spkr_lesson *", lesson), options)
        return Profile(self.model, data, self.name) if data else None

    def untaught(self) -> Profile:
        """As it was enrolled."""
        return Profile(self.model, self._learn(ffi.NULL, ffi.NULL), self.name)

    @property
    def has_learned(self) -> bool:
        return "LRND" in container.unpack(memoryview(self.data))

    def _learn(self, lesson: object, options: object) -> bytes:
        room, size = ffi.new("uint32_t[]", MOST_PROFILE_BYTES // 4), ffi.new("size_t *")
        check(lib.spkr_profile_learn(self.handle, lesson, options, room, size), "the voice of that visit")
        return ffi.buffer(room)[: size[0]]
