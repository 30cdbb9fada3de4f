"""A whole store as one file, encrypted with a passphrase: scrypt, then AES-GCM."""

from __future__ import annotations

import os
import sqlite3
import tempfile
import unicodedata
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.model import Model, Profile
from ..errors import ModelError, StoreError, UsageError, missing_extra
from . import lessons, schema
from .database import DamagedStore, Store, mark_changed
from .private_files import move_into_place, write_privately

MAGIC = b"edge-spkr backup 1\n"  # of the envelope; the database within has a version of its own
SHORTEST_PASSPHRASE = 8
_SALT, _NONCE = 16, 12


@dataclass(frozen=True)
class Contents:
    people: list[str]  # who have a sound profile
    damaged: list[tuple[str, str]]  # the name and mode of each profile that does not open, or whose model does not
    needs_embedder: bool  # which is no part of a backup


def _contents(db: sqlite3.Connection) -> Contents:
    models, people, damaged = {}, set(), []
    for identity, data in db.execute("SELECT identity, CAST(data AS BLOB) FROM models"):
        with suppress(ModelError):
            models[identity] = Model(data)
    for name, mode, identity, data in db.execute("SELECT name, mode, model, CAST(data AS BLOB) FROM profiles"):
        try:
            people.add(Profile(models[identity], data, name).name)
        except (KeyError, ModelError):
            damaged.append((name, mode))
    return Contents(sorted(people), sorted(damaged), any("OUTS" in model.sections for model in models.values()))


def _leave_out_damaged(saved: sqlite3.Connection, contents: Contents) -> None:
    for table in ("profiles", "earlier_profiles"):
        saved.executemany(f"DELETE FROM {table} WHERE name = ? AND mode = ?", contents.damaged)
    for table in ("access", "codes"):
        saved.execute(f"DELETE FROM {table} WHERE name NOT IN (SELECT name FROM profiles)")


def _cipher(passphrase: str, salt: bytes) -> Any:
    try:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM
        from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
    except ImportError:
        raise missing_extra("An encrypted backup", "lock") from None
    return AESGCM(Scrypt(salt, 32, n=2**16, r=8, p=2).derive(os.fsencode(unicodedata.normalize("NFC", passphrase))))


def write_backup(store: Store, path: Path, passphrase: str) -> Contents:
    if len(passphrase) < SHORTEST_PASSPHRASE:
        raise UsageError(f"the passphrase needs at least {SHORTEST_PASSPHRASE} characters")
    with store.reading() as db:
        if not db:
            raise UsageError(f"there is no store in {store.folder} to back up")
        if db.execute("PRAGMA quick_check").fetchone()[0] != "ok":
            raise DamagedStore(f"the store in {store.folder} is damaged, so it was not backed up")
        plain, contents = db.serialize(), _contents(db)
    if contents.damaged and path.exists():
        raise StoreError(
            f"the profile of {contents.damaged[0][0]!r} is damaged, and {path} may hold a good copy, so it was left as "
            "it is; restore from it, enrol that person again, or back up to a new file"
        )
    if not contents.people and path.exists():
        raise UsageError(
            f"nobody is enrolled in the store in {store.folder}, so {path} was left as it is; check --store, or back "
            "up to a new file"
        )
    salt, nonce = os.urandom(_SALT), os.urandom(_NONCE)
    sealed = MAGIC + salt + nonce + _cipher(passphrase, salt).encrypt(nonce, plain, MAGIC)
    write_privately(path, sealed)
    return contents


def _decrypt(path: Path, passphrase: str) -> bytes:
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise UsageError(f"{path} is not an edge-spkr backup")
        salt, nonce, sealed = file.read(_SALT), file.read(_NONCE), file.read()
    cipher = _cipher(passphrase, salt)
    from cryptography.exceptions import InvalidTag

    try:
        return cipher.decrypt(nonce, sealed, MAGIC)
    except (InvalidTag, ValueError):
        raise UsageError(f"the passphrase is wrong, or {path} is damaged") from None


def _fill(store: Store, saved: sqlite3.Connection, overwrite: bool) -> None:
    with store.writing() as db:
        if not overwrite and any(
            store.query(f"SELECT 1 FROM {table} LIMIT 1") for table in schema.BACKED_UP_TABLES[1:]
        ):
            held = "people" if store.query("SELECT 1 FROM profiles") else "a PIN, a calibration or a log"
            raise UsageError(f"the store in {store.folder} already holds {held}; use --overwrite to replace all of it")
        for table in schema.BACKED_UP_TABLES:
            db.execute(f"DELETE FROM {table}")
            rows = saved.execute(f"SELECT * FROM {table}")
            db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows.description))})", rows)
        lessons.forget(store)  # they belong to visits of the log that has gone
        mark_changed(db)
        if db.execute("PRAGMA quick_check").fetchone()[0] != "ok":
            raise DamagedStore(f"the store in {store.folder} is damaged")


def _replace_damaged(store: Store, saved: sqlite3.Connection) -> None:
    store.close()
    with tempfile.TemporaryDirectory(dir=store.folder) as folder:
        with closing(Store(folder)) as fresh:
            _fill(fresh, saved, overwrite=True)
        Path(f"{store.path}-journal").unlink(missing_ok=True)  # it would be played into the new file
        move_into_place(fresh.path, store.path)


def restore_backup(store: Store, path: Path, passphrase: str, *, overwrite: bool = False) -> Contents:
    """All at once or not at all. A profile that is damaged in the backup is left out."""
    with closing(sqlite3.connect(":memory:")) as saved:
        saved.deserialize(_decrypt(path, passphrase))
        if schema.version_of(saved) > schema.VERSION:
            raise StoreError(f"{path} was written by a newer edge-spkr; upgrade to restore it")
        schema.bring_up_to_date(saved)
        contents = _contents(saved)
        if contents.damaged and not contents.people:
            raise StoreError(f"every profile in {path} is damaged; nothing was restored")
        _leave_out_damaged(saved, contents)
        try:
            _fill(store, saved, overwrite)
        except DamagedStore as error:
            if not overwrite:
                raise DamagedStore(f"{error}; use --overwrite to replace it") from None
            _replace_damaged(store, saved)
    return contents
