"""The store's one SQLite file: opening it, and transactions on it. It holds no audio."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import StoreError
from . import kept_copies, schema

FILE_NAME = "store.db"
BUSY_SECONDS = 10  # well within the lock's watchdog


class DamagedStore(StoreError):
    """The file is not a sound database."""


def default_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("edge-spkr", appauthor=False)


class Store:
    """Nothing is created on disk until something is saved. Any thread may use it."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = default_folder() if folder is None else Path(folder).expanduser()
        self.path = self.folder / FILE_NAME
        self._connection: sqlite3.Connection | None = None
        self._stand_in: tuple[tuple[int, int], sqlite3.Connection] | None = None  # and the file's time and size then
        self._inode, self._path_text = 0, str(self.path)
        self.exclusive = threading.RLock()  # among this program's threads

    def close(self) -> None:
        with self.exclusive:
            if self._connection:
                self._connection.close()
            if self._stand_in:
                self._stand_in[1].close()
            self._connection = self._stand_in = None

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
            connection = sqlite3.connect(self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            connection.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; PRAGMA cache_size = 32")
            self._connection, self._inode = connection, inode
        return self._connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with self.exclusive:
                yield
        except (sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            kind = DamagedStore if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) else StoreError
            raise kind(f"cannot use the store in {self.folder}: {getattr(error, 'strerror', None) or error}") from None

    def _version(self, connection: sqlite3.Connection) -> int:
        version = schema.version_of(connection)
        if version > schema.VERSION:
            raise StoreError(f"the store in {self.folder} was written by a newer edge-spkr; upgrade to open it")
        if version < 0:
            raise DamagedStore(f"the store in {self.folder} is damaged; restore it from a backup")
        return version

    def _readable(self) -> sqlite3.Connection | None:
        connection = self._connect(create=False)
        if not connection or not (version := self._version(connection)):
            return None
        if version == schema.VERSION:
            self._stand_in = None
            return connection
        status = self.path.stat()
        if self._stand_in and self._stand_in[0] == (status.st_mtime_ns, status.st_size):
            return self._stand_in[1]
        try:
            with self.writing():
                return connection
        except DamagedStore:
            raise
        except StoreError:  # a read-only or full disk: read an upgraded copy in memory
            copy = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            connection.backup(copy)
            schema.bring_up_to_date(copy)
            self._stand_in = (status.st_mtime_ns, status.st_size), copy
            return copy

    def query(self, sql: str, *parameters: object) -> list[tuple]:
        with self._explained():
            connection = self._readable()
            return connection.execute(sql, parameters).fetchall() if connection else []

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection | None]:
        """The queries within it all see the store as it was at one moment, and other threads wait."""
        with self._explained():
            connection = self._readable()
            if not connection or connection.in_transaction:
                yield connection
                return
            with connection:
                connection.execute("BEGIN")
                yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction: all of it is on disk afterwards, or none."""
        with self._explained():
            connection = self._connect(create=True)
            assert connection
            if connection.in_transaction:  # within another of this thread's, which will commit
                yield connection
                return
            kept = None
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                if (version := self._version(connection)) < schema.VERSION:
                    kept = kept_copies.keep(connection, self.folder, version) if version else None
                    schema.bring_up_to_date(connection)
                yield connection
            if kept:
                import logging  # it would be a tenth of the package's start-up

                notice = "The store in %s was upgraded. Its old file is kept as %s; delete that once all is well."
                logging.getLogger(__name__).warning(notice, self.folder, kept.name)

    def revision(self) -> int | None:
        """Every verdict asks for this, so an open store is spared the usual checks. An upgrade changes it too."""
        with self.exclusive:
            try:
                if self._connection and not self._stand_in and os.stat(self._path_text).st_ino == self._inode:
                    return self._connection.execute("SELECT revision FROM state").fetchall()[0][0]
            except (sqlite3.Error, OSError, IndexError):
                pass  # the query below explains it
        return next((row[0] for row in self.query("SELECT revision FROM state")), None)


def mark_changed(db: sqlite3.Connection) -> None:
    db.execute("UPDATE state SET revision = random()")
