"""Outside embedders that come as files: TFLite with a small settings file, and ONNX through sherpa-onnx."""

from __future__ import annotations

import hashlib
import subprocess
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..core.frontend import analyse
from ..core.header import RATE
from ..core.model import Model
from ..core.samples import to_array
from ..errors import ModelError, UsageError, missing_extra
from ..settings import read_settings, require_within

Embed = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class TfliteSettings:
    """In MODEL.toml, beside MODEL.tflite. docs/embedders.md describes the keys."""

    input: Literal["samples", "fbank", "edge-spkr"]
    output: int = 0
    scale: float = 1.0
    bands: int = 80
    window: Literal["povey", "hamming", "hanning"] = "povey"
    subtract_mean: bool = True
    padding: int = 0
    band_mean: bool = False

    def __post_init__(self) -> None:
        require_within("bands", self.bands, 8, 128)
        require_within("padding", self.padding, 0, 1000)
        require_within("scale", self.scale, 1e-6, 2**31)


def open_file(path: Path, pinned: dict[str, Any] | None) -> tuple[Embed, dict[str, Any]]:
    if path.suffix.lower() not in (".tflite", ".onnx"):
        raise UsageError(f"{path}: an outside embedder must be a .tflite or .onnx file")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(
            f"cannot read the embedder {path}: {error.strerror}; if it has moved, name it with --embedder"
        ) from None
    pin: dict[str, Any] = {"path": str(path.resolve()), "sha256": hashlib.sha256(content).hexdigest()}
    if pinned and pinned.get("sha256") != pin["sha256"]:
        raise ModelError(f"{path} is not the embedder that the store was made with: its hash differs")
    if path.suffix.lower() == ".onnx":
        return _sherpa(path, is_known=bool(pinned)), pin
    settings = (
        TfliteSettings(**pinned["settings"]) if pinned else read_settings(path.with_suffix(".toml"), TfliteSettings)
    )
    return _tflite(path, content, settings), {**pin, "settings": asdict(settings)}


def _features(settings: TfliteSettings) -> Embed:
    if settings.input == "samples":
        return lambda samples: samples * settings.scale
    if settings.input == "edge-spkr":
        frontend = Model.load().with_sections({} if settings.band_mean else {"MEAN": None})
        return lambda samples: analyse(frontend, to_array(samples))["network_input"]
    try:
        import kaldi_native_fbank as kaldi
    except ImportError:
        raise missing_extra('input = "fbank"', "tflite") from None
    options = kaldi.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type, options.mel_opts.num_bins = (
        0,
        settings.window,
        settings.bands,
    )

    def fbank(samples: np.ndarray) -> np.ndarray:
        online = kaldi.OnlineFbank(options)
        online.accept_waveform(RATE, samples * settings.scale)
        frames = np.array([online.get_frame(index) for index in range(online.num_frames_ready)])
        return frames - frames.mean(0) * settings.subtract_mean

    return fbank


def _tflite(path: Path, content: bytes, settings: TfliteSettings) -> Embed:
    from .tflite_engine import Interpreter

    try:
        graph = Interpreter(content)
    except (ValueError, RuntimeError) as error:
        raise ModelError(f"{path} is not a TFLite model that can be run here: {error}") from None
    require_within("output", settings.output, 0, len(graph.outputs) - 1)
    features, shape = _features(settings), graph.input["shape_signature"].tolist()
    shape[0] = 1 if len(shape) > (1 if settings.input == "samples" else 2) else shape[0]
    time_axis = shape.index(-1) if -1 in shape else next(axis for axis, size in enumerate(shape) if size > 1)

    def run(window: np.ndarray) -> np.ndarray:
        if step := graph.input["quantization"][0]:
            limits = np.iinfo(graph.input["dtype"])
            window = np.clip(np.round(window / step) + graph.input["quantization"][1], limits.min, limits.max)
        found = graph.run(window.astype(graph.input["dtype"]).reshape(shape))[settings.output].astype(np.float64)
        step, zero = graph.outputs[settings.output]["quantization"]
        return (found - zero) * (step or 1)

    def embed(samples: np.ndarray) -> np.ndarray:
        rows = features(samples)
        rows = np.pad(rows, [(settings.padding, settings.padding)] + [(0, 0)] * (rows.ndim - 1))
        length = shape[time_axis]
        if length < 0:
            return run(rows)
        # A model of fixed length hears the speech in windows, repeated to fill the last.
        return np.mean(
            [run(window) for window in np.resize(rows, (-(-len(rows) // length), length, *rows.shape[1:]))], axis=0
        )

    return embed


def _sherpa(path: Path, is_known: bool) -> Embed:
    try:
        import sherpa_onnx
    except ImportError:
        raise missing_extra("An .onnx embedder", "onnx") from None
    if not is_known:  # sherpa-onnx ends the whole process when it does not know a model
        script = (
            "import sys, sherpa_onnx as s; s.SpeakerEmbeddingExtractor(s.SpeakerEmbeddingExtractorConfig(sys.argv[1]))"
        )
        trial = subprocess.run(
            [sys.executable, "-P", "-c", script, str(path)], capture_output=True, text=True, errors="replace"
        )
        if trial.returncode:
            cause = (trial.stderr.strip().splitlines() or ["it crashed"])[-1]
            raise ModelError(
                f"{path} is not a WeSpeaker, 3D-Speaker or NeMo model with sherpa-onnx's metadata: {cause}"
            )
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(
        sherpa_onnx.SpeakerEmbeddingExtractorConfig(str(path), num_threads=1)
    )

    def embed(samples: np.ndarray) -> np.ndarray:
        stream = extractor.create_stream()
        stream.accept_waveform(RATE, samples)
        stream.input_finished()
        return np.array(extractor.compute(stream))

    return embed
