"""Made the files beside it. It runs only with release 0.2.0 (commit efd4b03), and is kept to say what they hold."""

import json
import lzma
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from edge_spkr import Verifier
from edge_spkr.audio.demo_clips import CLIPS, DIGIT_TAKES, OWNER_TAKES, owner_saying
from edge_spkr.audio.sources import load
from edge_spkr.calibration.site_calibration import calibrate_store
from edge_spkr.core.model import Model
from edge_spkr.kiosk.admin import Admin
from edge_spkr.store import audit
from edge_spkr.store.backup import write_backup
from edge_spkr.store.lockout import Lockout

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
    """Each synthetic voice at four speeds stands for four like-voiced speakers."""
    for voice in ("owner", "visitor", "stranger"):
        speech = np.concatenate([load(clip, MODEL).samples for clip in sorted(CLIPS.glob(f"{voice}-*"))])
        for rate in range(13400, 19000, 1700):
            (folder := WORK / "site" / f"{voice}-{rate}").mkdir(parents=True)
            soundfile.write(folder / "all.wav", np.resize(speech, 60 * rate), rate)
    return WORK / "site"


with Verifier(WORK / "store") as verifier:
    verifier.enroll("Fränze", OWNER_TAKES[:2])
    verifier.enroll("Fränze", OWNER_TAKES[2:], add=True)
    verifier.enroll("Pat", [CLIPS / f"owner-phrase-{n}.opus" for n in (1, 2, 3)], mode="phrase", until="2099-01-01T00:00Z")
    enrolment = verifier.enrolment("Chris", mode="challenge", consent="2027-01-02 10:00 UTC: I agree")
    for take, text in DIGIT_TAKES.items():
        enrolment.require(take, text)
    enrolment.finish()
    verifier.enroll("Vic", [CLIPS / "visitor-take.opus"])
    verifier.disable("Vic")
    Admin(verifier.store).set_pin("246810")
    found = {"as_shipped": scores(verifier)}
    verifier.store.query("VACUUM")
    write_backup(verifier.store, HERE / "backup", "frozen passphrase")
    assert calibrate_store(verifier, site()).change == "tightened"
    found["calibrated_on_site"] = scores(verifier)
    for _ in range(5):
        Lockout(verifier.store, "lock").count()
    for profile in verifier.profiles():
        if profile.name != "Vic":
            (HERE / f"{profile.mode}.profile").write_bytes(profile.data)
(HERE / "store.db.xz").write_bytes(lzma.compress((WORK / "store" / "store.db").read_bytes()))
(HERE / "scores.json").write_text(json.dumps(found, indent=1) + "\n", encoding="utf-8")
