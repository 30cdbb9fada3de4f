"""Makes the safe calibration that the network of 0.1.0 gets when it is opened: edge_spkr/data/0.1.0.amendment.

Usage: amend_first_release.py MODEL TRAIN DEV, with that release's model and the folders of the model card.
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np

from edge_spkr.core import container
from edge_spkr.core.calibration_table import read_table
from edge_spkr.core.model import Model
from edge_spkr.core.upgrade import AMENDMENT
from edge_spkr.evaluation.corpus import find_clips
from edge_spkr_tools.calibration import table
from edge_spkr_tools.calibration.cohort import with_cohort_and_probes
from edge_spkr_tools.calibration.fitting import Caution
from edge_spkr_tools.calibration.gathering import Gathered
from edge_spkr_tools.corpus.voices import load_voices
from edge_spkr_tools.frontend.tables import settings_section
from edge_spkr_tools.training.train import Job, load_recordings, trial_sets

# This network hears places too, so the usual caution would lock owners out. It is held to 3 strangers in 1,000.
CAUTION = Caution(real=1, speaker_errors=0, all_places=1, worst_kind=3, other_mode=3)


def with_todays_settings(shipped: Model) -> Model:
    return shipped.with_sections({"tune": settings_section(), "calb": None})


def amendment(shipped: Model, model: Model, measured: list[Gathered]) -> bytes:
    fitted = table.fit_table(model, measured, caution=CAUTION)
    # An old profile does not say where it was made. One that is closer to the cohort than these trials is not covered.
    likeness = np.concatenate([each.evidence.column("cohort_mean")[each.evidence.is_judged] for each in measured])
    fitted["checks"]["most_unchecked_cohort_mean_q12"] = np.quantile(likeness, 0.999) * 4096
    sections = {tag: bytes(model.sections[tag]) for tag in ("tune", "coho", "rate")}
    sections |= {
        "idnt": bytes.fromhex(model.identity)[::-1],
        "calb": fitted.tobytes(),
        "base": read_table(shipped).tobytes(),
    }
    return container.pack(sections, b"ESPA")


if __name__ == "__main__":
    model_file, train, dev = map(Path, sys.argv[1:])
    shipped, voices = Model.as_written(model_file.read_bytes()), load_voices(find_clips(train))
    recordings = load_recordings(train, voices)
    model = with_cohort_and_probes(with_todays_settings(shipped), voices, recordings, seed=0)
    AMENDMENT.write_bytes(amendment(shipped, model, table.measure(model, trial_sets([dev]), recordings, Job.places)))
