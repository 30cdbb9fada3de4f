"""The admin PIN, and the one sign-in that it opens."""

from __future__ import annotations

import hashlib
import secrets
import threading

from ...clock import uptime
from ...errors import EdgeSpkrError, UsageError
from ...store import audit, settings
from ...store.audit import Entry
from ...store.database import Store
from ...store.lockout import Lockout
from ...wording import duration

SHORTEST_PIN = 6
IDLE_SECONDS = 310  # the page signs out after 300; this is for a page that has died
GATE = "admin"


class NotSignedIn(EdgeSpkrError):
    """A wrong PIN, or a sign-in that has ended."""


def _digest(pin: str, salt: bytes) -> bytes:
    return hashlib.scrypt(pin.encode(errors="replace"), salt=salt, n=2**14, r=8, p=1)


class Admin:
    def __init__(self, store: Store, command: str = "kiosk") -> None:
        self._store, self._command, self._lockout = store, command, Lockout(store, GATE)
        self._token, self._used_at, self._pin_hash = "", 0.0, ""
        self._signing_in = threading.Lock()

    def set_pin(self, pin: str) -> None:
        if len(pin) < SHORTEST_PIN:
            raise UsageError(f"the PIN needs at least {SHORTEST_PIN} digits or letters")
        salt = secrets.token_bytes(16)
        with self._store.writing():
            settings.write(self._store, "admin_pin", f"{salt.hex()} {_digest(pin, salt).hex()}")
            self._lockout.clear()

    def sign_in(self, pin: str) -> str:
        stored = settings.read(self._store, "admin_pin")
        if not stored:
            raise NotSignedIn(f"No PIN is set. On this device, run: edge-spkr {self._command} --set-pin")
        salt, expected = map(bytes.fromhex, stored.split())
        with self._signing_in:
            if not self._lockout.count():
                raise NotSignedIn(f"Too many wrong PINs. Wait {duration(self._lockout.seconds_left())}.")
            if not secrets.compare_digest(_digest(pin, salt), expected):
                audit.record(self._store, Entry.note(GATE, "reject", "wrong_pin"))
                if seconds := self._lockout.seconds_left():
                    audit.record(self._store, Entry.lockout(GATE, None, seconds))
                raise NotSignedIn("That PIN is wrong.")
            self._lockout.clear()
            self._token, self._used_at, self._pin_hash = secrets.token_urlsafe(), uptime(), stored
            return self._token

    def check(self, token: str, is_in_use: bool) -> None:
        """A page that only refreshes itself is not in use, and so does not keep the sign-in alive."""
        is_current = self._token and secrets.compare_digest(token.encode(), self._token.encode())
        if (
            not is_current
            or uptime() - self._used_at > IDLE_SECONDS
            or settings.read(self._store, "admin_pin") != self._pin_hash
        ):
            raise NotSignedIn("Sign in again.")
        if is_in_use:
            self._used_at = uptime()

    def sign_out(self) -> None:
        self._token = ""
