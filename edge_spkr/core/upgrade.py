"""Brings a model of version 1 up to date. The one that 0.1.0 shipped also gets a calibration that is safe."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from . import container
from .calibration_table import ADDING, TABLE, read_settings, read_table
from .header import BACKENDS

if TYPE_CHECKING:
    from .model import Model

AMENDMENT = Path(__file__).parents[1] / "data" / "0.1.0.amendment"


def _amendment() -> dict[str, bytes]:
    return {tag: bytes(content) for tag, content in container.unpack(memoryview(AMENDMENT.read_bytes())).items()}


def amended_identity() -> str:
    return _amendment()["idnt"][::-1].hex()


def _with_an_adding_rule(table: np.ndarray, source: np.ndarray) -> np.ndarray:
    """From the source: the network's own thresholds, and the word check of the HMMs."""
    rules, given = table["rules"], source["rules"]
    rules[:, ADDING] = given[:, BACKENDS.index("embedding")]
    for field in ("matchers", "word_weights_q12", "word_threshold_q12"):
        rules[field][1:, ADDING] = given[field][1:, BACKENDS.index("hmm")]
    return table


def _safe_table(own: np.ndarray, amendment: dict[str, bytes]) -> np.ndarray:
    """Where a site only raised a threshold, the safe one is raised as much. A site's own weights cannot carry over."""
    safe, shipped = (np.frombuffer(amendment[tag], TABLE).reshape(()).copy() for tag in ("calb", "base"))
    rules, before = own["rules"], shipped["rules"]
    only_raised = (rules["voice_weights_q12"] == before["voice_weights_q12"]).all(-1, keepdims=True)
    raised = np.maximum(rules["thresholds_q12"] - before["thresholds_q12"], 0) * only_raised
    safe["rules"]["thresholds_q12"] = np.maximum.accumulate(safe["rules"]["thresholds_q12"] + raised, axis=-1)
    return safe


def from_version_1(model: Model) -> dict[str, bytes]:
    sections = {tag: bytes(content) for tag, content in model.sections.items()}
    sections["tune"] = read_settings(model).tobytes()
    if "calb" not in sections:
        return sections
    table, amendment = read_table(model), _amendment()
    if model.identity == amended_identity():
        sections |= {tag: amendment[tag] for tag in ("tune", "coho", "rate")}
        return sections | {"calb": _safe_table(table, amendment).tobytes(), "cal1": sections["calb"]}
    # An outside embedder's rules cannot judge an addition, so those that the network was shipped with do.
    network = container.pack({tag: part for tag, part in sections.items() if tag not in ("OUTS", "ocoh", "calb")})
    is_shipped = model.as_written(network).identity == amended_identity()
    source = np.frombuffer(amendment["base"], TABLE).reshape(()) if is_shipped else table
    return sections | {"calb": _with_an_adding_rule(table, source).tobytes()}
