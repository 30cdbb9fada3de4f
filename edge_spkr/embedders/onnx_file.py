"""An outside embedder as an ONNX file, with the front end that its maker trained it on."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from ..core.header import RATE
from ..errors import ModelError, missing_extra
from .fbank import Embed, Window, fbank

# The window, and what multiplies the samples. Both take off each band's mean.
FRONT_ENDS: dict[str, tuple[Window, float]] = {"wespeaker": ("hamming", 32768), "3d-speaker": ("povey", 1)}
# The makers' own exports have no metadata, but each names its input in its own way.
_MAKER_OF_INPUT = {"feats": "wespeaker", "feature": "3d-speaker"}
_USUAL_BANDS = 80
_OLDEST_RUNTIME = (1, 29)  # earlier ones give CAM++ wrong vectors, at some lengths of speech only


def _session(path: Path, content: bytes) -> Any:
    try:
        import onnxruntime
    except ImportError:
        raise missing_extra("An .onnx embedder", "onnx") from None
    if tuple(map(int, onnxruntime.__version__.split(".")[:2])) < _OLDEST_RUNTIME:
        raise ModelError(
            f"onnxruntime {onnxruntime.__version__} runs some speaker models wrongly: pip install --upgrade onnxruntime"
        )
    onnxruntime.disable_telemetry_events()  # in case the caller imported it before our switch was set
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except Exception as error:  # its errors have no common base
        raise ModelError(f"{path} is not an ONNX model that can be run here: {error}") from None


def open_onnx(path: Path, content: bytes, pinned: dict[str, Any] | None) -> tuple[Embed, dict[str, Any]]:
    """And what the store must remember. With no maker in that, its profiles were made through sherpa-onnx."""
    if pinned and "maker" not in pinned:
        return _sherpa(path, is_known=True), {}
    session = _session(path, content)
    metadata, (features, *others) = session.get_modelmeta().custom_metadata_map, session.get_inputs()
    maker = metadata.get("framework", "").lower() or _MAKER_OF_INPUT.get(features.name)
    if maker == "nemo":
        return _sherpa(path, is_known=False), {}
    if (
        maker not in FRONT_ENDS
        or others
        or len(features.shape) != 3
        or metadata.get("sample_rate", str(RATE)) != str(RATE)
    ):
        raise ModelError(
            f"{path} is not a 16 kHz speaker model as WeSpeaker, 3D-Speaker or sherpa-onnx export them: it has no "
            f"metadata that says so, and its input is {features.name} {features.shape}"
        )
    bands = fbank(
        features.shape[2] if isinstance(features.shape[2], int) else _USUAL_BANDS, *FRONT_ENDS[maker], True, "onnx"
    )
    output = session.get_outputs()[-1].name
    return lambda samples: session.run([output], {features.name: bands(samples)[None]})[0], {"maker": maker}


def _sherpa(path: Path, is_known: bool) -> Embed:
    try:
        import sherpa_onnx
    except ImportError:
        raise missing_extra("A NeMo model, or a store that 0.1.0 made with an .onnx embedder,", "sherpa") from None
    if not is_known:  # sherpa-onnx ends the whole process when it does not know a model
        script = (
            "import sys, sherpa_onnx as s; s.SpeakerEmbeddingExtractor(s.SpeakerEmbeddingExtractorConfig(sys.argv[1]))"
        )
        trial = subprocess.run(
            [sys.executable, "-P", "-c", script, str(path)], capture_output=True, text=True, errors="replace"
        )
        if trial.returncode:
            cause = (trial.stderr.strip().splitlines() or ["it crashed"])[-1]
            raise ModelError(f"{path} is not a NeMo model as sherpa-onnx publishes them: {cause}")
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(
        sherpa_onnx.SpeakerEmbeddingExtractorConfig(str(path), num_threads=1)
    )

    def embed(samples: np.ndarray) -> np.ndarray:
        stream = extractor.create_stream()
        stream.accept_waveform(RATE, samples)
        stream.input_finished()
        return np.array(extractor.compute(stream))

    return embed
