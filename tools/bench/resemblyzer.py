"""Resemblyzer, as a peer in benchmarks and as an outside embedder."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from edge_spkr.errors import UsageError


def import_resemblyzer() -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            import resemblyzer
    except ImportError:
        # Its own list of dependencies names a webrtcvad that no longer installs.
        raise UsageError(
            "this needs Resemblyzer: pip install librosa webrtcvad-wheels && pip install --no-deps resemblyzer"
        ) from None
    return resemblyzer


def resemblyzer_embedder() -> Callable[[np.ndarray], np.ndarray]:
    return import_resemblyzer().VoiceEncoder("cpu", verbose=False).embed_utterance
