"""The lock's endurance and timing. Usage: soak_lock.py [day] [kills] [idle] [relay]; the last two need PulseAudio."""

from __future__ import annotations

import logging
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from edge_spkr import MicrophoneError, Verifier
from edge_spkr.lock.config import LockConfig
from edge_spkr.store.lockout import Lockout
from edge_spkr_tools.bench.doorway import Doorway

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from test_decisions import NOT_SPEECH

from support import speech
from support.running import Running
from support.sound_server import SoundServer

# Counts one failure after another, each under a key of its own, and prints its number once it is saved.
GUESSER = """
import sys
from edge_spkr.core.model import Profile
from edge_spkr.store import audit, profiles
from edge_spkr import Verifier
from edge_spkr.store.lockout import Lockout
store, owner = Verifier(sys.argv[1]).store, Verifier(sys.argv[1]).profile("owner")
for number in range(10**6):
    Lockout(store, f"{sys.argv[2]} {number}").count()
    print(number, flush=True)
    audit.append(store, audit.Entry.note("lock", "reject", "other_voice"))
    profiles.save(store, Profile(owner.model, owner.data, "copy"), overwrite=True)
"""


def peak_mb() -> float:
    """The peak, since this script's own buffers of sound come and go."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def day(verifier: Verifier) -> None:
    logging.disable(logging.WARNING)
    doorway, rng, faults = Doorway(verifier, LockConfig()), np.random.default_rng(0), 0
    memory: list[float] = []
    sounds = [*NOT_SPEECH.values(), speech.synthetic("stranger-attempt"), speech.synthetic("visitor-take")]
    while doorway.now < 24 * 3600:
        for _ in range(3):
            doorway.play(sounds[rng.integers(len(sounds))] * rng.uniform(0.02, 1))
        if rng.random() < 0.1:
            doorway.play(MicrophoneError("the microphone went away"))
            faults += 1
        doorway.run()
        if doorway.now > 3600 * (len(memory) + 1):
            memory.append(peak_mb())
    print(f"24 h of noise, silence and passing speech, {faults} device faults: {len(doorway.unlocked)} unlocks")
    print(f"peak memory {memory[0]:.1f} MB after the first hour, and {np.ptp(memory):.2f} MB more after the last")
    assert not doorway.unlocked and np.ptp(memory) < 1


def kills(verifier: Verifier) -> None:
    for run, delay in enumerate(np.random.default_rng(0).uniform(0, 0.03, 200)):
        with subprocess.Popen(
            [sys.executable, "-c", GUESSER, verifier.store.folder, str(run)], stdout=subprocess.PIPE
        ) as guesser:
            assert guesser.stdout
            first = guesser.stdout.readline()
            time.sleep(delay)
            guesser.kill()
            reported = int((first + guesser.stdout.read()).split()[-1])
        with Verifier(verifier.store.folder) as again:
            assert again.store.query("PRAGMA integrity_check") == [("ok",)] and again.profiles()
            assert Lockout(again.store, f"{run} {reported}").failures == 1
    print("200 kills while writing: the store opened whole, and no counted failure was lost")


def dry_run(verifier: Verifier, settings: str) -> Running:
    config = verifier.store.folder / "lock.toml"
    config.write_text(f'store = "."\nopen_seconds = 0.1\nprompt.speak = false\n{settings}\n')
    return Running("lock", config, "--dry-run")


def cpu_seconds(pid: int) -> float:
    """With its children."""
    tasks = list(Path(f"/proc/{pid}/task").iterdir())
    own = sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9
    return own + sum(cpu_seconds(int(child)) for task in tasks for child in (task / "children").read_text().split())


def idle(verifier: Verifier) -> None:
    with pytest.MonkeyPatch.context() as patch, closing(SoundServer(patch)), dry_run(verifier, "") as lock:
        lock.expect("waiting for speech")
        time.sleep(3)
        before = cpu_seconds(lock.process.pid)
        time.sleep(30)
        share = (cpu_seconds(lock.process.pid) - before) / 30
        print(f"idle listening, with the capture process: {share:.2%} of a core")


def watch_for_last_sound(level: float) -> Callable[[], float]:
    """Listens to the virtual microphone. The result stops that, and gives the time when it last passed the level."""
    command = [
        "parec",
        "--device=mic.monitor",
        "--latency-msec=5",
        "--format=float32le",
        "--rate=16000",
        "--channels=1",
    ]
    recorder, times = subprocess.Popen(command, stdout=subprocess.PIPE), []

    def listen() -> None:
        while recorder.stdout and (data := recorder.stdout.read(320)):
            if np.abs(np.frombuffer(data, np.float32)).max() > level:
                times.append(time.monotonic())

    def stop() -> float:
        recorder.kill()
        recorder.wait()
        return times[-1]

    threading.Thread(target=listen, daemon=True).start()
    return stop


def relay(verifier: Verifier) -> None:
    """From the last sound within 30 dB of the peak entering the virtual microphone, to the unlock."""
    speech.enrol_synthetic(verifier, "by phrase", "phrase")
    with pytest.MonkeyPatch.context() as patch, closing(SoundServer(patch)) as room:
        for mode in ("phrase", "challenge"):
            with dry_run(verifier, f'mode = "{mode}"\nbutton.pin = 27') as lock:
                lock.expect("waiting for the button")
                waits = []
                for _ in range(10):
                    time.sleep(1.5)
                    print(file=lock.process.stdin, flush=True)
                    digits = [*filter(str.isdigit, lock.expect("Say " if mode == "challenge" else "Speak now"))]
                    said = speech.synthetic_digits(digits) if digits else speech.synthetic("owner-phrase-4")
                    last_sound = watch_for_last_sound(np.abs(said).max() / 30)
                    room.play(said)
                    lock.expect("unlocked")
                    waits.append(1000 * (time.monotonic() - last_sound()))
                lock.lines.clear()
            print(f"{mode} mode, last word to relay: median {np.median(waits):.0f} ms, longest {max(waits):.0f} ms")


PARTS: list[Callable[[Verifier], None]] = [day, kills, idle, relay]

if __name__ == "__main__":
    for part in PARTS:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with tempfile.TemporaryDirectory() as store, Verifier(store) as opened:
                speech.enrol_synthetic(opened, "owner", "challenge")
                part(opened)
