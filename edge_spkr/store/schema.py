"""The tables of a store, and the steps from each released version of them to the next."""

from __future__ import annotations

import sqlite3
from contextlib import suppress

from ..clock import boot_clock
from ..core.model import Model
from ..errors import ModelError

VERSION = 3

_TABLES_KEPT_FROM_1 = """
CREATE TABLE lockouts (gate TEXT PRIMARY KEY, failures INTEGER NOT NULL, seconds_left REAL NOT NULL);
CREATE TABLE log (id INTEGER PRIMARY KEY, at REAL NOT NULL, gate TEXT NOT NULL, name TEXT, verdict TEXT NOT NULL,
                  reason TEXT NOT NULL, score REAL, threshold REAL, latency_ms REAL);
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL)
"""
# `revision` changes with any model or profile, so that a running program knows when to read them again.
_NEW_IN_2 = """
CREATE TABLE state (only_row INTEGER PRIMARY KEY CHECK (only_row = 1), revision INTEGER NOT NULL, pinned_model TEXT);
INSERT INTO state VALUES (1, random(), NULL);
CREATE TABLE models (identity TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE earlier_calibrations (id INTEGER PRIMARY KEY, model TEXT NOT NULL, data BLOB NOT NULL);
CREATE TABLE profiles (name TEXT PRIMARY KEY, mode TEXT NOT NULL, enrolled_at REAL NOT NULL, consent TEXT,
                       model TEXT NOT NULL, data BLOB NOT NULL);
CREATE TABLE earlier_profiles (id INTEGER PRIMARY KEY, name TEXT NOT NULL, data BLOB NOT NULL);
CREATE TABLE access (name TEXT PRIMARY KEY, disabled INTEGER NOT NULL DEFAULT 0, until REAL, latest_time REAL);
ALTER TABLE lockouts ADD seconds_faded REAL NOT NULL DEFAULT 0;
ALTER TABLE lockouts ADD seconds_for_prompts REAL NOT NULL DEFAULT 0;
ALTER TABLE lockouts ADD epoch TEXT;
ALTER TABLE lockouts ADD saved_at REAL;
ALTER TABLE log ADD word_score REAL;
ALTER TABLE log ADD word_threshold REAL;
ALTER TABLE log ADD likely TEXT;
ALTER TABLE log ADD wait_seconds REAL
"""
# `logged_before` is the log's last entry when a profile last got takes.
_NEW_IN_3 = """
ALTER TABLE profiles RENAME TO profiles_2;
CREATE TABLE profiles (name TEXT NOT NULL, mode TEXT NOT NULL, enrolled_at REAL NOT NULL, consent TEXT,
                       model TEXT NOT NULL, data BLOB NOT NULL, logged_before INTEGER NOT NULL,
                       PRIMARY KEY (name, mode));
INSERT INTO profiles SELECT *, 0 FROM profiles_2;
DROP TABLE profiles_2;
ALTER TABLE earlier_profiles ADD mode TEXT;
UPDATE earlier_profiles SET mode = (SELECT mode FROM profiles WHERE profiles.name = earlier_profiles.name);
ALTER TABLE access ADD start REAL;
ALTER TABLE access ADD days TEXT;
ALTER TABLE access ADD hours TEXT;
ALTER TABLE access ADD doubted_time REAL;
ALTER TABLE lockouts ADD guesses INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lockouts ADD seconds_regained REAL NOT NULL DEFAULT 0;
ALTER TABLE lockouts ADD own_voice INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lockouts ADD own_failures INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lockouts ADD seconds_own REAL NOT NULL DEFAULT 0;
ALTER TABLE log ADD visit INTEGER;
CREATE TABLE codes (name TEXT PRIMARY KEY, number INTEGER NOT NULL UNIQUE, code BLOB);
CREATE TABLE lessons (visit INTEGER NOT NULL, at REAL NOT NULL, mode TEXT NOT NULL, model TEXT NOT NULL,
                      data BLOB NOT NULL)
"""
# A delay being served stays with its device, and so do the voices of refused visits.
BACKED_UP_TABLES = (
    "state",
    "models",
    "earlier_calibrations",
    "profiles",
    "earlier_profiles",
    "access",
    "codes",
    "log",
    "settings",
)


def _run(db: sqlite3.Connection, script: str) -> None:
    for statement in script.split(";"):  # executescript would end the transaction
        db.execute(statement)


def _upgraded(data: bytes) -> tuple[str, bytes]:
    """A damaged model is kept as it is, and reported when it is needed."""
    with suppress(ModelError):
        model = Model(data)
        return model.identity, model.data
    return "damaged", data


def _from_1_to_2(db: sqlite3.Connection) -> None:
    _run(db, f"ALTER TABLE profiles RENAME TO profiles_1; {_NEW_IN_2}")
    for (stored,) in db.execute("SELECT CAST(data AS BLOB) FROM model").fetchall():
        identity, data = _upgraded(stored)
        db.execute("INSERT INTO models VALUES (?, ?)", (identity, data))
        db.execute("INSERT INTO profiles SELECT name, mode, enrolled_at, consent, ?, data FROM profiles_1", (identity,))
        for number, earlier in db.execute("SELECT id, CAST(data AS BLOB) FROM earlier_models").fetchall():
            db.execute("INSERT INTO earlier_calibrations VALUES (?, ?, ?)", (number, identity, _upgraded(earlier)[1]))
    db.execute("UPDATE lockouts SET epoch = ?, saved_at = ?", (boot_clock().epoch, boot_clock().read()))
    _run(db, "DROP TABLE profiles_1; DROP TABLE earlier_models; DROP TABLE model")


def _from_2_to_3(db: sqlite3.Connection) -> None:
    _run(db, _NEW_IN_3)
    # Release 0.2.0 pinned a user's own model of 0.1.0 by itself. It gave speed probes to every other.
    pinned = "SELECT CAST(data AS BLOB) FROM models JOIN state ON identity = pinned_model"
    for (data,) in db.execute(pinned).fetchall():
        with suppress(ModelError):
            if "rate" not in Model(data).sections:
                db.execute("UPDATE state SET pinned_model = NULL")


_STEPS = {1: _from_1_to_2, 2: _from_2_to_3}


def version_of(db: sqlite3.Connection) -> int:
    """0 for a database with no tables yet."""
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def bring_up_to_date(db: sqlite3.Connection) -> None:
    """Within the caller's transaction, so that a kill leaves the old store or the new."""
    version = version_of(db)
    if not version:
        _run(db, f"{_TABLES_KEPT_FROM_1}; {_NEW_IN_2}")
    for step in range(version or 2, VERSION):
        _STEPS[step](db)
    db.execute(f"PRAGMA user_version = {VERSION}")
