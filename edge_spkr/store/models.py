"""The store's models: one for each that some profile was made with, and the one for new enrolments."""

from __future__ import annotations

from ..core.model import Model
from ..core.model_file import read_in_place
from ..core.shipped import CALIBRATED_SECTIONS
from ..errors import StoreError, UsageError
from . import embedder_files
from .database import Store, mark_changed


def pinned(store: Store) -> str | None:
    return next((row[0] for row in store.query("SELECT pinned_model FROM state")), None)


def identities(store: Store) -> list[str]:
    return [row[0] for row in store.query("SELECT identity FROM models ORDER BY identity")]


def opened(store: Store, identity: str, known: Model | None) -> Model | None:
    """`known` itself if it was opened from the same bytes, of which only the header is then read."""
    with store.reading() as db:
        rows = store.query("SELECT rowid FROM models WHERE identity = ?", identity)
        if not db or not rows:
            return None
        with db.blobopen("models", "data", rows[0][0], readonly=True) as blob:
            if known and known.opened_from == blob[: len(known.opened_from)]:
                return known
            return Model(read_in_place(blob.read, len(blob)), f"a model in {store.path}")


def data_of(store: Store, identity: str) -> bytes | None:
    rows = store.query("SELECT CAST(data AS BLOB) FROM models WHERE identity = ?", identity)
    return rows[0][0] if rows else None


def was_stored(store: Store, model: Model) -> bool:
    """Whether the store has it with this very calibration, or had before it was calibrated on site."""
    sql = "SELECT data FROM models WHERE identity = ?1 UNION ALL SELECT data FROM earlier_calibrations WHERE model = ?1"
    return any(_is_same(data, model) for (data,) in store.query(sql, model.identity))


def _is_same(stored: bytes | None, model: Model) -> bool:
    def calibration(each: Model) -> list[bytes]:
        return [bytes(each.sections.get(tag, b"")) for tag in (*CALIBRATED_SECTIONS, "ocoh")]

    return stored is not None and (stored == model.data or calibration(Model(stored)) == calibration(model))


def keep(store: Store, model: Model, *, pin: bool) -> None:
    with store.writing() as db:
        embedder_files.keep(store, model)
        db.execute("INSERT OR IGNORE INTO models VALUES (?, ?)", (model.identity, model.data))
        if pin:
            db.execute("UPDATE state SET pinned_model = ?", (model.identity,))
        mark_changed(db)


def drop_unused(store: Store, sparing: str) -> None:
    """The pinned model stays, and so does the one to spare: it may hold a calibration from the site."""
    with store.writing() as db:
        needed = "SELECT model FROM profiles UNION SELECT pinned_model FROM state WHERE pinned_model IS NOT NULL"
        db.execute(f"DELETE FROM models WHERE identity != ? AND identity NOT IN ({needed})", (sparing,))
        db.execute("DELETE FROM earlier_calibrations WHERE model NOT IN (SELECT identity FROM models)")
        mark_changed(db)


def unpin(store: Store) -> None:
    if pinned(store) is None:
        raise UsageError(f"no model is pinned in the store in {store.folder}")
    with store.writing() as db:
        db.execute("UPDATE state SET pinned_model = NULL")
        mark_changed(db)


def recalibrate(store: Store, before: Model, after: Model, *, pin: bool) -> None:
    with store.writing() as db:
        keep(store, before, pin=pin)
        if not _is_same(data_of(store, before.identity), before):
            raise StoreError(f"the store in {store.folder} was calibrated meanwhile; nothing was saved, so try again")
        db.execute("INSERT INTO earlier_calibrations VALUES (NULL, ?, ?)", (before.identity, before.data))
        db.execute("UPDATE models SET data = ? WHERE identity = ?", (after.data, before.identity))


def undo_calibration(store: Store) -> None:
    """The latest one, whichever model it was for."""
    latest = "SELECT id, model, data FROM earlier_calibrations ORDER BY id DESC LIMIT 1"
    if not store.query(latest):
        raise UsageError(f"the store in {store.folder} has no calibration to undo")
    with store.writing() as db:
        for number, identity, data in db.execute(latest).fetchall():
            db.execute("UPDATE models SET data = ? WHERE identity = ?", (data, identity))
            db.execute("DELETE FROM earlier_calibrations WHERE id = ?", (number,))
        mark_changed(db)
