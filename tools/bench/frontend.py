"""Our front end, with its speech detector and deltas, against other streaming ones."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from edge_spkr.core.frontend import Frontend

from ..frontend.tables import FFT, RATE, FrontendSpec, filter_weights, transform
from .timing import Subject, Table, cpu_seconds

OURS = "edge-spkr: 64 bands, 30 cepstra, deltas, VAD"


def _ours(subject: Subject) -> Callable[[], object]:
    frontend, blocks = Frontend(subject.model), subject.blocks(10)

    def run() -> None:
        for block in blocks:
            frontend.push(block)

    return run


def _cmsis(subject: Subject) -> Callable[[], object]:
    """It has no buffer of its own, so it is handed finished frames."""
    import cmsisdsp

    weights, instance = filter_weights(FrontendSpec()), cmsisdsp.arm_mfcc_instance_f32()
    layout = (weights > 0).argmax(1), (weights > 0).sum(1), weights[weights > 0]
    cmsisdsp.arm_mfcc_init_f32(instance, FFT, 64, 30, transform(FrontendSpec()).ravel(), *layout, np.hamming(FFT))
    signal, scratch = np.pad(subject.samples / 2**31, (0, FFT)).astype(np.float32), np.zeros(2 * FFT, np.float32)
    frames = [signal[start : start + FFT] for start in range(0, len(subject.samples), 160)]

    def run() -> None:
        for frame in frames:
            cmsisdsp.arm_mfcc_f32(instance, frame, scratch)

    return run


def _microfrontend(subject: Subject) -> Callable[[], object]:
    from pymicro_features import MicroFrontend

    frontend, blocks = MicroFrontend(), [(block >> 16).astype(np.int16).tobytes() for block in subject.blocks(10)]

    def run() -> None:
        for block in blocks:
            frontend.process_samples(block)

    return run


def _kaldi(subject: Subject) -> Callable[[], object]:
    import kaldi_native_fbank as kaldi

    options, blocks = kaldi.FbankOptions(), [(block / 65536).tolist() for block in subject.blocks(10)]
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 64

    def run() -> None:
        fbank = kaldi.OnlineFbank(options)
        for block in blocks:
            fbank.accept_waveform(RATE, block)

    return run


def measure(subject: Subject) -> Table:
    seconds = cpu_seconds(
        {
            OURS: _ours(subject),
            "CMSIS-DSP f32: 64 bands, 30 cepstra": _cmsis(subject),
            "TFLM microfrontend: 40 bands": _microfrontend(subject),
            "kaldi-native-fbank: 64 bands": _kaldi(subject),
        }
    )
    calls = len(subject.blocks(10))
    rows = [[name, f"{each / calls * 1e6:.2f}", f"{each / seconds[OURS]:.2f}"] for name, each in seconds.items()]
    return [["", "µs a call", "times ours"], *rows]
