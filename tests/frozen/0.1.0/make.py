"""Made the files beside it. It runs only with release 0.1.0 (commit fd57f15), and is kept to say what they hold."""

import json
import lzma
import shutil
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from edge_spkr import Verifier, audit
from edge_spkr.audio import load
from edge_spkr.backup import write_backup
from edge_spkr.demo import CLIPS, DIGIT_TAKES, OWNER_TAKES, owner_saying
from edge_spkr.kiosk.admin import Admin
from edge_spkr.lockout import Lockout
from edge_spkr.model import DEFAULT_MODEL, Model
from edge_spkr.site_calibration import calibrate_store

HERE, WORK, MODEL = Path(__file__).parent, Path(tempfile.mkdtemp()), Model.load()
TRIALS = [
    ("Fränze", "owner-attempt", None),
    ("Fränze", "stranger-attempt", None),
    ("Pat", "owner-phrase-4", None),
    ("Pat", "stranger-phrase", None),
    ("Chris", "40917", "40917"),
    ("Chris", "40917", "40197"),
]


def scores(verifier):
    rows = []
    for name, clip, prompt in TRIALS:
        audio = owner_saying(clip, MODEL) if prompt else load(CLIPS / f"{clip}.opus", MODEL).samples
        result = verifier.verify(name, audio, sample_rate=16000, prompt=prompt)
        audit.append(verifier.store, audit.Entry.of("lock", result, name))
        rows.append({"profile": name, "clip": clip, "prompt": prompt, **result.as_dict(), "latency_ms": None})
    return rows


def site():
    """Each synthetic voice at 16 speeds stands for 16 speakers."""
    for voice in ("owner", "visitor", "stranger"):
        speech = np.concatenate([load(clip, MODEL).samples for clip in sorted(CLIPS.glob(f"{voice}-*"))])
        for rate in range(12000, 21600, 600):
            (folder := WORK / "site" / f"{voice}-{rate}").mkdir(parents=True)
            soundfile.write(folder / "all.wav", np.resize(speech, 60 * rate), rate)
    return WORK / "site"


with Verifier(WORK / "store") as verifier:
    verifier.enroll("Fränze", OWNER_TAKES)
    verifier.enroll("Pat", [CLIPS / f"owner-phrase-{n}.opus" for n in (1, 2, 3)], mode="phrase")
    enrolment = verifier.enrolment("Chris", mode="challenge", consent="2026-12-01 10:00 UTC: I agree")
    for take, text in DIGIT_TAKES.items():
        enrolment.require(take, text)
    enrolment.finish()
    Admin(verifier.store).set_pin("246810")
    found = {"as_shipped": scores(verifier)}
    verifier.store.query("VACUUM")  # or the backup would hold a megabyte of free pages
    write_backup(verifier.store, HERE / "backup", "frozen passphrase")
    assert calibrate_store(verifier, site()).change == "refitted"
    found["calibrated_on_site"] = scores(verifier)
    for _ in range(5):
        Lockout(verifier.store, "lock").count_attempt()
(HERE / "store.db.xz").write_bytes(lzma.compress((WORK / "store" / "store.db").read_bytes()))
(HERE / "scores.json").write_text(json.dumps(found, indent=1) + "\n", encoding="utf-8")
shutil.copy(DEFAULT_MODEL, HERE / "model.spkr")
