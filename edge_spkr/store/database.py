"""The store: one SQLite file that holds a model, its profiles, and the lock's records. It holds no audio."""

from __future__ import annotations

import os
import sqlite3
import threading
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..errors import StoreError, UsageError

FILE_NAME = "store.db"
VERSION = 1
LONGEST_NAME = 100

# `revision` changes with the model or any profile, so that a running program knows when to read them again.
_SCHEMA = """
CREATE TABLE model (only_row INTEGER PRIMARY KEY CHECK (only_row = 1), revision INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE earlier_models (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE profiles (name TEXT PRIMARY KEY, mode TEXT NOT NULL, enrolled_at REAL NOT NULL, consent TEXT,
                       data BLOB NOT NULL);
CREATE TABLE lockouts (gate TEXT PRIMARY KEY, failures INTEGER NOT NULL, seconds_left REAL NOT NULL);
CREATE TABLE log (id INTEGER PRIMARY KEY, at REAL NOT NULL, gate TEXT NOT NULL, name TEXT, verdict TEXT NOT NULL,
                  reason TEXT NOT NULL, score REAL, threshold REAL, latency_ms REAL);
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL)
"""


@dataclass(frozen=True)
class Person:
    name: str
    mode: str
    enrolled_at: float  # seconds since 1970
    consent: str | None = None


def default_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("edge-spkr", appauthor=False)


def checked_name(name: str) -> str:
    """One spelling for accents however they were typed, and nothing that a terminal would act on."""
    name = unicodedata.normalize("NFC", name).strip()
    if not 1 <= len(name) <= LONGEST_NAME or any(unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") for c in name):
        raise UsageError(f"a name must be 1 to {LONGEST_NAME} characters of text, with no line breaks or control codes")
    return name


class Store:
    """Nothing is created on disk until something is saved. Any thread may use it."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = default_folder() if folder is None else Path(folder).expanduser()
        self.path = self.folder / FILE_NAME
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._lock = threading.RLock()

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _connect(self, create: bool) -> sqlite3.Connection | None:
        if create:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                if not any(self.folder.iterdir()):
                    self.folder.chmod(0o700)
                self.path.touch(mode=0o600)
        try:
            inode = self.path.stat().st_ino
        except FileNotFoundError:
            self.close()
            return None
        if inode != self._inode:  # deleted or replaced under a running program: those people must not get in
            self.close()
        if self._connection is None:
            connection = sqlite3.connect(self.path, timeout=30, isolation_level=None, check_same_thread=False)
            connection.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; PRAGMA cache_size = 32")
            self._connection, self._inode = connection, inode
        return self._connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise StoreError(
                f"cannot use the store in {self.folder}: {getattr(error, 'strerror', None) or error}"
            ) from None

    def _has_tables(self, connection: sqlite3.Connection) -> bool:
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise StoreError(f"the store in {self.folder} was written by a newer edge-spkr; upgrade to open it")
        return version == VERSION

    def query(self, sql: str, *parameters: object) -> list[tuple]:
        with self._explained():
            connection = self._connect(create=False)
            return connection.execute(sql, parameters).fetchall() if connection and self._has_tables(connection) else []

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction: all of it is on disk afterwards, or none."""
        with self._explained():
            connection = self._connect(create=True)
            assert connection
            if connection.in_transaction:  # within another of this thread's, which will commit
                yield connection
                return
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                if not self._has_tables(connection):
                    for statement in (*_SCHEMA.split(";"), f"PRAGMA user_version = {VERSION}"):
                        connection.execute(statement)
                yield connection

    def revision(self) -> int | None:
        return next((row[0] for row in self.query("SELECT revision FROM model")), None)

    def model_data(self) -> bytes | None:
        return next((row[0] for row in self.query("SELECT CAST(data AS BLOB) FROM model")), None)

    def people(self) -> list[Person]:
        return [
            Person(*row) for row in self.query("SELECT name, mode, enrolled_at, consent FROM profiles ORDER BY name")
        ]

    def profile_data(self, name: str) -> bytes | None:
        return next(
            (row[0] for row in self.query("SELECT CAST(data AS BLOB) FROM profiles WHERE name = ?", name)), None
        )

    def all_profile_data(self) -> list[tuple[str, bytes]]:
        return self.query("SELECT name, CAST(data AS BLOB) FROM profiles ORDER BY name")

    def save_profile(
        self,
        name: str,
        mode: str,
        data: bytes,
        model_data: bytes,
        *,
        consent: str | None = None,
        overwrite: bool = False,
        extends: bytes | None = None,
    ) -> None:
        with self.writing() as db:
            self._claim_for(db, model_data)
            earlier = self.profile_data(name)
            if extends is not None:
                if earlier != extends:
                    raise StoreError(f"the profile of {name!r} was changed or removed meanwhile; nothing was added")
                db.execute("UPDATE profiles SET data = ? WHERE name = ?", (data, name))
            elif earlier is not None and not overwrite:
                raise already_enrolled(name)
            else:
                db.execute(
                    "INSERT OR REPLACE INTO profiles VALUES (?, ?, ?, ?, ?)", (name, mode, time.time(), consent, data)
                )
            mark_changed(db)

    def _claim_for(self, db: sqlite3.Connection, model_data: bytes) -> None:
        db.execute("INSERT OR IGNORE INTO model VALUES (1, 0, ?)", (model_data,))
        if self.model_data() != model_data:
            raise StoreError(
                f"the model of the store in {self.folder} changed meanwhile; nothing was saved, so try again"
            )

    def remove(self, name: str) -> None:
        """Overwrites the profile, and takes the name out of the log."""
        if self.profile_data(name) is None:
            raise not_enrolled(name, self.folder)
        with self.writing() as db:
            db.execute("DELETE FROM profiles WHERE name = ?", (name,))
            db.execute("DELETE FROM lockouts WHERE gate = ?", (personal_gate(name),))
            db.execute("UPDATE log SET name = NULL WHERE name = ?", (name,))
            mark_changed(db)

    def replace_model(self, before: bytes, after: bytes) -> None:
        with self.writing() as db:
            self._claim_for(db, before)
            db.execute("INSERT INTO earlier_models (data) VALUES (?)", (before,))
            db.execute("UPDATE model SET data = ?", (after,))
            mark_changed(db)

    def restore_earlier_model(self) -> None:
        if not self.query("SELECT 1 FROM earlier_models"):
            raise UsageError(f"the store in {self.folder} has no calibration to undo")
        with self.writing() as db:
            db.execute("UPDATE model SET data = (SELECT data FROM earlier_models ORDER BY id DESC LIMIT 1)")
            db.execute("DELETE FROM earlier_models WHERE id = (SELECT max(id) FROM earlier_models)")
            mark_changed(db)


def personal_gate(name: str) -> str:
    """The lockout for attempts that claim this name."""
    return f"person:{name}"


def mark_changed(db: sqlite3.Connection) -> None:
    db.execute("UPDATE model SET revision = random()")


def already_enrolled(name: str) -> UsageError:
    return UsageError(f"{name!r} is already enrolled; use --overwrite to replace the profile, or --add to extend it")


def not_enrolled(name: str, folder: Path) -> UsageError:
    return UsageError(f"{name!r} is not enrolled in the store in {folder}")
