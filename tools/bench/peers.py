"""A whole verification against the peers'. Each runs in a new process, which loads nothing else."""

from __future__ import annotations

import importlib.util
import json
import logging
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from edge_spkr.core.model import kernel_sets

from .timing import ONE_THREAD, SECONDS, Subject, Table

# Each defines verify(), which returns the wait in milliseconds from the last block to the answer.
OURS = """
import edge_spkr
verifier = edge_spkr.Verifier(folder)
verifier.profile("owner").model.use_kernels({!r})
def verify():
    attempt = verifier.stream("owner", sample_rate=16000)
    for block in blocks:
        attempt.push(block)
    return attempt.finish().latency_ms
"""
# Its bands are computed as the blocks come, so that only its network waits for the end.
ONNX = """
import kaldi_native_fbank as kaldi, onnxruntime
settings, options = onnxruntime.SessionOptions(), kaldi.FbankOptions()
settings.intra_op_num_threads = 1
options.frame_opts.dither, options.frame_opts.window_type, options.mel_opts.num_bins = 0, "hamming", 80
session = onnxruntime.InferenceSession({!r}, settings)
name, scaled = session.get_inputs()[0].name, [(block * 32768).tolist() for block in blocks]
def verify():
    fbank, frames = kaldi.OnlineFbank(options), []
    for block in scaled:
        ended = time.perf_counter()
        fbank.accept_waveform(16000, block)
        frames += map(fbank.get_frame, range(len(frames), fbank.num_frames_ready))
    bands = np.array(frames)
    embedding = session.run(None, {{name: (bands - bands.mean(0))[None]}})[0][0]
    embedding @ embedding
    return (time.perf_counter() - ended) * 1000
"""
NUMPY = """
def verify():
    return 0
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
for _ in range(40):
    started = time.process_time()
    runs.append((verify(), time.process_time() - started))
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([first, int(peak.split()[1]) / 1024, runs]))
"""


def _in_new_process(code: str, subject: Subject) -> list[float]:
    started = time.monotonic()
    command = [sys.executable, "-W", "ignore", "-c", _HARNESS.format(code), str(subject.verifier.store.folder)]
    first, peak, runs = json.loads(subprocess.check_output(command, env=ONE_THREAD))
    wait_ms, cpu_seconds = np.median(runs, axis=0)
    return [cpu_seconds / SECONDS * 1000, wait_ms, peak, first - started]


def _in_int8(peer: Path, folder: Path) -> Path:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    logging.getLogger().setLevel(logging.ERROR)  # it advises on each call
    quantize_dynamic(peer, folder / "int8.onnx", weight_type=QuantType.QUInt8)
    return folder / "int8.onnx"


def measure(subject: Subject) -> Table:
    folder = subject.verifier.store.folder
    (subject.samples / 2**31).astype(np.float32).tofile(folder / "speech")
    ours = {f"edge-spkr, {kernels}": OURS.format(kernels) for kernels in kernel_sets()[:-1] or kernel_sets()}
    peers = {"Resemblyzer": RESEMBLYZER} if importlib.util.find_spec("resemblyzer") and not subject.peer else {}
    if subject.peer:
        files = {"float": subject.peer, "int8": _in_int8(subject.peer, folder)}
        peers |= {f"{subject.peer.stem}, {kind}": ONNX.format(str(file)) for kind, file in files.items()}
    programs = ours | peers | {"A bare import of NumPy": NUMPY}
    runs = np.median([[_in_new_process(code, subject) for code in programs.values()] for _ in range(5)], axis=0)
    figures = dict(zip(programs, runs, strict=True))
    rows = [[name, *(f"{each:.3g}" for each in row)] for name, row in figures.items()]
    rows[-1][1:3] = "", ""
    for name in ours if peers else ():
        best = np.min([figures[peer] for peer in peers], axis=0)
        rows.append([f"The best peer, in times {name}", *(f"{each:.1f}" for each in best / figures[name])])
    return [
        ["", "CPU ms a second of audio", "Wait after the last sample, ms", "Peak memory, MiB", "Cold start, s"],
        *rows,
    ]
