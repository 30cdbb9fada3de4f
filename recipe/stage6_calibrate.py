"""Makes each network's cohort, gathers its evidence on the trial folders, and fits its score and thresholds."""

from __future__ import annotations

import pickle

import numpy as np

from edge_spkr.core import shipped
from edge_spkr.core.model import Model
from edge_spkr_tools.calibration import table
from edge_spkr_tools.calibration.cohort import with_cohort_and_probes
from edge_spkr_tools.calibration.gathering import Gathered
from edge_spkr_tools.frontend.tables import settings_section
from edge_spkr_tools.training.card import with_card
from edge_spkr_tools.training.train import trial_sets

from .training_data import labelled_speech, shipped_card
from .work import HERE, Work

PLACES = 2  # of each kind, for each quiet folder
FIRST_RELEASE = "0.1.0"  # its network is in users' stores alone, and gets an amendment


def _uncalibrated(work: Work, network: str) -> Model:
    if network == FIRST_RELEASE:
        return Model.load(HERE.parent / "tests" / "frozen" / FIRST_RELEASE / "model.spkr")
    if (rounded := work.folder / f"{network}.rounded").is_file():
        return Model.load(rounded)
    return with_card(Model.load(network), shipped_card(network)).with_sections({"tune": settings_section()})


def write_calibrated(work: Work, network: str, model: Model, measured: list[Gathered]) -> None:
    """Its serial is the next after the shipped one, so that it reaches every store once it is in edge_spkr/data."""
    work.made(f"{network}.evidence").write_bytes(pickle.dumps(measured))
    known = shipped.calibrations().get(model.identity)
    serial = known.serial + 1 if known else 1
    fitted = table.fit_table(model, measured, ("network", "channel") if network == FIRST_RELEASE else ("network",))
    if network == FIRST_RELEASE:
        # Its profiles do not say where they were made. One in a more crowded place than these trials is not covered.
        crowding = [each.evidence.column("enrolled_crowding")[each.evidence.is_judged] for each in measured]
        fitted["checks"]["most_unchecked_crowding_q12"] = np.quantile(np.concatenate(crowding), 0.98) * 4096
    model = model.with_sections({"calb": fitted.tobytes(), "seri": shipped.serial_section(model.identity, serial)})
    if network == FIRST_RELEASE:
        sections = {tag: model.sections[tag] for tag in shipped.CALIBRATED_SECTIONS}
        amendment = shipped.Calibration(model.identity, serial, sections).as_amendment()
        work.made(shipped.FIRST_AMENDMENT.name).write_bytes(amendment)
    else:
        work.made(f"{network}.spkr").write_bytes(model.data)


def run(work: Work) -> None:
    voices, recordings = labelled_speech(work)
    networks = [*work.networks, FIRST_RELEASE]
    models = [with_cohort_and_probes(_uncalibrated(work, name), voices, recordings, seed=0) for name in networks]
    folders = trial_sets([work.data / "dev", work.data / "spare"])
    for each in zip(networks, models, table.measure(models, folders, recordings, PLACES), strict=True):
        write_calibrated(work, *each)
