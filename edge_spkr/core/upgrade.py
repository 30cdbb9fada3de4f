"""What changes in a stored model as it opens: an old format, and a calibration older than the one now shipped."""

from __future__ import annotations

import numpy as np

from . import container, shipped
from .calibration_table import DEFAULT_KNOT, raised, read_settings, read_table
from .header import MODES
from .model_file import ModelFile

# Earlier releases kept no record of what a site had raised. These are the default thresholds that they shipped, in Q12
# and by mode, for each network and version of the format.
_EARLIER_THRESHOLDS = {
    ("ebf486b4ab6d6259", 1): (19817, 23902, 22465),
    ("ebf486b4ab6d6259", 2): (16054, 18569, 21514),
    ("fb57fd066d104dac", 2): (19527, 20751, 21250),
}
Changes = dict[str, bytes | memoryview | None]


def _site_raise(model: ModelFile) -> np.ndarray:
    """By mode, in Q12: how far above the shipped thresholds a site has put its own."""
    if earlier := _EARLIER_THRESHOLDS.get((model.identity, model.version)):
        return np.maximum(_written_thresholds(model) - earlier, 0).astype("<i4")
    return np.frombuffer(model.sections.get("site", bytes(4 * len(MODES))), "<i4")


def _written_thresholds(model: ModelFile) -> np.ndarray:
    """The core reads those of version 1 as unreachable, so they come from the section itself."""
    if model.version > 1 or "calb" not in model.sections:
        return read_table(model)["rules"]["thresholds_q12"][:, 0, DEFAULT_KNOT]
    checks, fields_before = 7, 2
    return np.frombuffer(model.sections["calb"], "<i4")[checks:].reshape(len(MODES), -1)[
        :, fields_before + DEFAULT_KNOT
    ]


def _in_todays_format(model: ModelFile) -> Changes:
    changes: Changes = {"tune": read_settings(model).tobytes(), "cal1": None}
    for tag in model.sections.keys() & {"calb", "cal0"}:
        with_it = container.pack({**model.sections, "calb": model.sections[tag]}, version=model.version)
        changes[tag] = read_table(ModelFile(with_it)).tobytes()
    return changes


def with_newest_calibration(model: ModelFile, newest: shipped.Calibration) -> ModelFile:
    return ModelFile(container.pack({**model.sections, **newest.sections, "ocoh": None}))


def changes_for(model: ModelFile) -> Changes:
    """Sections to replace, or with None to remove. A site's own fit gives way to a newer shipped one, but thresholds
    stay as far above the shipped ones as the site had put them."""
    newest = shipped.calibrations().get(model.identity)
    if newest and newest.serial > model.serial:
        changes: Changes = {**newest.sections, "ocoh": None, "cal1": None}
        if (amounts := _site_raise(model)).any():
            table = raised(read_table(with_newest_calibration(model, newest)), amounts)
            changes |= {"calb": table.tobytes(), "site": amounts.tobytes()}
        return changes
    return _in_todays_format(model) if model.version < container.VERSIONS[b"ESPM"] else {}
