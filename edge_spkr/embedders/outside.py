"""Puts someone else's embedder behind the core's gates, and pins it to the store."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..audio.sources import Audio, load
from ..core.calibration_table import ADDING, read_table
from ..core.frontend import analyse, resample
from ..core.header import HOP, MOST_OUTSIDE_LENGTH, RATE
from ..core.model import Model
from ..errors import EdgeSpkrError, ModelError, UsageError
from ..store import embedder_files, models
from ..store.database import Store

# Stores recognise an embedder by its vector for this clip, so the clip must never change.
PROBE = Path(__file__).parents[1] / "data" / "probe.opus"
SAME_EMBEDDER_COSINE = 0.995
SHORTEST_SECONDS = 1.0
LEVEL = 0.05


class OutsideEmbedder:
    """`embed` takes float32 samples at 16 kHz and returns a vector. `pin` is what the store remembers of it."""

    def __init__(self, embed: Callable[[np.ndarray], Any], pin: dict[str, Any]) -> None:
        self.embed, self.pin = embed, pin
        self.length: int | None = None
        self._turn = threading.Lock()  # few embedders can be called from two threads at once

    def unit_vector(self, model: Model, audio: Audio) -> np.ndarray | None:
        """None if there is no speech. The embedder hears only the speech, at a steady level, for a second or more."""
        samples = resample(model, audio.samples, audio.sample_rate)
        is_speech = np.repeat(analyse(model, samples)["speech"], HOP)
        speech = samples[HOP:][: len(is_speech)][is_speech].astype(np.float64)
        if not len(speech):
            return None
        speech -= speech.mean()
        speech *= min(LEVEL / (speech.std() + 1e-9), 1 / (np.abs(speech).max() + 1e-9))
        speech = np.resize(speech, max(len(speech), int(SHORTEST_SECONDS * RATE)))
        try:
            with self._turn:
                return self._checked(np.asarray(self.embed(speech.astype(np.float32))))
        except EdgeSpkrError:
            raise
        except Exception as error:
            raise ModelError(f"the outside embedder failed: {type(error).__name__}: {error}") from error

    def _checked(self, vector: np.ndarray) -> np.ndarray:
        if vector.dtype.kind not in "fiu":
            raise ModelError(f"the outside embedder gave {vector.dtype} values, not numbers")
        if vector.ndim == 0 or vector.shape[-1] != vector.size or vector.size != (self.length or vector.size):
            raise ModelError(
                f"the outside embedder gave the shape {vector.shape}, not one vector of {self.length or 'some'} numbers"
            )
        if not 8 <= vector.size <= MOST_OUTSIDE_LENGTH:
            raise ModelError(
                f"the outside embedder gave {vector.size} numbers; the limits are 8 and {MOST_OUTSIDE_LENGTH}"
            )
        vector = vector.astype(np.float64).ravel()
        if not np.isfinite(vector).all() or not vector.any():
            raise ModelError("the outside embedder gave NaN, infinity or a zero vector")
        vector /= np.abs(vector).max()
        return vector / np.linalg.norm(vector)

    def vector(self, model: Model, audio: Audio) -> np.ndarray | None:
        """As the core takes it."""
        unit = self.unit_vector(model, audio)
        return None if unit is None else np.round(unit * 2**24).astype(np.int32)


def _open(given: Any, pinned: dict[str, Any] | None) -> OutsideEmbedder:
    if isinstance(given, OutsideEmbedder):
        return given
    if given is None and pinned and "path" not in pinned:
        raise UsageError("this store was made with a Python embedder; open it with Verifier(store, embedder=...)")
    if given is None or isinstance(given, str | os.PathLike):
        from .outside_files import locate, open_file

        return OutsideEmbedder(*open_file(Path((pinned or {})["path"]) if given is None else locate(given), pinned))
    embed = getattr(given, "embed", given)
    if not callable(embed):
        raise UsageError(
            "an embedder is a .tflite or .onnx file, a function of samples, or an object with an embed method"
        )
    return OutsideEmbedder(embed, {})


def _probe(embedder: OutsideEmbedder, model: Model) -> np.ndarray:
    probe = embedder.unit_vector(model, load(PROBE, model))
    assert probe is not None
    return probe


def embedder_of(model: Model, given: Any = None, store: Store | None = None) -> OutsideEmbedder:
    """The one that the model names. `given` is where it has moved to, or the Python object."""
    pinned = embedder_files.pin_of(model)
    if given is None and store and "path" in pinned:
        given = embedder_files.find(store, pinned)
    embedder = _open(given, pinned)
    if embedder.pin.get("sha256") != pinned.get("sha256"):
        raise ModelError("this is not the embedder that the store was made with: its hash differs")
    embedder.length = int.from_bytes(model.sections["OUTS"][:4], "little")
    if "probe" in pinned and _probe(embedder, model) @ pinned["probe"] < SAME_EMBEDDER_COSINE:
        if "path" in pinned:
            raise ModelError(
                "the embedder's file is the same, but it gives other vectors than when the store was made; go back to "
                "the earlier version of the library that runs it, or make a new store"
            )
        raise ModelError("this is not the embedder that the store was made with: it gives other vectors")
    if store and "path" in pinned and model.identity in models.identities(store):
        with suppress(OSError):  # a store on a read-only disk goes on with the original
            embedder_files.keep(store, model, Path(embedder.pin["path"]))
    return embedder


def attach(model: Model, given: Any) -> tuple[Model, OutsideEmbedder]:
    """The model comes back naming the embedder. Its own thresholds are set aside, for `calibrate` to build on."""
    embedder, table = _open(given, None), read_table(model)
    probe = _probe(embedder, model)
    embedder.length, own = len(probe), table.tobytes()
    table["rules"]["matchers"][:, :ADDING] = table["rules"]["rarest_one_in"][:, :ADDING] = 0
    description = json.dumps(embedder.pin | {"probe": probe.round(5).tolist()}).encode()
    sections = {
        "OUTS": len(probe).to_bytes(4, "little") + description,
        "calb": table.tobytes(),
        "cal0": own,
        "ocoh": None,
    }
    return model.with_sections(sections), embedder
