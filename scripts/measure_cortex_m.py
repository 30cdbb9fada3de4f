"""What each real digit speaker's challenge costs on the Cortex-M4. Run `make -C firmware_ref check-cortex-m` first."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))

from edge_spkr import Verifier  # noqa: E402
from support.speech import RATE, as_pcm, enrol_real_digits  # noqa: E402
from support.visitors import digit_speakers, say  # noqa: E402

PROMPT = "40917"
QEMU = "qemu-system-arm -M mps2-an386 -display none -serial none -monitor none -icount shift=0 -semihosting-config"

with tempfile.TemporaryDirectory() as folder, Verifier(folder, model="small") as verifier:
    for number, speaker in enumerate(digit_speakers()):
        enrol_real_digits(verifier, speaker, number - 2)
        Path(folder, "profile").write_bytes(verifier.profile(speaker).data)
        as_pcm(say(speaker, PROMPT, 5)).tofile(Path(folder, "answer"))
        Path(folder, "script.txt").write_text("load 2 profile -\nvisit 0 - -\n" + f"try 0 answer {PROMPT}\n" * 3)
        image = ROOT / "firmware_ref/build/cortex-m/verify.elf"
        shown = subprocess.check_output(
            [*QEMU.split(), "enable=on,target=native", "-kernel", image], cwd=folder, text=True
        )
        fields = next(line for line in shown.splitlines() if line.startswith("# verify")).split()
        print(f"{speaker}: work area {fields[2]}, {int(fields[6]) / int(fields[8]) * RATE / 1e6:.1f} million a second")
