"""Sets up the core's objects in memory of ours, and turns its statuses into errors."""

from __future__ import annotations

from typing import Any

from ..errors import AudioError, EdgeSpkrError, ModelError, UsageError
from ._native import ffi, lib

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


_allocate = ffi.new_allocator(should_clear_after_alloc=False)  # the core clears what it uses


def check(status: int, subject: str = "this") -> None:
    if status != lib.SPKR_OK:
        error, message = _FAILURES.get(status, (UsageError, f"the core refused {{}} (status {status})"))
        raise error(message.format(subject))


def set_up(kind: str, size: int, initialise: Any, *arguments: Any, subject: str = "this") -> tuple[Any, Any]:
    """Makes a core object. Returns its handle, and the memory that must be kept for as long."""
    memory, handle = _allocate("uint64_t[]", size // 8 + 1), ffi.new(f"{kind} **")
    check(initialise(memory, size, *arguments, handle), subject)
    return handle[0], memory


def choice(kind: str, name: str, names: tuple[str, ...]) -> int:
    if name not in names:
        raise UsageError(f"{name!r} is not a {kind}; choose from {', '.join(names)}")
    return names.index(name)
