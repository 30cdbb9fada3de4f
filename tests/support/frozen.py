"""What each release stored. The make.py in its folder says what the files hold."""

import json
import lzma
import sqlite3
from contextlib import closing

from support.speech import RATE, ROOT, synthetic, synthetic_digits

RELEASES = ["0.1.0", "0.2.0"]
FROZEN = ROOT / "tests" / "frozen" / "0.1.0"
NAMES = {"challenge": "Chris", "free": "Fränze", "phrase": "Pat"}
PIN, PASSPHRASE = "246810", "frozen passphrase"


def scores_of(release):
    return json.loads((FROZEN.with_name(release) / "scores.json").read_text(encoding="utf-8"))


SCORES = scores_of("0.1.0")


def _database(release):
    return lzma.decompress((FROZEN.with_name(release) / "store.db.xz").read_bytes())


def old_store(folder, release="0.1.0"):
    folder.mkdir()
    (folder / "store.db").write_bytes(_database(release))
    return folder


def old_model(release):
    """The file as it was shipped."""
    if release == "0.1.0":
        return (FROZEN / "model.spkr").read_bytes()
    with closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(_database(release))
        return db.execute("SELECT data FROM earlier_calibrations").fetchone()[0]


def replay(verifier, row, **options):
    """One of the trials in a release's scores."""
    audio = synthetic_digits(row["clip"]) if row["prompt"] else synthetic(row["clip"])
    return verifier.verify(row["profile"], audio, sample_rate=RATE, prompt=row["prompt"], **options)
