"""Writes the phone app: the static files in app/, the core as WebAssembly, and a model."""

from __future__ import annotations

import base64
import hashlib
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import edge_spkr
from edge_spkr import wording
from edge_spkr.core.header import (
    ANSWER_SECONDS,
    HIGHEST_RATE,
    LOWEST_RATE,
    MODES,
    PROMPT_DIGITS,
    REASONS,
    VERDICTS,
    VISIT_TRIES,
)
from edge_spkr.core.model import Model
from edge_spkr.core.shipped import calibrations
from edge_spkr.errors import UsageError
from edge_spkr.store.roster import NOTES

APP = Path(__file__).parent / "app"
SHARED = [Path(edge_spkr.__file__).parent / "access/admin/static" / name for name in ("base.css", "screen.js")]
_MARKER = "core-simd.wasm"


def core_sources() -> Path:
    """Inside the installed package, or beside it in a checkout."""
    installed = Path(__file__).parent.parent / "firmware_ref"
    return installed if installed.is_dir() else Path(__file__).parents[2] / "firmware_ref"


def compile_core(simd: bool) -> bytes:
    if not (shutil.which("clang") and shutil.which("wasm-ld")):
        raise UsageError("building the phone app needs clang and lld: sudo apt install clang lld")
    root = core_sources()
    sources = [*sorted(root.glob("src/*/*.c")), *sorted(root.glob("kernels/*.c")), root / "ports/wasm/bridge.c"]
    flags = ["--target=wasm32", "-ffreestanding", "-nostdlib", "-mbulk-memory"]
    flags += ["-O2", "-msimd128"] if simd else ["-Os"]  # every phone stores both, and few run the second
    flags += ["-Wl,--no-entry,--strip-all,--stack-first", f"-I{root}/include", f"-I{root}/ports/wasm/include"]
    with tempfile.TemporaryDirectory() as folder:
        built = subprocess.run(["clang", *flags, *sources, "-o", f"{folder}/core.wasm"], capture_output=True, text=True)
        if built.returncode:
            raise UsageError(f"clang could not build the core:\n{built.stderr}")
        return Path(folder, "core.wasm").read_bytes()


def _amendments(model: Model) -> dict[str, bytes]:
    """For phones that keep a voice with another released network, by its identity."""
    return {identity: each.as_amendment() for identity, each in calibrations().items() if identity != model.identity}


def _settings(model: Model) -> bytes:
    """The runtime's own wording and timings, so that the two cannot drift apart."""
    settings = {
        "modes": MODES,
        "verdicts": VERDICTS,
        "reasons": REASONS,
        "advice": wording.ADVICE,
        "steps": ("refuse", "ask", "open"),
        "promptDigits": PROMPT_DIGITS,
        "onceMore": wording.ONCE_MORE,
        "shortPhrase": wording.SHORT_PHRASE,
        "droppedTake": wording.DROPPED_TAKE,
        "takeRequests": wording.TAKE_REQUESTS,
        "notes": NOTES,
        "modelIdentity": model.identity,
        "amended": list(_amendments(model)),
        "visitTries": VISIT_TRIES,
        "lowestRate": LOWEST_RATE,
        "highestRate": HIGHEST_RATE,
        "answerSeconds": ANSWER_SECONDS,
    }
    return f"export default {json.dumps(settings, indent=1)};\n".encode()


def _service_worker(files: dict[str, bytes]) -> bytes:
    version = hashlib.sha256(b"".join(files.values())).hexdigest()[:16]
    digests = {
        name: "sha256-" + base64.b64encode(hashlib.sha256(content).digest()).decode()
        for name, content in {"./": files["index.html"], **files}.items()
        if name != "offline.js"
    }
    return f'const VERSION = "{version}";\nconst FILES = {json.dumps(digests)};\n'.encode() + files["offline.js"]


def build_app(out: Path, model: Model) -> int:
    """Returns the app's size in bytes."""
    if out.exists() and (not out.is_dir() or (any(out.iterdir()) and not (out / _MARKER).exists())):
        raise UsageError(f"{out} already holds something else; choose a new or empty folder")
    if "OUTS" in model.sections or "calb" not in model.sections:
        raise UsageError("the phone app needs a calibrated model with no outside embedder")
    files = {path.name: path.read_bytes() for path in (*sorted(APP.iterdir()), *SHARED)}
    files |= {
        "core.wasm": compile_core(False),
        _MARKER: compile_core(True),
        "model.spkr": model.data,
        "settings.js": _settings(model),
        **{f"{identity}.amendment": content for identity, content in _amendments(model).items()},
    }
    files["offline.js"] = _service_worker(files)
    out.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (out / name).write_bytes(content)
    return sum(map(len, files.values()))
