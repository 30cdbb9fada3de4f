"""A private PulseAudio server whose null sink is the default microphone, reached through real PortAudio."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from support.needs import need_program
from support.speech import RATE, hiss, write_wav


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)
    return found


class SoundServer:
    def __init__(self, monkeypatch):
        need_program("pulseaudio", "paplay", "pactl")
        self.folder = Path(tempfile.mkdtemp())  # a socket's path must be short
        (self.folder / "alsa.conf").write_text("pcm.default { type pulse device mic.monitor }\n")
        monkeypatch.setenv("PULSE_SERVER", f"unix:{self.folder}/socket")
        monkeypatch.setenv("ALSA_CONFIG_PATH", f"{self.folder}/alsa.conf")
        monkeypatch.setenv("PULSE_COOKIE", f"{self.folder}/cookie")
        self._players = []
        self.start()

    def start(self, room_noise=True):
        modules = [
            f"module-native-protocol-unix socket={self.folder}/socket auth-anonymous=1",
            f"module-null-sink sink_name=mic rate={RATE} channels=1 format=s16le norewinds=1",
            "module-remap-source master=mic.monitor source_name=heard",  # Chromium does not list monitors
        ]
        options = ["-n", "--daemonize=no", "--use-pid-file=no", "--exit-idle-time=-1", "--disable-shm=yes"]
        private = dict.fromkeys(["HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"], str(self.folder))
        private |= {f"DBUS_{bus}_BUS_ADDRESS": f"unix:path={self.folder}/none" for bus in ("SESSION", "SYSTEM")}
        self.process = subprocess.Popen(
            ["pulseaudio", *options, "--realtime=no", "--high-priority=no", *(f"--load={each}" for each in modules)],
            env=os.environ | private,
            stderr=subprocess.DEVNULL,
        )
        wait_until(lambda: subprocess.run(["pactl", "info"], capture_output=True).returncode == 0)
        if room_noise:
            self.play(hiss(120, 2e-4))

    def play(self, samples, after=0.0):
        """Returns at once, with the player."""
        file = write_wav(self.folder / f"{len(self._players)}.wav", np.pad(samples, (round(after * RATE), 0)))
        command = ["paplay", "--latency-msec=100", "--device=mic", file]
        self._players.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        return self._players[-1]

    def streams(self):
        return len(subprocess.check_output(["pactl", "list", "short", "sink-inputs"]).splitlines())

    def stop(self):
        for process in (*self._players, self.process):
            process.kill()
            process.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)
