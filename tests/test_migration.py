"""Stores of each earlier format: nothing is lost, the old file is kept, and a read-only one can be read."""

import lzma
import sqlite3
from contextlib import closing

import pytest

from edge_spkr import StoreError
from edge_spkr.store import models
from edge_spkr.verifier.people import People
from support.speech import ROOT


@pytest.fixture(params=["0.1.0", "0.2.0"])
def release(request):
    return request.param


@pytest.fixture
def old(release, tmp_path):
    (tmp_path / "old").mkdir()
    frozen = ROOT / "tests" / "frozen" / release / "store.db.xz"
    (tmp_path / "old" / "store.db").write_bytes(lzma.decompress(frozen.read_bytes()))
    return tmp_path / "old"


def rows(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def test_every_row_and_column_comes_through_and_no_model_is_pinned(old, release):
    with People(old) as people:
        assert people.profiles() and models.pinned(people.store) is None
    kept = old / f"store-from-{release}.db"
    tables = {"profiles", "earlier_profiles", "access", "log", "lockouts", "settings"}
    for (table,) in rows(kept, "SELECT name FROM sqlite_master"):
        if table in tables:
            columns = ", ".join(row[1] for row in rows(kept, f"PRAGMA table_info({table})"))
            before, after = (set(rows(path, f"SELECT {columns} FROM {table}")) for path in (kept, old / "store.db"))
            assert before == after and before


def test_the_old_file_is_kept_as_it_was_and_that_is_said_once(old, release, command, caplog):
    before, kept = (old / "store.db").read_bytes(), old / f"store-from-{release}.db"
    for _ in range(2):
        assert command("list", "--store", old).status == 0
    assert kept.read_bytes() == before and kept.stat().st_mode & 0o77 == 0
    assert caplog.text.count(kept.name) == 1


@pytest.mark.parametrize("release", ["0.2.0"])
def test_an_addition_and_limits_of_before_the_upgrade_still_work(old):
    with People(old) as people:
        assert [person.refusal for person in people.people() if person.name == "Vic"] == ["disabled"]
        extended = people.profile("Fränze").data
        people.undo_addition("Fränze")
        assert people.profile("Fränze").data != extended


def test_removing_a_person_erases_them_from_the_kept_copy_too(old, release, command):
    ((voice,),) = rows(old / "store.db", "SELECT data FROM profiles WHERE name = 'Fränze'")
    assert f"store-from-{release}.db" in command("remove", "Fränze", "--store", old).out
    for file in old.iterdir():
        assert voice[200:260] not in file.read_bytes() and "Fränze".encode() not in file.read_bytes()
        assert ("Pat",) in rows(file, "SELECT name FROM profiles")


def test_a_kept_copy_that_cannot_be_changed_is_named(old, release, command):
    command("list", "--store", old)
    (old / f"store-from-{release}.db").write_text("damaged " * 100)
    ran = command("remove", "Pat", "--store", old)
    assert ran.status == 2 and "may still be in" in ran.err and "Pat" not in command("list", "--store", old).out


def test_an_old_store_on_a_read_only_disk_is_read_and_left_alone(old, monkeypatch):
    def read_only(path, **options):
        return connect(path if path == ":memory:" else f"file:{path}?mode=ro", uri=True, **options)

    def cannot_write(*_):
        raise OSError(30, "Read-only file system")

    connect, before = sqlite3.connect, (old / "store.db").read_bytes()
    monkeypatch.setattr(sqlite3, "connect", read_only)
    monkeypatch.setattr("edge_spkr.store.kept_copies.write_privately", cannot_write)
    with People(old) as people:
        assert people.profile("Pat").mode == "phrase" and "Pat" in [person.name for person in people.people()]
        with pytest.raises(StoreError, match=r"(?i)read-?only"):
            people.disable("Pat")
        assert (old / "store.db").read_bytes() == before
        with closing(connect(old / "store.db")) as db, db:  # the old release, from where the disk can be written
            db.execute("DELETE FROM profiles WHERE name = 'Pat'")
        assert "Pat" not in [person.name for person in people.people()]
