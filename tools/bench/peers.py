"""A whole verification against the peers'. Each runs in a new process, which loads nothing else."""

from __future__ import annotations

import importlib.util
import json
import logging
import subprocess
import sys
from pathlib import Path

import numpy as np

from edge_spkr.core.model import kernel_sets

from ..frontend.tables import RATE
from .timing import ONE_THREAD, Subject, Table

# Each defines verify(blocks), which returns the CPU's clock as it stood when the last block came.
OURS = """
import edge_spkr
verifier = edge_spkr.Verifier({!r})
verifier.profile("owner").model.use_kernels({!r})
def verify(blocks):
    attempt = verifier.stream("owner", sample_rate=16000)
    for block in blocks[:-1]:
        attempt.push(block)
    ended = time.process_time()
    attempt.push(blocks[-1])
    attempt.finish()
    return ended
"""
# Its bands are computed as the blocks come, so that only its network waits for the end.
ONNX = """
import kaldi_native_fbank as kaldi, onnxruntime
settings, options = onnxruntime.SessionOptions(), kaldi.FbankOptions()
settings.intra_op_num_threads = 1
options.frame_opts.dither, options.frame_opts.window_type, options.mel_opts.num_bins = 0, "hamming", 80
session = onnxruntime.InferenceSession({!r}, settings)
name, prepare = session.get_inputs()[0].name, lambda block: (block * 32768).tolist()
def verify(blocks):
    fbank, frames = kaldi.OnlineFbank(options), []
    for block in blocks:
        if block is blocks[-1]:
            ended = time.process_time()
        fbank.accept_waveform(16000, block)
        frames += map(fbank.get_frame, range(len(frames), fbank.num_frames_ready))
    bands = np.array(frames)
    embedding = session.run(None, {{name: (bands - bands.mean(0))[None]}})[0][0]
    embedding @ embedding
    return ended
"""
NUMPY = """
def verify(blocks):
    return 0
"""
RESEMBLYZER = """
import resemblyzer
encoder, enrolled = resemblyzer.VoiceEncoder("cpu", verbose=False), np.ones(256)
def verify(blocks):
    heard = list(blocks)
    ended = time.process_time()
    encoder.embed_utterance(resemblyzer.preprocess_wav(np.concatenate(heard))) @ enrolled
    return ended
"""
# The speech ends at eight places in turn, so that no batch size is favoured.
_HARNESS = """
import json, sys, time
import numpy as np
prepare = lambda block: block
{}
blocks = [prepare(block) for block in np.fromfile(sys.argv[1], np.float32).reshape(-1, 320)]
verify(blocks[:150])
cold, peak = time.process_time(), next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
def timed(blocks):
    started, ended, answered = time.process_time(), verify(blocks), time.process_time()
    return (answered - started) * 1000 / (len(blocks) / 50), (answered - ended) * 1000
def figures(end):
    return *timed(blocks[:end]), timed(blocks[:end] + blocks[150:])[1], int(peak.split()[1]) / 1024, cold
print(json.dumps([[figures(end) for end in range(143, 151)] for _ in range(2)]))
"""
COLUMNS = ["CPU ms a second of audio", "Wait, ms", "Wait after a pause, ms", "Peak memory, MiB", "Cold start, s"]
ROUNDS = 5


def _in_new_process(code: str, speech: Path) -> np.ndarray:
    """[ending, column]"""
    command = [sys.executable, "-W", "ignore", "-c", _HARNESS.format(code), str(speech)]
    return np.min(json.loads(subprocess.check_output(command, env=ONE_THREAD)), axis=0)


def _in_float_and_int8(peer: Path, folder: Path) -> dict[str, str]:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    logging.getLogger().setLevel(logging.ERROR)  # it advises on each call
    rounded = folder / f"{peer.stem}-int8.onnx"
    quantize_dynamic(peer, rounded, weight_type=QuantType.QUInt8)
    return {f"{peer.stem}, float": ONNX.format(str(peer)), f"{peer.stem}, int8": ONNX.format(str(rounded))}


def _peers(subject: Subject, folder: Path) -> dict[str, str]:
    peers: dict[str, str] = {}
    if subject.peer:
        peers |= _in_float_and_int8(subject.peer, folder)
    elif importlib.util.find_spec("resemblyzer"):
        peers["Resemblyzer"] = RESEMBLYZER
    if importlib.util.find_spec("torch"):
        from .cam import write_onnx

        peers |= _in_float_and_int8(write_onnx(folder / "CAM++.onnx"), folder)
    return peers


def measure(subject: Subject) -> Table:
    """Times are the CPU's. Each ending counts its best run, as other load on the machine only ever adds."""
    folder = subject.verifier.store.folder
    pause = np.random.default_rng(0).normal(0, 3e-4, RATE // 2)
    np.concatenate([subject.samples / 2**31, pause]).astype(np.float32).tofile(speech := folder / "speech")
    ours = {
        f"edge-spkr {each.network}, {kernels}": OURS.format(str(each.verifier.store.folder), kernels)
        for each in subject.under_each_network()
        for kernels in kernel_sets()[:-1] or kernel_sets()
    }
    programs = ours | _peers(subject, folder) | {"A bare import of NumPy": NUMPY}
    runs = np.min([[_in_new_process(code, speech) for code in programs.values()] for _ in range(ROUNDS)], axis=0)
    rows = [[name, *(f"{each:.3g}" for each in row)] for name, row in zip(programs, runs.mean(1), strict=True)]
    rows[-1][1:4] = "", "", ""
    return [["", *COLUMNS], *rows]
