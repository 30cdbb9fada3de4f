"""The phone app's WebAssembly on Node, whose engine is Chrome's, against the native core on the same attempt."""

from __future__ import annotations

import json
import shutil
import subprocess

from edge_spkr.attempt import Attempt, Scoring
from edge_spkr.core.attempt import Claim
from edge_spkr.core.model import Model, Profile, kernel_sets

from ..frontend.tables import RATE
from ..phone import compile_core
from .timing import SECONDS, Subject, Table, cpu_seconds, streamed

# It prints the best of its attempts' CPU times, in seconds.
_SCRIPT = """
const read = (name) => require("fs").readFileSync(name), speech = read("speech"), BLOCK = 320;
const core = new WebAssembly.Instance(new WebAssembly.Module(read("core.wasm"))).exports;
const put = (bytes, address) => new Uint8Array(core.memory.buffer).set(bytes, address);
const check = (status) => { if (status) throw new Error(`status ${status}`); };
for (const kind of ["model", "profile"]) {
    const bytes = read(kind);
    put(bytes, core[`${kind}_buffer`](bytes.length));
    check(core[`open_${kind}`](bytes.length));
}
let best = Infinity;
for (let round = 0; round < process.argv[1]; round++) {
    const started = process.cpuUsage();
    check(core.begin_visit() || core.begin_attempt(16000));
    for (let at = 0; at < speech.length; at += 4 * BLOCK) {
        put(speech.subarray(at, at + 4 * BLOCK), core.sample_buffer(BLOCK));
        core.push_attempt(BLOCK);
    }
    check(core.finish_attempt(0));
    const used = process.cpuUsage(started);
    best = Math.min(best, used.user + used.system);
}
console.log(best / 1e6);
"""


def measure(subject: Subject) -> Table:
    if not all(map(shutil.which, ("node", "clang", "wasm-ld"))):
        return [["This needs Node, clang and lld."]]
    folder, profile, seconds = subject.verifier.store.folder, subject.verifier.profile("owner").data, {}
    for name, content in {"model": subject.model.data, "profile": profile, "speech": subject.samples.tobytes()}.items():
        (folder / name).write_bytes(content)
    for name, simd, rounds in (("WebAssembly with SIMD", True, 40), ("WebAssembly without", False, 4)):
        (folder / "core.wasm").write_bytes(compile_core(simd))
        seconds[name] = json.loads(subprocess.check_output(["node", "-e", _SCRIPT, str(rounds)], cwd=folder))
    model, blocks = Model(subject.model.data), subject.blocks(20)
    scoring, claims = Scoring(model), [Claim(Profile(model, profile, "owner"))]
    for kernels in kernel_sets()[:-1] or kernel_sets():
        model.use_kernels(kernels)
        seconds |= cpu_seconds({f"Native, {kernels}": lambda: streamed(Attempt(scoring, claims, RATE), blocks)})
    return [
        ["", "CPU ms a second of audio"],
        *([name, f"{each / SECONDS * 1000:.3g}"] for name, each in seconds.items()),
    ]
