"""Speed and memory beside the peers, in one run on one thread."""

from __future__ import annotations

import compileall
from collections.abc import Sequence
from pathlib import Path

import edge_spkr

from . import frontend, identify, inputs, network, peers, phone, stages
from .timing import Subject, Table

PARTS = {
    "frontend": ("Front end, one 10 ms block a call from Python", frontend.measure),
    "peers": ("Verifying 3 s of speech, pushed in 20 ms blocks from Python", peers.measure),
    "rates": ("Other sample rates, as float32 in 20 ms blocks from Python", inputs.measure_rates),
    "files": ("The verify command, in a new process", inputs.measure_files),
    "network": ("The network alone", network.measure),
    "identify": ("Identifying", identify.measure),
    "phone": ("The phone app's core", phone.measure),
    "stages": ("Cost by stage", stages.measure),
}


def run_benchmarks(audio: Path | None, only: Sequence[str] | None, peer: Path | None) -> dict[str, Table]:
    compileall.compile_dir(Path(edge_spkr.__file__).parent, quiet=2)  # as pip did for the peers; a checkout may lack it
    with Subject.of(audio, peer) as subject:
        return {title: measure(subject) for part, (title, measure) in PARTS.items() if part in (only or PARTS)}
