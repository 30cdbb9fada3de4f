"""Challenge prompts, and digits as people type them."""

from __future__ import annotations

import os
import re
import threading

from .clock import uptime
from .core.attempt import draw_prompt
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
        self.digits = draw_prompt(int.from_bytes(os.urandom(4)))
        self._seconds, self._shown_at = seconds, uptime()
        self._unused = threading.Lock()

    @classmethod
    def of(cls, digits: str, seconds: float) -> Prompt:
        # Of digits that were drawn elsewhere.
        prompt = cls(seconds)
        prompt.digits = digits
        return prompt

    def shown(self) -> None:
        # Its time counts from now: speaking it aloud takes a while.
        self._shown_at = uptime()

    def __str__(self) -> str:
        return " ".join(self.digits)

    @property
    def expired(self) -> bool:
        return uptime() > self._shown_at + self._seconds

    def use(self) -> str:
        if not self._unused.acquire(blocking=False):
            raise UsageError("this prompt has been used; make a new one for each attempt")
        return self.digits


def plain_digits(text: str) -> str:
    """ "4 0-9" as "409", from the digits of any script."""
    digits = re.sub(r"[\s-]", "", str(text))
    if not digits.isdecimal():
        raise UsageError(f"{text!r} should be digits, such as 40917")
    return "".join(str(int(digit)) for digit in digits)
