"""What release 0.1.0 stored. tests/frozen/0.1.0/make.py says what the files hold."""

import json
import lzma

from support.speech import RATE, ROOT, synthetic, synthetic_digits

FROZEN = ROOT / "tests" / "frozen" / "0.1.0"
SCORES = json.loads((FROZEN / "scores.json").read_text(encoding="utf-8"))
NAMES = {"challenge": "Chris", "free": "Fränze", "phrase": "Pat"}
PIN, PASSPHRASE = "246810", "frozen passphrase"


def old_store(folder):
    folder.mkdir()
    (folder / "store.db").write_bytes(lzma.decompress((FROZEN / "store.db.xz").read_bytes()))
    return folder


def replay(verifier, row, **options):
    """One of the trials in SCORES."""
    audio = synthetic_digits(row["clip"]) if row["prompt"] else synthetic(row["clip"])
    return verifier.verify(row["profile"], audio, sample_rate=RATE, prompt=row["prompt"], **options)
