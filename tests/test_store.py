import os
import resource
import signal
import sqlite3
import stat
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

import edge_spkr
from edge_spkr import ModelError, StoreError, UsageError
from edge_spkr.core.model import Model, Profile
from edge_spkr.store import audit, models, profiles
from support.speech import MODEL, RATE, enrol_synthetic, synthetic, visitor_takes

# Saves copies of the first profile under new names, and prints each name once it is saved.
WRITER = """
import itertools, sys
from edge_spkr import Verifier
from edge_spkr.core.model import Profile
from edge_spkr.store import profiles
verifier = Verifier(sys.argv[1])
first = verifier.profile("owner")
for n in itertools.islice(itertools.count(), int(sys.argv[3])):
    profiles.save(verifier.store, Profile(first.model, first.data, f"{sys.argv[2]} {n}"))
    print(f"{sys.argv[2]} {n}", flush=True)
"""


@pytest.fixture
def owned(verifier):
    enrol_synthetic(verifier, "owner", "free")
    return verifier


def writer(verifier, prefix, count, **options):
    command = [sys.executable, "-c", WRITER, verifier.store.folder, prefix, str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def assert_whole(verifier, names):
    with edge_spkr.Verifier(verifier.store.folder) as again:
        assert again.store.query("PRAGMA integrity_check") == [("ok",)]
        assert {"owner", *names} <= {profile.name for profile in again.profiles()}
        assert again.verify("owner", synthetic("owner-attempt"), sample_rate=RATE)


def test_the_store_is_private_and_appears_only_when_needed(verifier):
    assert verifier.people() == [] and not verifier.store.folder.exists()
    enrol_synthetic(verifier, "owner", "free")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (verifier.store.folder, verifier.store.path)] == [
        0o700,
        0o600,
    ]
    assert os.listdir(verifier.store.folder) == ["store.db"]


def test_a_name_is_not_overwritten_unasked(owned):
    with pytest.raises(UsageError, match="already enrolled"):
        owned.enroll("owner", synthetic("visitor-take"), sample_rate=RATE)
    assert owned.verify("owner", synthetic("owner-attempt"), sample_rate=RATE)
    owned.enroll("owner", synthetic("visitor-take"), sample_rate=RATE, overwrite=True)
    assert not owned.verify("owner", synthetic("owner-attempt"), sample_rate=RATE)


def test_kills_lose_nothing(owned):
    saved = []
    for n, delay in enumerate(np.random.default_rng(0).uniform(0, 0.02, 12)):
        process = writer(owned, f"round {n}", 10**6)
        saved.append(process.stdout.readline().strip())
        time.sleep(delay)
        process.kill()
        saved += process.stdout.read().splitlines()
        process.communicate()
    assert_whole(owned, saved)


def test_two_writers_lose_nothing(owned):
    outputs = [process.communicate()[0] for process in [writer(owned, prefix, 25) for prefix in "ab"]]
    assert len("".join(outputs).splitlines()) == 50
    assert_whole(owned, "".join(outputs).splitlines())


def test_a_full_disk_loses_nothing(owned):
    limit = owned.store.path.stat().st_size + 50_000

    def fill_up():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    out, err = writer(owned, "copy", 100, preexec_fn=fill_up).communicate()
    assert "StoreError: cannot use the store" in err
    assert_whole(owned, out.splitlines())


def test_remove_really_erases(owned):
    owned.enroll("Zebedee", synthetic("visitor-take"), sample_rate=RATE)
    audit.append(owned.store, audit.Entry(0, "lock", "Zebedee", "accept", "match"))
    audit.append(owned.store, audit.Entry.note("lock", "fault", "the profile of 'Zebedee' is damaged"))
    traces = [b"Zebedee", owned.profile("Zebedee").data[200:260]]
    owned.enroll("Zebedee", synthetic("visitor-attempt"), sample_rate=RATE, add=True)
    assert all(trace in owned.store.path.read_bytes() for trace in traces)
    owned.remove("Zebedee")
    assert not any(trace in file.read_bytes() for trace in traces for file in owned.store.folder.iterdir())


def test_a_running_verifier_sees_other_programs_changes(owned):
    assert owned.identify(synthetic("owner-attempt"), sample_rate=RATE)
    with edge_spkr.Verifier(owned.store.folder) as other:
        other.remove("owner")
        other.enroll("visitor", visitor_takes(), sample_rate=RATE)
    assert not owned.identify(synthetic("owner-attempt"), sample_rate=RATE)
    assert owned.identify(synthetic("visitor-attempt"), sample_rate=RATE).name == "visitor"
    owned.store.path.unlink()
    assert not owned.identify(synthetic("visitor-attempt"), sample_rate=RATE)


def test_a_chosen_model_is_kept_and_pinned_until_it_is_unpinned(tmp_path, command):
    weights = bytearray(MODEL.sections["POOL"])
    weights[-1] ^= 1
    (tmp_path / "other.spkr").write_bytes(MODEL.with_sections({"POOL": bytes(weights)}).data)
    with edge_spkr.Verifier(tmp_path / "store", model=tmp_path / "other.spkr") as verifier:
        enrol_synthetic(verifier, "owner", "free")
    (tmp_path / "other.spkr").unlink()
    assert_whole(verifier, [])
    with edge_spkr.Verifier(tmp_path / "store") as verifier:
        verifier.enroll("second", visitor_takes(), sample_rate=RATE)
        assert verifier.profile("second").model is verifier.profile("owner").model
        assert command("unpin", "--store", tmp_path / "store").status == 0
        verifier.enroll("second", visitor_takes(), sample_rate=RATE, overwrite=True)
        assert [person.state for person in verifier.people()] == ["old_model", "current"]
        verifier.remove("owner")
        assert models.identities(verifier.store) == [MODEL.identity]


def test_the_stores_model_with_another_calibration_is_an_error(owned, tmp_path):
    (tmp_path / "other.spkr").write_bytes(MODEL.with_sections({"calb": None}).data)
    with pytest.raises(ModelError, match="another calibration"):
        edge_spkr.Verifier(owned.store.folder, model=tmp_path / "other.spkr")


@pytest.mark.parametrize(
    "name", ["Zoë O'Neil", '"; DROP TABLE profiles; --', "../up", "<b>x</b>", "=1+1", "李雷", "007"]
)
def test_names_stay_text(verifier, name):
    enrol_synthetic(verifier, name, "free")
    assert verifier.identify(synthetic("owner-attempt"), sample_rate=RATE).name == name
    assert [person.name for person in verifier.people()] == [name]


def test_accents_match_however_they_were_typed(verifier):
    enrol_synthetic(verifier, "Zoe\u0308", "free")
    assert verifier.verify("Zo\u00eb", synthetic("owner-attempt"), sample_rate=RATE)


@pytest.mark.parametrize("name", ["", " ", "a\nb", "\x1b[2J", "x" * 101])
def test_names_that_are_not_text_are_refused(verifier, name):
    with pytest.raises(UsageError, match="a name must be"):
        verifier.enrolment(name)


def test_damaged_models_and_profiles_are_errors(owned):
    rng = np.random.default_rng(0)
    for data, read in ((MODEL.data, Model), (owned.profile("owner").data, lambda data: Profile(MODEL, data, "x"))):
        for at in rng.integers(12, len(data), 20):
            with pytest.raises(ModelError, match="truncated"):
                read(data[:at])
            with pytest.raises(ModelError, match=r"damaged|truncated"):
                read(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])
        with pytest.raises(ModelError, match="not in edge-spkr's format"):
            read(b"RIFF" + data[4:])


def test_a_newer_or_foreign_store_is_an_error_and_is_left_alone(owned):
    owned.close()
    with closing(sqlite3.connect(owned.store.path)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="newer"):
        edge_spkr.Verifier(owned.store.folder)
    owned.store.path.write_text("notes\n" * 500)
    with pytest.raises(StoreError, match="not a database"):
        edge_spkr.Verifier(owned.store.folder)
    assert owned.store.path.read_text() == "notes\n" * 500


def test_threads_that_share_a_verifier_never_name_a_removed_person(owned):
    visitor = synthetic("visitor-attempt")
    owned.enroll("visitor", visitor_takes(), sample_rate=RATE)
    kept, owner = owned.profile("visitor"), owned.profile("owner")
    with owned.store.writing():
        for number in range(30):
            profiles.save(owned.store, Profile(owner.model, owner.data, str(number)))
    stop = threading.Event()

    def keep_identifying():
        while not stop.is_set():
            owned.identify(visitor[:1600], sample_rate=RATE)

    with ThreadPoolExecutor() as pool:
        others = [pool.submit(keep_identifying) for _ in range(2)]
        try:
            for _ in range(25):
                begun = owned.stream(sample_rate=RATE)
                begun.push(visitor)
                assert owned.identify(visitor, sample_rate=RATE).name == "visitor"
                owned.remove("visitor")
                assert owned.identify(visitor, sample_rate=RATE).name is None and not begun.finish()
                profiles.save(owned.store, kept)
        finally:
            stop.set()
    assert [other.result() for other in others] == [None, None]
