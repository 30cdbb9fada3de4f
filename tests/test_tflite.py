import numpy as np
import pytest

import edge_spkr
from edge_spkr.core.frontend import analyse
from edge_spkr.core.model import Model, kernel_sets
from edge_spkr.core.network import CoreNetwork
from support.needs import need_module
from support.speech import MODEL, RATE, as_pcm, enrol_synthetic, synthetic, synthetic_digits


@pytest.fixture(autouse=True)
def litert():
    need_module("ai_edge_litert")


@pytest.mark.parametrize("kernels", kernel_sets())
def test_the_c_layers_equal_tflites_reference_kernels(cast, kernels):
    from edge_spkr.embedders.tflite_engine import TfliteEngine  # which needs the extra

    model = Model(MODEL.data)
    model.use_kernels(kernels)
    reference = TfliteEngine(MODEL, reference_kernels=True).interpreter
    extremes = np.random.default_rng(0).integers(128, size=(90, 64), dtype=np.int8)
    for rows in (analyse(MODEL, as_pcm(cast.owner))["network_input"][:150].copy(), extremes, extremes // 64 * 127):
        for ours, theirs in zip(CoreNetwork(model, rows).run(), reference.run(rows[None, :, :, None]), strict=True):
            assert ours.any() and np.array_equal(ours, theirs[0, :, 0])


def test_the_tflite_engine_gives_the_cores_verdicts(verifier):
    for mode in ("free", "challenge"):
        enrol_synthetic(verifier, mode, mode)
    attempts = [
        ("free", synthetic("owner-attempt"), None),
        ("free", synthetic("stranger-attempt"), None),
        ("free", np.zeros(0, np.float32), None),
        ("challenge", synthetic_digits("40917"), "40917"),
        ("challenge", synthetic_digits("40917"), "40971"),
    ]
    with edge_spkr.Verifier(verifier.store.folder, engine="tflite") as other:
        for name, samples, prompt in attempts:
            ours, theirs = (each.verify(name, samples, sample_rate=RATE, prompt=prompt) for each in (verifier, other))
            assert theirs.verdict == ours.verdict
            assert theirs.score == pytest.approx(ours.score, abs=0.5)
