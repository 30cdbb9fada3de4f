"""The store's profiles: one for each name and mode, and what each was before takes were added to it."""

from __future__ import annotations

import time
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from ..core.model import Profile
from ..errors import StoreError, UsageError
from ..terms import Mode
from . import audit, lessons, lockout
from .database import Store, mark_changed

LONGEST_NAME = 100
MOST_UNDOABLE = 10  # additions to one profile
_LAST_LOGGED = "(SELECT coalesce(max(id), 0) FROM log)"
_COLUMNS = "name, mode, enrolled_at, consent, model, CAST(data AS BLOB)"
_ORDER = "ORDER BY name, mode != 'challenge', mode != 'phrase'"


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


def of_person(store: Store, name: str) -> list[Row]:
    """The strictest mode first."""
    return [Row(*row) for row in store.query(f"SELECT {_COLUMNS} FROM profiles WHERE name = ? {_ORDER}", name)]


def find(store: Store, name: str, mode: Mode) -> Row | None:
    return next((row for row in of_person(store, name) if row.mode == mode), None)


def everyone(store: Store) -> list[Row]:
    """By name, and then the strictest mode first."""
    return [Row(*row) for row in store.query(f"SELECT {_COLUMNS} FROM profiles {_ORDER}")]


def modes_of(store: Store, name: str) -> list[Mode]:
    """The strictest first."""
    return [row[0] for row in store.query(f"SELECT mode FROM profiles WHERE name = ? {_ORDER}", name)]


def meant_mode(store: Store, name: str, mode: Mode | None) -> Mode:
    """Of the profile that a change is for. With several, nothing is guessed."""
    modes = modes_of(store, name)
    if not modes:
        raise not_enrolled(name, store)
    if mode is None and len(modes) > 1:
        raise UsageError(f"{name!r} is enrolled in {' and '.join(modes)} mode; say which mode you mean")
    if mode not in (None, *modes):
        raise not_in_mode(name, modes, mode)
    return mode or modes[0]


def save(store: Store, profile: Profile, *, consent: str | None = None, overwrite: bool = False) -> None:
    """Without a new note of consent, that of the profile which it replaces stays."""
    with store.writing() as db:
        if before := find(store, profile.name, profile.mode):
            if not overwrite:
                raise already_enrolled(profile.name, [profile.mode])
            consent = consent or before.consent
        row = Row(profile.name, profile.mode, time.time(), consent, profile.model.identity, profile.data)
        db.execute(f"INSERT OR REPLACE INTO profiles VALUES (?, ?, ?, ?, ?, ?, {_LAST_LOGGED})", row)
        db.execute("DELETE FROM earlier_profiles WHERE name = ? AND mode = ?", (profile.name, profile.mode))
        mark_changed(db)


def replace(store: Store, before: Profile, after: Profile) -> bool:
    """Returns False, and changes nothing, if `before` is no longer the store's."""
    with store.writing() as db:
        change = "UPDATE profiles SET data = ? WHERE name = ? AND data = ?"
        if is_replaced := bool(db.execute(change, (after.data, before.name, before.data)).rowcount):
            mark_changed(db)
    return is_replaced


def note_help(store: Store, profile: Profile) -> None:
    """Refusals before now no longer count towards "often refused"."""
    with store.writing() as db:
        change = f"UPDATE profiles SET logged_before = {_LAST_LOGGED} WHERE name = ? AND mode = ?"
        db.execute(change, (profile.name, profile.mode))


def extend(store: Store, before: Profile, after: Profile) -> None:
    with store.writing() as db:
        if not replace(store, before, after):
            raise StoreError(f"the profile of {before.name!r} was changed or removed meanwhile; nothing was added")
        key = before.name, before.mode
        note_help(store, after)
        db.execute("INSERT INTO earlier_profiles (name, mode, data) VALUES (?, ?, ?)", (*key, before.data))
        its = "FROM earlier_profiles WHERE name = ?1 AND mode = ?2"
        db.execute(f"DELETE {its} AND id NOT IN (SELECT id {its} ORDER BY id DESC LIMIT {MOST_UNDOABLE})", key)


def undo_addition(store: Store, name: str, mode: Mode | None = None) -> None:
    """With no mode, the latest addition in any."""
    if not modes_of(store, name):
        raise not_enrolled(name, store)
    with store.writing() as db:
        sql = "SELECT id, mode, data FROM earlier_profiles WHERE name = ?1 AND mode = coalesce(?2, mode) ORDER BY id"
        if not (additions := store.query(sql, name, mode)):
            raise UsageError(f"the profile of {name!r} has no addition to undo")
        number, its_mode, data = additions[-1]
        db.execute("UPDATE profiles SET data = ? WHERE name = ? AND mode = ?", (data, name, its_mode))
        db.execute("DELETE FROM earlier_profiles WHERE id = ?", (number,))
        mark_changed(db)


def change_earlier(store: Store, name: str, mode: Mode, change: Callable[[bytes], bytes]) -> None:
    """Rewrites each version that an undo could bring back."""
    with store.writing() as db:
        sql = "SELECT id, CAST(data AS BLOB) FROM earlier_profiles WHERE name = ? AND mode = ?"
        for number, data in store.query(sql, name, mode):
            db.execute("UPDATE earlier_profiles SET data = ? WHERE id = ?", (change(data), number))


def remove(store: Store, name: str, mode: Mode | None = None) -> None:
    """Overwrites the profiles. With the last of them goes all else that is known of the person."""
    with store.writing() as db:
        for table in ("profiles", "earlier_profiles"):
            db.execute(f"DELETE FROM {table} WHERE name = ?1 AND mode = coalesce(?2, mode)", (name, mode))
        if not modes_of(store, name):
            for table in ("access", "codes"):
                db.execute(f"DELETE FROM {table} WHERE name = ?", (name,))
            lockout.forget(store, lockout.personal_gate(name))
            audit.forget(store, name)
            lessons.forget(store)  # any of them may be this person's voice
        mark_changed(db)


def already_enrolled(name: str, modes: list[Mode]) -> UsageError:
    return UsageError(
        f"{name!r} is already enrolled, in {' and '.join(modes)} mode; use --overwrite to replace a profile, --add to "
        "extend it, or another --mode"
    )


def not_in_mode(name: str, modes: list[Mode], mode: str | None) -> UsageError:
    return UsageError(f"{name!r} is enrolled in {' and '.join(modes)} mode, not in {mode} mode")


def not_enrolled(name: str, store: Store) -> UsageError:
    return UsageError(f"{name!r} is not enrolled in the store in {store.folder}")
