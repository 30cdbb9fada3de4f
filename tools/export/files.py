"""A lean model, a model as a .tflite file, and a description of one."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np

from edge_spkr.core.calibration_table import read_table
from edge_spkr.core.header import BACKENDS, MATCHERS, MODES
from edge_spkr.core.layers import context_frames, multiplies_a_second, unpack_network
from edge_spkr.core.model import Model
from edge_spkr.errors import UsageError

CLASSICAL_BITS = MATCHERS["vq"] | MATCHERS["gmm"] | MATCHERS["svm"]


def lean(model: Model) -> Model:
    """Its profiles are interchangeable with the whole model's, whose identity it keeps."""
    if any(rule["matchers"] & CLASSICAL_BITS for rule in read_table(model)["rules"][:, 0]):
        raise UsageError("this model's default backend uses a classical matcher, so it has no lean form")
    dropped = dict.fromkeys(["ENVL", "VQBG", "UBM ", "SVMG", "SVMC", "card", "cal1"])
    return model.with_sections({**dropped, "idnt": bytes.fromhex(model.identity)[::-1]})


def write_tflite(model: Model, path: Path) -> None:
    """With the settings file that lets it serve as an outside embedder."""
    from edge_spkr.embedders import tflite_graph  # it needs an extra

    path.write_bytes(tflite_graph.build(model, pooled=True))
    silence = max(context_frames(unpack_network(model.sections["NETW"])[0]))
    band_mean = json.dumps("MEAN" in model.sections)
    settings = f'input = "edge-spkr"\nband_mean = {band_mean}\npadding = {silence}\n'
    path.with_suffix(".toml").write_text(settings, encoding="utf-8")


def describe(model: Model) -> dict[str, Any]:
    def count(tag: str) -> int:
        return int(np.frombuffer(model.sections[tag], "<i4", 1)[0])

    found: dict[str, Any] = {
        "bytes": len(model.data),
        "identity": model.identity,
        "sections": {tag: len(content) for tag, content in model.sections.items()},
    }
    found |= json.loads(bytes(model.sections.get("card", b"{}")))
    found |= {"filters": count("BANK"), "static_cepstra": count("CEPS")}
    if "NETW" not in model.sections:
        return found
    layers = unpack_network(model.sections["NETW"])[0]
    found |= {
        "layers": [" ".join(f"{key}={value}" for key, value in layer.shape._asdict().items()) for layer in layers],
        "weights": sum(layer.weights.size for layer in layers) + 2 * layers[-3].shape.channels * count("POOL"),
        "multiplies_a_second": round(multiplies_a_second(layers)),
        "embedding_length": count("POOL"),
        "cohort": int(np.frombuffer(model.sections["coho"], "<i4", 2)[1]),
    }
    sizes = {"background_codewords": "VQBG", "gmm_mixtures": "UBM ", "svm_cohort": "SVMC"}
    found |= {name: count(tag) for name, tag in sizes.items() if tag in model.sections}
    found["thresholds"] = [
        f"{mode} {backend}: {rule['thresholds_q12'][2] / 4096:.2f} at 0.001, "
        f"supported to {1 / max(rule['rarest_one_in'], 1):.2g}, "
        + "+".join(name for name, bit in MATCHERS.items() if rule["matchers"] & bit)
        for mode, rules in zip(MODES, read_table(model)["rules"], strict=True)
        for backend, rule in zip(BACKENDS, rules, strict=False)
        if rule["matchers"]
    ]
    return found
