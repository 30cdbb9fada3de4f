"""Backups, and a store that is damaged."""

import sqlite3
from contextlib import closing

import pytest

import edge_spkr
from edge_spkr import ModelError
from edge_spkr.access.admin.pin import Admin
from edge_spkr.core.shipped import DEFAULT_MODEL
from support.speech import RATE, enrol_synthetic, synthetic, visitor_takes


@pytest.fixture
def backed_up(verifier, command, tmp_path, monkeypatch):
    enrol_synthetic(verifier, "owner", "free")
    verifier.enroll("visitor", visitor_takes(), sample_rate=RATE)
    monkeypatch.setenv("EDGE_SPKR_PASSPHRASE", "correct horse")
    assert command("backup", tmp_path / "door.backup", "--store", verifier.store.folder).status == 0
    return tmp_path / "door.backup"


def names(folder):
    with edge_spkr.Verifier(folder) as verifier:
        return [profile.name for profile in verifier.profiles()]


def flip_a_bit(verifier, name):
    profile = verifier.profile(name)
    data = bytearray(profile.data)
    data[300] ^= 1
    with closing(sqlite3.connect(verifier.store.path)) as db, db:
        db.execute("UPDATE profiles SET data = ? WHERE name = ? AND mode = ?", (data, name, profile.mode))


def test_backup_and_restore(backed_up, verifier, command, tmp_path, monkeypatch):
    new = tmp_path / "new"
    assert b"owner" not in backed_up.read_bytes() and b"SQLite" not in backed_up.read_bytes()
    assert command("backup", backed_up, "--store", verifier.store.folder).status == 2
    assert command("restore", backed_up, "--store", new, "--model", DEFAULT_MODEL).status == 2
    assert command("restore", backed_up, "--store", new).status == 0
    with edge_spkr.Verifier(new) as restored:
        assert restored.profile("owner").data == verifier.profile("owner").data
        assert restored.verify("owner", synthetic("owner-attempt"), sample_rate=RATE)
    assert "already holds people" in command("restore", backed_up, "--store", new).err
    monkeypatch.setenv("EDGE_SPKR_PASSPHRASE", "wrong horse")
    assert "passphrase is wrong" in command("restore", backed_up, "--store", new, "--overwrite").err
    assert names(new) == ["owner", "visitor"]


def test_one_damaged_profile_keeps_nobody_else_out(backed_up, verifier, command):
    flip_a_bit(verifier, "visitor")
    with edge_spkr.Verifier(verifier.store.folder) as again:
        assert again.identify(synthetic("owner-attempt"), sample_rate=RATE).name == "owner"
        with pytest.raises(ModelError, match="'visitor' is damaged"):
            again.verify("visitor", synthetic("visitor-attempt"), sample_rate=RATE)
    listed = command("list", "--store", verifier.store.folder, "--json").json["people"]
    assert [person["state"] for person in listed] == ["current", "damaged"]
    assert command("remove", "visitor", "--store", verifier.store.folder).status == 0


def test_damage_does_not_replace_a_good_backup_and_restore_saves_what_it_can(backed_up, verifier, command, tmp_path):
    flip_a_bit(verifier, "visitor")
    good = backed_up.read_bytes()
    refused = command("backup", backed_up, "--overwrite", "--store", verifier.store.folder)
    assert refused.status == 2 and "'visitor' is damaged" in refused.err and backed_up.read_bytes() == good
    assert "visitor is damaged" in command("backup", tmp_path / "second", "--store", verifier.store.folder).err
    restored = command("restore", tmp_path / "second", "--store", tmp_path / "new", "--json")
    assert restored.json == {"people": 1, "damaged": ["visitor"]} and names(tmp_path / "new") == ["owner"]


@pytest.mark.parametrize("start", [0, 4096, 40_000, -8192])
def test_restore_replaces_a_corrupt_store_only_when_told_to(backed_up, verifier, command, start):
    verifier.close()
    corrupt = bytearray(verifier.store.path.read_bytes())
    corrupt[start : start + 8192 or None] = b"\xff" * 8192
    verifier.store.path.write_bytes(corrupt)
    assert "--overwrite" in command("restore", backed_up, "--store", verifier.store.folder).err
    assert verifier.store.path.read_bytes() == corrupt
    assert command("restore", backed_up, "--store", verifier.store.folder, "--overwrite").status == 0
    assert names(verifier.store.folder) == ["owner", "visitor"]
    assert [path.name for path in verifier.store.folder.iterdir()] == ["store.db"]


def test_a_store_with_nobody_in_it_does_not_replace_a_backup(backed_up, verifier, command):
    good = backed_up.read_bytes()
    for name in ("owner", "visitor"):
        verifier.remove(name)
    refused = command("backup", backed_up, "--overwrite", "--store", verifier.store.folder)
    assert refused.status == 2 and "nobody is enrolled" in refused.err and backed_up.read_bytes() == good


def test_a_damaged_profile_costs_its_owner_only_that_mode(backed_up, verifier, command, tmp_path):
    enrol_synthetic(verifier, "owner", "phrase")
    for name in ("owner", "visitor"):
        verifier.set_code(name, "482916")
        verifier.set_limits(name, days="mon-fri")
        flip_a_bit(verifier, name)
    command("backup", tmp_path / "second", "--store", verifier.store.folder)
    restored = command("restore", tmp_path / "second", "--store", tmp_path / "new", "--json")
    assert restored.json == {"people": 1, "damaged": ["owner", "visitor"]} and "phrase profile" in restored.err
    with edge_spkr.Verifier(tmp_path / "new") as new:
        new.enroll("visitor", visitor_takes(), sample_rate=RATE)
        kept = [(each.name, each.mode, each.has_code, bool(each.days)) for each in new.people()]
    assert kept == [("owner", "free", True, True), ("visitor", "free", False, False)]


def test_restore_does_not_erase_a_pin_unasked(backed_up, command, tmp_path):
    with edge_spkr.Verifier(tmp_path / "new") as fresh:
        Admin(fresh.store).set_pin("204817")
        assert "a PIN" in command("restore", backed_up, "--store", tmp_path / "new").err
        assert Admin(fresh.store).sign_in("204817")
