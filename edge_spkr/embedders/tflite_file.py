"""An outside embedder as a TFLite file, with a small settings file beside it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from ..core.frontend import analyse
from ..core.model import Model
from ..core.samples import to_array
from ..errors import ModelError, require_within
from .fbank import Embed, Window, fbank


@dataclass(frozen=True)
class TfliteSettings:
    """In MODEL.toml, beside MODEL.tflite. docs/embedders.md describes the keys."""

    input: Literal["samples", "fbank", "edge-spkr"]
    output: int = 0
    scale: float = 1.0
    bands: int = 80
    window: Window = "povey"
    subtract_mean: bool = True
    padding: int = 0
    band_mean: bool = False

    def __post_init__(self) -> None:
        require_within("bands", self.bands, 8, 128)
        require_within("padding", self.padding, 0, 1000)
        require_within("scale", self.scale, 1e-6, 2**31)


def _features(settings: TfliteSettings) -> Embed:
    if settings.input == "samples":
        return lambda samples: samples * settings.scale
    if settings.input == "edge-spkr":
        frontend = Model.load().with_sections({} if settings.band_mean else {"MEAN": None})
        return lambda samples: analyse(frontend, to_array(samples))["network_input"]
    return fbank(settings.bands, settings.window, settings.scale, settings.subtract_mean, "tflite")


def open_tflite(path: Path, content: bytes, settings: TfliteSettings) -> Embed:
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
