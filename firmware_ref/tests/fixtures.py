"""Writes what the C tests read: the small model, the demo's clips as raw samples, a profile of each mode, and files of
release 0.1.0. The folder `large` has what one challenge needs under the large model."""

import lzma
import shutil
import sqlite3
import sys
from collections.abc import Mapping
from contextlib import closing
from itertools import product
from pathlib import Path

import numpy as np

from edge_spkr.attempt import Scoring
from edge_spkr.audio.demo_clips import CLIPS, DIGIT_TAKES, OWNER_TAKES, owner_saying
from edge_spkr.audio.sources import load
from edge_spkr.core.c_arrays import c_source
from edge_spkr.core.header import RATE
from edge_spkr.core.model import Model
from edge_spkr.core.shipped import BUILT_IN, FIRST_AMENDMENT, calibration_in, serial_section
from edge_spkr.enrolment import Enrolment
from edge_spkr.terms import Mode
from edge_spkr_tools.export.files import lean


def write_profile(folder: Path, model: Model, mode: Mode, takes: Mapping[Path, str | None]) -> None:
    enrolment = Enrolment(Scoring(model), "owner", mode)
    for file, text in takes.items():
        enrolment.require(file, text)
    (folder / f"{mode}.profile").write_bytes(enrolment.finish().data)


out, model, large = Path(sys.argv[1]), Model.load("small"), Model.load("large")
(out / "large").mkdir(parents=True, exist_ok=True)
for clip in CLIPS.glob("*.opus"):
    load(clip, model).samples.tofile(out / clip.stem)
answer, silence = owner_saying("40917", model), np.zeros(9 * RATE, np.int32)
answer.tofile(out / "owner-prompt")
silence.tofile(out / "silence")
np.concatenate([silence[: 2 * RATE], answer, silence]).tofile(out / "owner-prompt-late")
phrases = [CLIPS / f"owner-phrase-{n}.opus" for n in (1, 2, 3)]
write_profile(out, model, "free", dict.fromkeys(OWNER_TAKES))
write_profile(out, model, "phrase", dict.fromkeys(phrases))
write_profile(out, model, "challenge", DIGIT_TAKES)
(out / "model_data.c").write_text(c_source(lean(model).data, "spkr_model_data"), encoding="ascii")
(out / "model").write_bytes(model.data)
calibration = calibration_in(BUILT_IN["small"])
sections = {**calibration.sections, "seri": memoryview(serial_section(model.identity, calibration.serial + 1))}
(out / "next-calibration").write_bytes(calibration._replace(sections=sections).as_amendment())

(out / "seeds").mkdir(exist_ok=True)  # a header of fuzz.c, and an edit, for each target and size of crowd
for target, (mode, crowd) in product(range(5), enumerate((0, 16, 224))):
    header = bytes([target, mode, 0, 0, crowd + 9, 0, 0b0110, 8])
    (out / "seeds" / f"{target}-{mode}").write_bytes(header + bytes([9, 0, 0, 128, 0, 0, 0, 0]))

write_profile(out / "large", large, "challenge", DIGIT_TAKES)
answer.tofile(out / "large" / "owner-prompt")
(out / "large" / "model").write_bytes(large.data)

frozen = Path(__file__).parents[2] / "tests" / "frozen" / "0.1.0"
with closing(sqlite3.connect(":memory:")) as db:
    db.deserialize(lzma.decompress((frozen / "store.db.xz").read_bytes()))
    (out / "profile-0.1.0").write_bytes(db.execute("SELECT data FROM profiles WHERE mode = 'challenge'").fetchone()[0])
shutil.copy(frozen / "model.spkr", out / "model-0.1.0")
shutil.copy(FIRST_AMENDMENT, out / "amendment")
