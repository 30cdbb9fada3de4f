"""A whole store as one file, encrypted with a passphrase: scrypt, then AES-GCM."""

from __future__ import annotations

import os
import sqlite3
import tempfile
import unicodedata
from contextlib import closing
from pathlib import Path
from typing import Any

from ..core.model import Model, Profile
from ..errors import StoreError, UsageError, missing_extra
from .database import VERSION, Store, mark_changed

MAGIC = b"edge-spkr backup 1\n"
SHORTEST_PASSPHRASE = 8
_SALT, _NONCE = 16, 12
_TABLES = ("model", "earlier_models", "profiles", "log", "settings")  # a delay being served stays with its device


def _cipher(passphrase: str, salt: bytes) -> Any:
    try:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM
        from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
    except ImportError:
        raise missing_extra("An encrypted backup", "lock") from None
    return AESGCM(Scrypt(salt, 32, n=2**16, r=8, p=2).derive(os.fsencode(unicodedata.normalize("NFC", passphrase))))


def write_backup(store: Store, path: Path, passphrase: str) -> None:
    if len(passphrase) < SHORTEST_PASSPHRASE:
        raise UsageError(f"the passphrase needs at least {SHORTEST_PASSPHRASE} characters")
    if store.revision() is None:
        raise UsageError(f"there is no store in {store.folder} to back up")
    with store.writing() as db:
        plain = db.serialize()
    salt, nonce = os.urandom(_SALT), os.urandom(_NONCE)
    sealed = MAGIC + salt + nonce + _cipher(passphrase, salt).encrypt(nonce, plain, MAGIC)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:  # so that a failure leaves an older backup whole
        with open(partial := Path(folder) / "backup", "wb") as file:
            partial.chmod(0o600)
            file.write(sealed)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)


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


def restore_backup(store: Store, path: Path, passphrase: str, *, overwrite: bool = False) -> None:
    """In one transaction, and only once the model and every profile have opened."""
    with closing(sqlite3.connect(":memory:")) as saved:
        saved.deserialize(_decrypt(path, passphrase))
        if saved.execute("PRAGMA user_version").fetchone()[0] != VERSION:
            raise StoreError(f"{path} was written by a newer edge-spkr; upgrade to restore it")
        model = Model(saved.execute("SELECT data FROM model").fetchone()[0], f"the model in {path}")
        for name, data in saved.execute("SELECT name, data FROM profiles"):
            Profile(model, data, name)
        with store.writing() as db:
            if store.people() and not overwrite:
                raise UsageError(f"the store in {store.folder} already holds people; use --overwrite to replace them")
            for table in _TABLES:
                db.execute(f"DELETE FROM {table}")
                rows = saved.execute(f"SELECT * FROM {table}")
                db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows.description))})", rows)
            mark_changed(db)
