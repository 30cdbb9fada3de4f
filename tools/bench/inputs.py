"""The cost of audio as microphones and files really give it."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable

import numpy as np
import soundfile

from edge_spkr.attempt import Attempt, Scoring
from edge_spkr.core.attempt import Claim
from edge_spkr.core.model import Model, Profile, kernel_sets

from ..frontend.tables import RATE
from .timing import ONE_THREAD, SECONDS, Subject, Table, cpu_seconds, streamed

RATES = (RATE, 44100, 48000)
FILES = {
    "3 s": (1, "wav"),
    "3 s, as MP3": (1, "mp3"),
    "Five minutes": (99, "wav"),
    "Five minutes, as FLAC": (99, "flac"),
}
_COMMAND = """
import sys, time
from edge_spkr.cli import main
main(sys.argv[1:])
print(time.process_time(), next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
"""


def at_rate(subject: Subject, rate: int) -> np.ndarray:
    spectrum = np.fft.rfft(subject.samples / 2**31)
    return (np.fft.irfft(spectrum, SECONDS * rate) * rate / RATE).astype(np.float32)


def measure_rates(subject: Subject) -> Table:
    def verifying(kernels: str, rate: int) -> Callable[[], object]:
        model, blocks = Model(subject.model.data), np.split(at_rate(subject, rate), SECONDS * 50)
        model.use_kernels(kernels)
        claims = [Claim(Profile(model, subject.verifier.profile("owner").data, "owner"))]
        return lambda: streamed(Attempt(Scoring(model), claims, rate), blocks)

    table = [
        ["Kernels", "CPU ms a second of audio at 16 kHz", *(f"Extra at {rate / 1000:g} kHz" for rate in RATES[1:])]
    ]
    for kernels in kernel_sets()[:-1] or kernel_sets():
        plain, *others = cpu_seconds({str(rate): verifying(kernels, rate) for rate in RATES}, 101).values()
        table.append([kernels, f"{plain / SECONDS * 1000:.3f}", *(f"{each / plain - 1:.0%}" for each in others)])
    return table


def measure_files(subject: Subject) -> Table:
    folder, speech = subject.verifier.store.folder, at_rate(subject, 48000)
    stereo, table = (
        np.column_stack([speech / 2, speech[::-1] / 50]),
        [["48 kHz stereo", "CPU seconds", "Peak memory, MiB"]],
    )
    for title, (repeats, kind) in FILES.items():
        with soundfile.SoundFile(path := folder / f"speech.{kind}", "w", 48000, 2) as file:
            for _ in range(repeats):
                file.write(stereo)
        command = list(map(str, [sys.executable, "-c", _COMMAND, "verify", "owner", path, "--store", folder]))
        runs = [[*map(float, subprocess.check_output(command, env=ONE_THREAD).split()[-2:])] for _ in range(3)]
        table.append([title, *(f"{each:.3g}" for each in np.min(runs, axis=0) / [1, 1024])])
    return table
