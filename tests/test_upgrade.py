"""What earlier releases stored opens whole, gets the newest calibration, and lives beside new profiles."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

import edge_spkr
from edge_spkr import ModelError
from edge_spkr.access.admin.pin import Admin
from edge_spkr.core import container, shipped
from edge_spkr.core.calibration_table import TABLE, raised, read_table
from edge_spkr.core.header import EVIDENCE_NAMES
from edge_spkr.core.model import Model
from edge_spkr.core.model_file import ModelFile
from edge_spkr.lock.config import ButtonConfig, LockConfig
from edge_spkr.store import audit, models
from edge_spkr.store.lockout import Lockout
from edge_spkr_tools.bench.doorway import Doorway
from support import speech
from support.frozen import FROZEN, NAMES, PASSPHRASE, PIN, RELEASES, SCORES, old_model, old_store, replay, scores_of
from support.speech import MODEL, RATE, enrol_synthetic, synthetic, synthetic_digits, visitor_takes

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
def upgraded(tmp_path):
    with edge_spkr.Verifier(old_store(tmp_path / "old", "0.2.0")) as verifier:
        verifier.remove("Vic")
        yield verifier


def rows(folder, sql):
    with closing(sqlite3.connect(folder / "store.db")) as db:
        return db.execute(sql).fetchall()


def kept(folder):
    profiles = "SELECT name, mode, enrolled_at, consent, data FROM profiles ORDER BY name"
    log = "SELECT id, at, gate, name, verdict, reason, score, threshold, latency_ms FROM log"
    lockouts = "SELECT gate, failures, seconds_left FROM lockouts"
    return [rows(folder, sql) for sql in (profiles, log, lockouts, "SELECT * FROM settings")]


def assert_same_verdicts(verifier, release, calibration="as_shipped"):
    trials = scores_of(release)[calibration]
    if (release, calibration) == ("0.1.0", "as_shipped"):  # that network now needs more free speech than it did
        longer = np.append(synthetic(trials[0]["clip"]), synthetic("owner-phrase-4"))
        assert verifier.verify(trials[0]["profile"], longer, sample_rate=RATE)
        trials = trials[1:]
    assert [replay(verifier, row).verdict for row in trials] == [row["verdict"] for row in trials]


def assert_the_sites_verdicts(verifier, release):
    assert_same_verdicts(verifier, release, "calibrated_on_site")


def thresholds(model):
    return read_table(model)["rules"]["thresholds_q12"][:, 0, 2] / 4096


@pytest.mark.parametrize("release", RELEASES)
def test_the_store_opens_whole_with_the_newest_calibration(tmp_path, release):
    old = old_store(tmp_path / "old", release)
    before = kept(old)
    with edge_spkr.Verifier(old) as verifier:
        assert len(verifier.people()) == len(before[0]) and kept(old) == before and all(before)
        assert_the_sites_verdicts(verifier, release)
        if release == "0.1.0":  # the next release counts the time since boot as served
            assert Lockout(verifier.store, "lock").seconds_left() == pytest.approx(30, abs=1)
        assert Admin(verifier.store).sign_in(PIN)
        assert len(audit.latest(verifier.store, 99)) == 12
        models.undo_calibration(verifier.store)
        model = verifier.profile("Pat").model
        assert model.sections["calb"] == shipped.calibrations()[model.identity].sections["calb"]
        assert_same_verdicts(verifier, release)


@pytest.mark.parametrize("release", RELEASES)
def test_the_backup_restores_whole(command, tmp_path, monkeypatch, release):
    monkeypatch.setenv("EDGE_SPKR_PASSPHRASE", PASSPHRASE)
    assert command("restore", FROZEN.with_name(release) / "backup", "--store", tmp_path / "new").status == 0
    with edge_spkr.Verifier(tmp_path / "new") as verifier:
        assert_the_sites_verdicts(verifier, release)
        assert Admin(verifier.store).sign_in(PIN) and len(audit.latest(verifier.store, 99)) == 6


@pytest.mark.parametrize("release", RELEASES)
def test_the_model_file_still_enrols_and_verifies(command, tmp_path, release):
    (tmp_path / "old.spkr").write_bytes(old_model(release))
    assert command("demo", "--model", tmp_path / "old.spkr").status == 0


def test_exported_profiles_of_the_second_release_import(verifier):
    for mode, name in NAMES.items():
        verifier.import_profile(name, (FROZEN.with_name("0.2.0") / f"{mode}.profile").read_bytes())
    assert_same_verdicts(verifier, "0.2.0")


def test_what_a_site_raised_stays_raised_under_each_newer_calibration(upgraded, monkeypatch):
    before, after = (scores_of("0.2.0")[key][0]["threshold"] for key in ("as_shipped", "calibrated_on_site"))
    stored, small = upgraded.profile("Pat").model, Model.load("small")
    assert thresholds(stored) - thresholds(small) == pytest.approx([after - before, 0, 0])

    stricter = raised(read_table(small), np.array([0, 4096, 0])).tobytes()
    sections = {"calb": stricter, "seri": shipped.serial_section(small.identity, small.serial + 1)}
    newer = shipped.Calibration(small.identity, small.serial + 1, sections)
    monkeypatch.setattr(shipped, "calibrations", lambda: {small.identity: newer})
    assert thresholds(Model(stored.data)) - thresholds(stored) == pytest.approx([0, 1, 0])


def test_a_calibration_from_this_release_records_its_raise(verifier, command, tmp_path, monkeypatch):
    for voice in ("owner", "visitor"):
        talk = np.concatenate([synthetic(clip.stem) for clip in sorted(speech.CLIPS.glob(f"{voice}-[ta]*"))])
        for rate in (15600, 16400):
            speech.write_wav(tmp_path / "twins" / f"{voice} {rate}" / "all.wav", np.resize(talk, 30 * rate), rate)
    assert command("calibrate", tmp_path / "twins", "--store", verifier.store.folder).status == 0
    tightened = verifier.scoring().model
    older = tightened.sections | {"calb": MODEL.sections["calb"], "seri": None}
    assert thresholds(tightened)[0] > thresholds(MODEL)[0] + 1
    assert thresholds(Model(container.pack(older))) == pytest.approx(thresholds(tightened))


def as_own_model(folder, release, table):
    """Gives the store's model another identity, as if the user had trained it."""
    sections = dict(container.unpack(memoryview(old_model(release))))
    sections["SINC"] = bytes(sections["SINC"][:-4]) + b"\1\0\0\0"
    own = container.pack(sections, version=RELEASES.index(release) + 1)
    identity = ModelFile(own).identity
    with closing(sqlite3.connect(folder / "store.db")) as db, db:
        db.execute(f"UPDATE {table} SET data = ?", (own,))
        if table == "models":
            for change in ("models SET identity", "profiles SET model", "state SET pinned_model"):
                db.execute(f"UPDATE {change} = ?", (identity,))
        for name, data in db.execute("SELECT name, data FROM profiles").fetchall():
            sections = dict(container.unpack(memoryview(data)))
            sections["HEAD"] = bytes.fromhex(identity)[::-1] + sections["HEAD"][8:]
            db.execute("UPDATE profiles SET data = ? WHERE name = ?", (container.pack(sections, b"ESPP"), name))
    return folder


def test_a_users_own_model_of_the_second_release_keeps_its_scores_and_its_pin(tmp_path):
    with edge_spkr.Verifier(as_own_model(old_store(tmp_path / "old", "0.2.0"), "0.2.0", "models")) as verifier:
        for row in scores_of("0.2.0")["as_shipped"]:
            result = replay(verifier, row)
            assert (result.verdict, result.threshold) == (row["verdict"], row["threshold"])
            assert result.score == pytest.approx(row["score"], abs=0.3)
        verifier.enroll("new", visitor_takes(), sample_rate=RATE)
        assert {person.state for person in verifier.people()} == {"current"}


@pytest.mark.parametrize("pinned_by_the_second_release", [False, True])
def test_a_users_own_model_of_the_first_accepts_nobody_and_is_not_pinned(tmp_path, pinned_by_the_second_release):
    if pinned_by_the_second_release:
        folder = as_own_model(old_store(tmp_path / "old", "0.2.0"), "0.2.0", "models")
        sections = container.unpack(memoryview(rows(folder, "SELECT data FROM models")[0][0]))
        with closing(sqlite3.connect(folder / "store.db")) as db, db:
            db.execute("UPDATE models SET data = ?", (container.pack({**sections, "rate": None}, version=2),))
    else:
        folder = as_own_model(old_store(tmp_path / "old"), "0.1.0", "model")
    with edge_spkr.Verifier(folder) as verifier:
        assert {replay(verifier, row).reason for row in SCORES["as_shipped"]} == {"uncalibrated"}
        assert {person.state for person in verifier.people()} == {"enrol_again"}
        verifier.enroll("Fränze", speech.synthetic_cast().takes, sample_rate=RATE, overwrite=True)
        assert verifier.profile("Fränze").model.identity == MODEL.identity and replay(verifier, SCORES["as_shipped"][0])


def test_a_kill_at_any_statement_leaves_the_old_store_or_the_new(tmp_path):
    before, versions = kept(old_store(tmp_path / "untouched")), set()
    for statement in range(0, 200, 4):
        folder = old_store(tmp_path / str(statement))
        status = subprocess.run([sys.executable, "-c", DYING, folder, str(statement)]).returncode
        assert kept(folder) == before and rows(folder, "PRAGMA integrity_check") == [("ok",)]
        versions.add(rows(folder, "PRAGMA user_version")[0][0])
        with edge_spkr.Verifier(folder) as verifier:
            assert replay(verifier, SCORES["as_shipped"][2])
        if not status:
            break
    assert versions == {1, 3} and statement > 30 and not status


def test_people_move_to_the_new_model_one_at_a_time(upgraded):
    def named(clip):
        return upgraded.identify(synthetic(clip), sample_rate=RATE)

    alone, small = replay(upgraded, SCORES["as_shipped"][0]).threshold, Model.load("small")
    upgraded.enroll("visitor", visitor_takes(), sample_rate=RATE)
    assert [person.state for person in upgraded.people()] == ["old_model"] * 3 + ["current"]
    assert [named(clip).name for clip in ("visitor-attempt", "stranger-attempt")] == ["visitor", None]
    assert named("owner-take-1").name == "Fränze" and named("owner-take-1").threshold > alone
    assert (
        named("visitor-attempt").threshold
        == upgraded.verify("visitor", synthetic("visitor-attempt"), sample_rate=RATE, far=1 / 3000).threshold
    )
    for mode, name in NAMES.items():
        assert models.identities(upgraded.store) == sorted([small.identity, MODEL.identity])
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


def test_list_shows_who_is_on_the_old_model(upgraded, command):
    assert command("list", "--store", upgraded.store.folder).out.count("Enrolling again means") == 3


def test_a_profile_that_cannot_be_made_safe_says_to_enrol_again(tmp_path):
    with edge_spkr.Verifier(old_store(tmp_path / "old")) as verifier:
        model = verifier.profile("Pat").model
        table = read_table(model)
        table["checks"]["most_unchecked_crowding_q12"] = 1
        verifier.recalibrate(model, model.with_sections({"calb": table.tobytes()}))
        result = replay(verifier, SCORES["as_shipped"][2])
        assert (result.verdict, result.reason) == ("retry", "enrol_again") and "Enrol again" in result.advice
        assert {person.state for person in verifier.people()} == {"enrol_again"}


def test_a_model_that_this_core_might_run_wrongly_is_refused():
    layers = bytearray(MODEL.sections["NETW"])
    layers[64 + 28] = 1  # just past the first layer's shape
    for changes in ({"NETW": bytes(layers)}, {"GATE": b"more"}):
        with pytest.raises(ModelError, match="newer"):
            MODEL.with_sections(changes)
    with pytest.raises(ModelError, match="newer"):
        Model(container.pack(MODEL.sections, version=MODEL.version + 1))
    assert MODEL.with_sections({"note": b"more"}).identity == MODEL.identity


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
