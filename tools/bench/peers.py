"""A whole verification against Resemblyzer's. Each runs in a new process, which loads nothing else."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time

import numpy as np

from .resemblyzer import import_resemblyzer
from .timing import SECONDS, Subject, Table

# Each defines verify(), which returns the wait in milliseconds from the last block to the answer.
OURS = """
import edge_spkr
verifier = edge_spkr.Verifier(folder)
def verify():
    attempt = verifier.stream("owner", sample_rate=16000)
    for block in blocks:
        attempt.push(block)
    return attempt.finish().latency_ms
"""
RESEMBLYZER = """
import resemblyzer
encoder, enrolled = resemblyzer.VoiceEncoder("cpu", verbose=False), np.ones(256)
def verify():
    heard = list(blocks)
    ended = time.perf_counter()
    encoder.embed_utterance(resemblyzer.preprocess_wav(np.concatenate(heard))) @ enrolled
    return (time.perf_counter() - ended) * 1000
"""
_HARNESS = """
import json, sys, time
import numpy as np
folder = sys.argv[1]
blocks = np.fromfile(folder + "/speech", np.float32).reshape(-1, 320)
{}
verify()
first, runs = time.monotonic(), []
for _ in range(20):
    started = time.process_time()
    runs.append((verify(), time.process_time() - started))
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([first, int(peak.split()[1]) / 1024, runs]))
"""
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def _in_new_process(code: str, subject: Subject) -> list[float]:
    started = time.monotonic()
    command = [sys.executable, "-W", "ignore", "-c", _HARNESS.format(code), str(subject.verifier.store.folder)]
    first, peak, runs = json.loads(subprocess.check_output(command, env=os.environ | ONE_THREAD))
    wait_ms, cpu_seconds = np.median(runs, axis=0)
    return [cpu_seconds / SECONDS * 1000, wait_ms, peak, first - started]


def measure(subject: Subject) -> Table:
    import_resemblyzer()
    (subject.samples / 2**31).astype(np.float32).tofile(subject.verifier.store.folder / "speech")
    runs = [[_in_new_process(code, subject) for code in (OURS, RESEMBLYZER)] for _ in range(3)]
    names = ["CPU ms a second of audio", "Wait after the last sample, ms", "Peak memory, MiB", "Cold start, s"]
    rows = [
        [name, f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.1f}"]
        for name, ours, theirs in zip(names, *np.median(runs, axis=0), strict=True)
    ]
    return [["", "edge-spkr", "Resemblyzer", "times ours"], *rows]
