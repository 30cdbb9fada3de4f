"""The copy of a store that an upgrade keeps beside it, for going back to the release that wrote it."""

from __future__ import annotations

import sqlite3
from contextlib import closing
from pathlib import Path

from ..errors import StoreError
from .private_files import write_privately

_RELEASES = {1: "0.1.0", 2: "0.2.0"}
# Whichever of these the copy's version has.
_ROWS_OF_PEOPLE = ("profiles", "earlier_profiles", "access")


def keep(db: sqlite3.Connection, folder: Path, version: int) -> Path:
    """It is on disk, whole, before the upgrade begins."""
    write_privately(path := folder / f"store-from-{_RELEASES[version]}.db", db.serialize())
    return path


def _erase(db: sqlite3.Connection, name: str) -> bool:
    if not db.execute("SELECT 1 FROM profiles WHERE name = ?", (name,)).fetchall():
        return False
    tables = {row[0] for row in db.execute("SELECT name FROM sqlite_master")}
    with db:
        for table in tables.intersection(_ROWS_OF_PEOPLE):
            db.execute(f"DELETE FROM {table} WHERE name = ?", (name,))
        for column in {row[1] for row in db.execute("PRAGMA table_info(log)")} & {"name", "likely"}:
            db.execute(f"UPDATE log SET {column} = NULL WHERE {column} = ?", (name,))
        db.execute("UPDATE log SET reason = replace(reason, ?, 'someone') WHERE verdict = 'fault'", (repr(name),))
        db.execute("DELETE FROM lockouts WHERE gate = ?", (f"person:{name}",))
    return True


def erase(folder: Path, name: str) -> list[Path]:
    """Returns the copies that held this person."""
    held = []
    for path in sorted(folder.glob("store-from-*.db")):
        try:
            with closing(sqlite3.connect(path)) as db:
                db.execute("PRAGMA secure_delete = ON")
                held += [path] * _erase(db, name)
        except sqlite3.Error as error:
            raise StoreError(
                f"{name!r} is gone from the store, but their voice may still be in {path} ({error}); delete that file"
            ) from None
    return held
