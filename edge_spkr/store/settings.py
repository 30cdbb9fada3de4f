"""Small named values in the store, such as the hash of the kiosk's PIN."""

from __future__ import annotations

from .database import Store


def read(store: Store, key: str) -> str | None:
    return next((row[0] for row in store.query("SELECT value FROM settings WHERE key = ?", key)), None)


def write(store: Store, key: str, value: str) -> None:
    with store.writing() as db:
        db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (key, value))


def remove(store: Store, key: str) -> None:
    with store.writing() as db:
        db.execute("DELETE FROM settings WHERE key = ?", (key,))
