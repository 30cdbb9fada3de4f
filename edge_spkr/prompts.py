"""Challenge prompts, and digits as people type them."""

from __future__ import annotations

import re
import secrets
import threading
import time

from .core.header import PROMPT_DIGITS
from .errors import UsageError

PROMPT_SECONDS = 12.0


class Prompt:
    """Five fresh digits for challenge mode, good for one attempt that ends within `seconds`.

    Show or speak `str(prompt)`, and pass the prompt itself to `verify`, `identify` or `stream`.

    Example:
        >>> len(edge_spkr.Prompt().digits)
        5
    """

    def __init__(self, seconds: float = PROMPT_SECONDS) -> None:
        # No digit twice: five different ones show more of the voice.
        self.digits = "".join(secrets.SystemRandom().sample("0123456789", PROMPT_DIGITS))
        self._deadline = _now() + seconds
        self._unused = threading.Lock()

    def __str__(self) -> str:
        return " ".join(self.digits)

    @property
    def expired(self) -> bool:
        return _now() > self._deadline

    def use(self) -> str:
        if not self._unused.acquire(blocking=False):
            raise UsageError("this prompt has been used; make a new one for each attempt")
        return self.digits


def _now() -> float:
    """Unlike the monotonic clock on Linux, this one keeps running while the device sleeps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) if hasattr(time, "CLOCK_BOOTTIME") else time.monotonic()


def plain_digits(text: str) -> str:
    """ "4 0-9" as "409", from the digits of any script."""
    digits = re.sub(r"[\s-]", "", str(text))
    if not digits.isdecimal():
        raise UsageError(f"{text!r} should be digits, such as 40917")
    return "".join(str(int(digit)) for digit in digits)
