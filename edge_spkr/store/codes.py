"""Each person's number on the keypad, and the hash of their code."""

from __future__ import annotations

import os
from typing import NamedTuple

from ..errors import UsageError
from . import lockout
from .database import Store

MOST_NUMBER = 999
SHORTEST_CODE, LONGEST_CODE = 6, 20
_SALT_BYTES = 16
_RUNS = "0123456789" * 3, "9876543210" * 3


class Key(NamedTuple):
    number: int | None = None
    has_code: bool = False


def everyones(store: Store) -> dict[str, Key]:
    rows = store.query("SELECT name, number, code IS NOT NULL FROM codes")
    return {name: Key(number, bool(has_code)) for name, number, has_code in rows}


def owner(store: Store, number: int) -> str | None:
    return next((row[0] for row in store.query("SELECT name FROM codes WHERE number = ?", number)), None)


def set_number(store: Store, name: str, number: int | None) -> int:
    """With None, they keep theirs or get the lowest that is free."""
    if number is not None and not 1 <= number <= MOST_NUMBER:
        raise UsageError(f"a keypad number must be from 1 to {MOST_NUMBER}")
    with store.writing() as db:
        numbers = dict(store.query("SELECT name, number FROM codes"))
        free = set(range(1, MOST_NUMBER + 1)) - set(numbers.values())
        number = number or numbers.get(name) or min(free, default=MOST_NUMBER)
        if (other := owner(store, number)) not in (None, name):
            raise UsageError(f"the number {number} is already that of {other!r}")
        db.execute(
            "INSERT INTO codes VALUES (?1, ?2, NULL) ON CONFLICT (name) DO UPDATE SET number = ?2", (name, number)
        )
    return number


def _hashed(code: str, salt: bytes) -> bytes:
    import hashlib  # OpenSSL takes 3 MB, which verifying a voice has no need of

    return salt + hashlib.scrypt(code.encode(), salt=salt, n=2**14, r=8, p=1)


def set_code(store: Store, name: str, code: str | None) -> int:
    """Returns their number, which is typed before the code."""
    if code is not None:
        if not (code.isascii() and code.isdigit() and SHORTEST_CODE <= len(code) <= LONGEST_CODE):
            raise UsageError(f"a code must be {SHORTEST_CODE} to {LONGEST_CODE} digits")
        if len(set(code)) < 3 or any(code in run for run in _RUNS):
            raise UsageError("that code is among the first that anyone would try; choose another")
    hashed = None if code is None else _hashed(code, os.urandom(_SALT_BYTES))
    with store.writing() as db:
        number = set_number(store, name, None)
        db.execute("UPDATE codes SET code = ? WHERE name = ?", (hashed, name))
        lockout.forget(store, lockout.code_gate(number))
    return number


def whose_code(store: Store, number: int, code: str) -> str | None:
    """It takes as long for a number that nobody has."""
    import hmac

    rows = store.query("SELECT name, code FROM codes WHERE number = ? AND code IS NOT NULL", number)
    name, stored = rows[0] if rows else (None, bytes(_SALT_BYTES))
    return name if hmac.compare_digest(_hashed(code, stored[:_SALT_BYTES]), stored) else None
