"""Names as visitors type them."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable


def folded(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def names_like(typed: str, names: Iterable[str]) -> list[str]:
    """Whatever the case and spacing. Of names that differ only so, the one that was typed exactly is meant."""
    alike = [name for name in names if folded(name) == folded(typed)]
    return [typed] if typed in alike else alike
