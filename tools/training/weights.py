"""A network's float weights in a file. A training checkpoint is one, with more in it."""

from __future__ import annotations

import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch

from edge_spkr.errors import UsageError

from .network import SHAPES, Embedder


def read_weights(path: Path) -> dict[str, Any]:
    """Its `shape` is a key of SHAPES, its `state` is an Objective's, and `steps` is how long it has trained."""
    try:
        saved = torch.load(path, "cpu", weights_only=True) if zipfile.is_zipfile(path) else None
    except (pickle.UnpicklingError, RuntimeError):
        saved = None
    if not isinstance(saved, dict) or not {"shape", "state", "steps"} <= saved.keys():
        raise UsageError(f"{path} holds no float weights: give recipe/weights/large.pt, or a run's --checkpoint")
    return saved


def load_embedder(path: Path) -> Embedder:
    saved = read_weights(path)
    embedder = Embedder(SHAPES[saved["shape"]])
    embedder.load_state_dict({name: saved["state"][f"embedder.{name}"] for name in embedder.state_dict()})
    return embedder.eval()
