"""The store's people: each one's profile, and what it was before takes were added to it."""

from __future__ import annotations

import time
import unicodedata
from typing import NamedTuple

from ..core.model import Profile
from ..errors import StoreError, UsageError
from ..terms import Mode
from . import audit, lockout
from .database import Store, mark_changed

LONGEST_NAME = 100
MOST_UNDOABLE = 10  # additions to one profile
_COLUMNS = "name, mode, enrolled_at, consent, model, CAST(data AS BLOB)"


class Row(NamedTuple):
    name: str
    mode: Mode
    enrolled_at: float
    consent: str | None
    model: str  # its identity
    data: bytes


def checked_name(name: str) -> str:
    """One spelling for accents however they were typed, and nothing that a terminal would act on."""
    name = unicodedata.normalize("NFC", name).strip()
    if not 1 <= len(name) <= LONGEST_NAME or any(unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") for c in name):
        raise UsageError(f"a name must be 1 to {LONGEST_NAME} characters of text, with no line breaks or control codes")
    return name


def find(store: Store, name: str) -> Row | None:
    return next((Row(*row) for row in store.query(f"SELECT {_COLUMNS} FROM profiles WHERE name = ?", name)), None)


def everyone(store: Store) -> list[Row]:
    return [Row(*row) for row in store.query(f"SELECT {_COLUMNS} FROM profiles ORDER BY name")]


def save(store: Store, profile: Profile, *, consent: str | None = None, overwrite: bool = False) -> None:
    with store.writing() as db:
        if not overwrite and find(store, profile.name):
            raise already_enrolled(profile.name)
        row = Row(profile.name, profile.mode, time.time(), consent, profile.model.identity, profile.data)
        db.execute("INSERT OR REPLACE INTO profiles VALUES (?, ?, ?, ?, ?, ?)", row)
        db.execute("DELETE FROM earlier_profiles WHERE name = ?", (profile.name,))
        mark_changed(db)


def extend(store: Store, before: Profile, after: Profile) -> None:
    with store.writing() as db:
        change = "UPDATE profiles SET data = ? WHERE name = ? AND data = ?"
        if not db.execute(change, (after.data, before.name, before.data)).rowcount:
            raise StoreError(f"the profile of {before.name!r} was changed or removed meanwhile; nothing was added")
        db.execute("INSERT INTO earlier_profiles VALUES (NULL, ?, ?)", (before.name, before.data))
        recent = "SELECT id FROM earlier_profiles WHERE name = ?1 ORDER BY id DESC LIMIT ?2"
        db.execute(
            f"DELETE FROM earlier_profiles WHERE name = ?1 AND id NOT IN ({recent})", (before.name, MOST_UNDOABLE)
        )
        mark_changed(db)


def undo_addition(store: Store, name: str) -> None:
    if not find(store, name):
        raise not_enrolled(name, store)
    with store.writing() as db:
        latest = db.execute("SELECT id, data FROM earlier_profiles WHERE name = ? ORDER BY id DESC", (name,)).fetchall()
        if not latest:
            raise UsageError(f"the profile of {name!r} has no addition to undo")
        db.execute("UPDATE profiles SET data = ? WHERE name = ?", (latest[0][1], name))
        db.execute("DELETE FROM earlier_profiles WHERE id = ?", (latest[0][0],))
        mark_changed(db)


def remove(store: Store, name: str) -> None:
    """Overwrites the profile, and takes the name out of the log."""
    with store.writing() as db:
        for table in ("profiles", "earlier_profiles", "access"):
            db.execute(f"DELETE FROM {table} WHERE name = ?", (name,))
        lockout.forget(store, lockout.personal_gate(name))
        audit.forget(store, name)
        mark_changed(db)


def already_enrolled(name: str) -> UsageError:
    return UsageError(f"{name!r} is already enrolled; use --overwrite to replace the profile, or --add to extend it")


def not_enrolled(name: str, store: Store) -> UsageError:
    return UsageError(f"{name!r} is not enrolled in the store in {store.folder}")
