"""The core's layers, a frame at a time, against the same layers on XNNPACK with the whole utterance at once."""

from __future__ import annotations

from edge_spkr.core.frontend import analyse
from edge_spkr.core.model import Model, kernel_sets
from edge_spkr.core.network import CoreNetwork

from .timing import Subject, Table, by_network, cpu_seconds


def _seconds(subject: Subject) -> dict[str, float]:
    from edge_spkr.embedders.tflite_engine import TfliteEngine

    rows = analyse(subject.model, subject.samples)["network_input"].copy()
    interpreter, work = TfliteEngine(subject.model).interpreter, {}
    for kernels in kernel_sets():
        model = Model(subject.model.data)
        model.use_kernels(kernels)
        work[f"edge-spkr, {kernels}, streaming"] = CoreNetwork(model, rows).run
    work["LiteRT with XNNPACK, whole utterance"] = lambda: interpreter.run(rows[None, :, :, None])
    return cpu_seconds(dict(work), 11)


def measure(subject: Subject) -> Table:
    return by_network(subject, _seconds)
