"""The float network on the core's frames, pooled as the core pools them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from .batches import pooled_frames
from .network import OUTPUT_STRIDE, Embedder, Outputs


@torch.no_grad()
def embed(embedder: Embedder, takes: Sequence[np.ndarray]) -> np.ndarray:
    """One embedding of all these takes, each of which is what `analyse` returns."""
    outputs = [embedder.frames(torch.from_numpy(frames["network_input"].copy())[None]) for frames in takes]
    last = torch.cat([each.layers[-1] for each in outputs], 1)
    attention = torch.cat([each.attention for each in outputs], 1)
    mask = torch.from_numpy(np.concatenate([pooled_frames(frames)[::OUTPUT_STRIDE] for frames in takes]))
    return embedder.pool(Outputs([last], last, last, attention), mask[None]).embedding[0].numpy()
