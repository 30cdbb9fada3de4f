"""What 0.1.0 stored opens whole, becomes safe, and lives beside new profiles."""

import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing

import numpy as np
import pytest

import edge_spkr
from edge_spkr import ModelError
from edge_spkr.core import container, upgrade
from edge_spkr.core.calibration_table import ADDING, TABLE, read_table
from edge_spkr.core.header import EVIDENCE_NAMES
from edge_spkr.core.model import Model
from edge_spkr.kiosk.admin import Admin
from edge_spkr.lock.config import ButtonConfig, LockConfig
from edge_spkr.store import audit, models
from edge_spkr.store.lockout import Lockout
from edge_spkr_tools.bench.doorway import Doorway
from support import speech
from support.frozen import FROZEN, NAMES, PASSPHRASE, PIN, SCORES, old_store, replay
from support.speech import MODEL, RATE, enrol_synthetic, synthetic, synthetic_digits, visitor_takes

OLD_BYTES = (FROZEN / "model.spkr").read_bytes()
OLD = Model(OLD_BYTES)

# Opens a store, and dies just before the given statement of its migration.
DYING = """
import itertools, os, sqlite3, sys
from edge_spkr.store.database import Store
connect, count = sqlite3.connect, itertools.count()
def watched(*arguments, **options):
    db = connect(*arguments, **options)
    db.set_trace_callback(lambda sql: next(count) == int(sys.argv[2]) and os._exit(9))
    return db
sqlite3.connect = watched
Store(sys.argv[1]).revision()
"""


@pytest.fixture
def old(tmp_path):
    return old_store(tmp_path / "old")


@pytest.fixture
def upgraded(old):
    with edge_spkr.Verifier(old) as verifier:
        yield verifier


def rows(folder, sql):
    with closing(sqlite3.connect(folder / "store.db")) as db:
        return db.execute(sql).fetchall()


def kept(folder):
    profiles = "SELECT name, mode, enrolled_at, consent, data FROM profiles ORDER BY name"
    log = "SELECT id, at, gate, name, verdict, reason, score, threshold, latency_ms FROM log"
    lockouts = "SELECT gate, failures, seconds_left FROM lockouts"
    return [rows(folder, sql) for sql in (profiles, log, lockouts, "SELECT * FROM settings")]


def assert_same_verdicts(verifier):
    assert [replay(verifier, row).verdict for row in SCORES["as_shipped"]] == [
        r["verdict"] for r in SCORES["as_shipped"]
    ]


def as_version_1(sections):
    data = bytearray(container.pack(sections))
    data[8:12] = (1).to_bytes(4, "little")
    data[4:8] = zlib.crc32(data[8:]).to_bytes(4, "little")
    return bytes(data)


def old_sections():
    return {tag: bytes(content) for tag, content in container.unpack(memoryview(OLD_BYTES)).items()}


def test_the_store_opens_whole(old):
    before = kept(old)
    with edge_spkr.Verifier(old) as verifier:
        assert kept(old) == before and all(before)
        assert_same_verdicts(verifier)
        assert Lockout(verifier.store, "lock").seconds_left() == pytest.approx(30, abs=1)
        assert Admin(verifier.store).sign_in(PIN)
        assert len(audit.latest(verifier.store, 99)) == 12
        assert "ocoh" in verifier.profile("Pat").model.sections  # the site's cohort
        models.undo_calibration(verifier.store)
        assert verifier.profile("Pat").model.data == OLD.data
        assert_same_verdicts(verifier)


def test_the_backup_restores_whole(command, tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_SPKR_PASSPHRASE", PASSPHRASE)
    assert command("restore", FROZEN / "backup", "--store", tmp_path / "new", "--json").json["people"] == 3
    with edge_spkr.Verifier(tmp_path / "new") as verifier:
        assert_same_verdicts(verifier)
        assert Admin(verifier.store).sign_in(PIN) and len(audit.latest(verifier.store, 99)) == 6


def test_a_users_own_model_keeps_its_scores_and_stays_pinned(old):
    """The shipped model stands in for it, under another identity."""
    own = as_version_1({**old_sections(), "MINE": b"mine"})
    identity = bytes.fromhex(Model(own).identity)[::-1]
    with closing(sqlite3.connect(old / "store.db")) as db, db:
        db.execute("UPDATE model SET data = ?", (own,))
        for name, data in db.execute("SELECT name, data FROM profiles").fetchall():
            sections = {tag: bytes(content) for tag, content in container.unpack(memoryview(data)).items()}
            sections["HEAD"] = identity + sections["HEAD"][8:]
            db.execute("UPDATE profiles SET data = ? WHERE name = ?", (container.pack(sections, b"ESPP"), name))
    with edge_spkr.Verifier(old) as verifier:
        for row in SCORES["as_shipped"]:
            result = replay(verifier, row)
            assert result.threshold == row["threshold"]
            # Builds of the Opus decoder differ a little.
            assert (result.score, result.word_score) == pytest.approx((row["score"], row["word_score"]), abs=0.1)
        verifier.enroll("Pat", speech.CLIPS / "owner-phrase-4.opus", add=True)
        verifier.enroll("new", visitor_takes(), sample_rate=RATE)
        assert {person.state for person in verifier.people()} == {"current"}


def test_a_model_with_an_outside_embedder_can_still_judge_additions():
    table = np.frombuffer(old_sections()["calb"], "<i4").copy()
    table[7:].reshape(24, -1)[:, :2] = 0  # as 0.1.0 left its rules until `calibrate`
    model = Model(as_version_1({**old_sections(), "OUTS": (16).to_bytes(4, "little") + b"{}", "calb": table.tobytes()}))
    matchers = read_table(model)["rules"]["matchers"]
    assert matchers[:, ADDING].all() and not matchers[:, :ADDING].any()


def test_the_model_file_opens_with_its_safe_calibration(command, tmp_path):
    assert OLD.identity == upgrade.amended_identity() and bytes(OLD.sections["cal1"]) == old_sections()["calb"]
    assert command("demo", "--model", FROZEN / "model.spkr").status == 0


def test_a_threshold_that_the_site_raised_stays_raised():
    table = np.frombuffer(old_sections()["calb"], "<i4").copy()
    table[9:17] += 4096  # past the checks, and the first rule's matchers and support
    raised = read_table(Model(as_version_1({**old_sections(), "calb": table.tobytes()})))["rules"]["thresholds_q12"]
    assert (raised - read_table(OLD)["rules"]["thresholds_q12"])[0, :2].tolist() == [[4096] * 8, [0] * 8]


def test_a_kill_at_any_statement_leaves_the_old_store_or_the_new(tmp_path):
    before, versions = kept(old_store(tmp_path / "untouched")), set()
    for statement in range(99):
        folder = old_store(tmp_path / str(statement))
        status = subprocess.run([sys.executable, "-c", DYING, folder, str(statement)]).returncode
        assert kept(folder) == before and rows(folder, "PRAGMA integrity_check") == [("ok",)]
        versions.add(rows(folder, "PRAGMA user_version")[0][0])
        with edge_spkr.Verifier(folder) as verifier:
            assert replay(verifier, SCORES["as_shipped"][2])
        if not status:
            break
    assert versions == {1, 2} and 15 < statement < 98


def test_people_move_to_the_new_model_one_at_a_time(upgraded):
    def named(clip):
        return upgraded.identify(synthetic(clip), sample_rate=RATE)

    alone = replay(upgraded, SCORES["as_shipped"][0]).threshold
    upgraded.enroll("visitor", visitor_takes(), sample_rate=RATE)
    assert [person.state for person in upgraded.people()] == ["old_model"] * 3 + ["current"]
    assert [named(clip).name for clip in ("visitor-attempt", "stranger-attempt")] == ["visitor", None]
    assert named("owner-take-1").name == "Fränze" and named("owner-take-1").threshold > alone
    assert (
        named("visitor-attempt").threshold
        == upgraded.verify("visitor", synthetic("visitor-attempt"), sample_rate=RATE, far=1 / 3000).threshold
    )
    for mode, name in NAMES.items():
        assert models.identities(upgraded.store) == sorted([OLD.identity, MODEL.identity])
        upgraded.remove(name)
        enrol_synthetic(upgraded, name, mode)
    assert models.identities(upgraded.store) == [MODEL.identity]
    assert not upgraded.store.query("SELECT 1 FROM earlier_calibrations")


def test_the_lock_opens_for_both_models_and_logs_who_is_on_the_old_one(upgraded):
    speech.enrol_real_digits(upgraded, "new")
    Lockout(upgraded.store, "lock").clear()
    doorway = Doorway(upgraded, LockConfig(button=ButtonConfig(27)))
    doorway.controller.report_profiles()
    assert [entry.name for entry in audit.latest(upgraded.store, 99) if entry.verdict == "notice"] == [*NAMES.values()]
    for answer in (synthetic_digits, lambda d: speech.real_digits(0, d, 3), lambda d: speech.real_digits(1, d, 3)):
        doorway.answer = answer
        doorway.controller.pressed.set()
        doorway.run()
    assert [name for name, _ in doorway.unlocked] == ["Chris", "new"]


def test_list_shows_who_is_on_the_old_model(old, command):
    assert command("list", "--store", old).out.count("Enrolling again means") == 3


def test_a_profile_that_cannot_be_made_safe_says_to_enrol_again(upgraded):
    model = upgraded.profile("Pat").model
    table = read_table(model)
    table["checks"]["most_unchecked_cohort_mean_q12"] = 1
    upgraded.recalibrate(model, model.with_sections({"calb": table.tobytes()}))
    result = replay(upgraded, SCORES["as_shipped"][2])
    assert (result.verdict, result.reason) == ("retry", "enrol_again") and "Enrol again" in result.advice
    assert {person.state for person in upgraded.people()} == {"enrol_again"}


@pytest.mark.parametrize("more", [-2, 0, 3])
def test_a_calibration_may_have_other_terms_than_this_core_knows(more):
    table, known = read_table(MODEL), len(EVIDENCE_NAMES)
    rules = np.frombuffer(table["rules"].tobytes(), "<i4").reshape(table["rules"].size, -1)
    head, voice, words, tail = np.split(rules, [10, 10 + known, 10 + 2 * known], axis=1)

    def opened(filler):
        weights = [np.pad(w, [(0, 0), (0, 9)], constant_values=filler)[:, : known + more] for w in (voice, words)]
        counts = table["counts"] + np.int32([0, more, 0, 0])
        section = counts.tobytes() + table["checks"].tobytes() + np.hstack([head, *weights, tail]).tobytes()
        assert (len(section) == TABLE.itemsize) == (not more)
        return read_table(MODEL.with_sections({"calb": section}))

    expected = table.copy()
    for field in ("voice_weights_q12", "word_weights_q12"):
        expected["rules"][field][..., known + more :] = 0
    assert opened(0).tobytes() == expected.tobytes()
    if more > 0:
        with pytest.raises(ModelError, match="newer"):
            opened(1)
