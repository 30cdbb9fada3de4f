"""Fits the word head after the layers: the directions that tell sounds apart, whatever the room or the take."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

import numpy as np
import torch
from scipy import linalg

from edge_spkr.core.frontend import analyse
from edge_spkr.core.header import HOP
from edge_spkr.core.model import Model

from ..calibration.backgrounds import Recordings
from ..calibration.places import Place, random_traits
from ..corpus.voices import Voice, to_pcm
from ..frontend.tables import RATE
from .network import OUTPUT_STRIDE, WORD_FEATURES, Embedder

SAMPLES, LEAD = 2 * RATE, RATE // 4
RECORDINGS, PLACES = 1200, 200
OTHER_TAKE_WEIGHT = 1.5
_HARD_TRAITS: list[set[str]] = [set(), {"room", "noise"}, {"talker"}]
_LOUD_RANGE_Q9 = 28 * 170


class _Views:
    """The word layer's outputs for the loud frames of a recording: as it is, and in some place after other words."""

    def __init__(self, embedder: Embedder, frontend: Model, recordings: Recordings, rng: np.random.Generator) -> None:
        self._embedder, self._frontend, self._rng = embedder, frontend, rng
        self._places = [
            Place(random_traits(rng) | _HARD_TRAITS[n % len(_HARD_TRAITS)], recordings, rng) for n in range(PLACES)
        ]

    def _hidden(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        frames = analyse(self._frontend, to_pcm(samples))
        outputs = self._embedder.frames(torch.from_numpy(frames["network_input"].copy())[None])
        return outputs.word_layer[0].numpy(), frames[::OUTPUT_STRIDE]

    def __call__(self, voice: Voice, speech: np.ndarray) -> np.ndarray:
        samples, rng = np.pad(speech.astype(np.float32), (LEAD, SAMPLES))[:SAMPLES], self._rng
        before = np.resize(voice.clips[rng.integers(len(voice.clips))], rng.choice([0, RATE])).astype(np.float32)
        before *= speech.astype(np.float32).std() / (before.std() + 1e-9) if len(before) else 1
        clean, frames = self._hidden(samples + 1e-4 * rng.standard_normal(SAMPLES))
        said = np.append(before, samples)
        placed, heard = self._hidden(np.resize(self._places[rng.integers(PLACES)].record(said, rng), len(said)))
        start = len(before) // HOP // OUTPUT_STRIDE
        is_loud = (frames["signal_q9"] > frames["signal_q9"].max() - _LOUD_RANGE_Q9) & frames["speech"]
        return np.stack([clean, placed[start:]])[:, is_loud & heard["speech"][start:]]


def _discriminants(frames: np.ndarray, differences: list[tuple[np.ndarray, float]]) -> np.ndarray:
    within = sum(weight * rows.T @ rows / len(rows) for rows, weight in differences if len(rows))
    within = within + (1e-3 * np.trace(within) / frames.shape[1] + 1e-9) * np.eye(frames.shape[1])
    return linalg.eigh(np.cov(frames.T), within)[1][:, : -WORD_FEATURES - 1 : -1]


def _aligned(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each frame of the first, the frame of the second that dynamic time warping pairs it with."""
    unit = [rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (first, second)]
    costs, totals = 1 - unit[0] @ unit[1].T, np.full((len(first), len(second) + 2), np.inf)
    totals[0, 2] = 0
    for t in range(1, len(first)):
        totals[t, 2:] = costs[t] + np.minimum(
            totals[t - 1, 1:-1], np.minimum(totals[t - 1, 2:], totals[t - 1, :-2]) + 0.1
        )
    path = [min(len(second) + 1, 2 * len(first))]
    for t in range(len(first) - 2, -1, -1):
        path.append(path[-1] - int(np.argmin(totals[t, path[-1] - 2 : path[-1] + 1][::-1])))
    return np.array(path[::-1]) - 2


@torch.no_grad()
def fit_word_head(embedder: Embedder, voices: list[Voice], recordings: Recordings, frontend: Model, seed: int) -> None:
    """It moves the head to the last layer that looks across time, which sees whole syllables."""
    deepest = max(index for index, layer in enumerate(embedder.shape.layers) if layer.times > 1)
    embedder.shape = replace(embedder.shape, word_layer=deepest)
    embedder.words = torch.nn.Linear(embedder.shape.layers[deepest].channels, WORD_FEATURES)
    rng = np.random.default_rng([seed, 3])
    view = _Views(embedder, frontend, recordings, rng)
    sayings = defaultdict(list)
    for voice in voices:
        for clip, text in zip(voice.clips, voice.texts, strict=True):
            if text and len(clip) <= SAMPLES - LEAD:
                sayings[voice.name, text].append((voice, clip))
    repeated = [clips for clips in sayings.values() if len(clips) > 1]
    repeated = [repeated[n] for n in rng.permutation(len(repeated))]
    pairs = [
        [view(*clips[n]) for n in rng.choice(len(clips), 2, replace=False)]
        for clips in (repeated * RECORDINGS)[: RECORDINGS // 2]
    ]
    singles = [
        view(voice, voice.joined(3)[-SAMPLES:])
        for voice in sorted(voices, key=lambda voice: -voice.seconds)[: RECORDINGS // 2]
    ]
    clean, harsh = np.concatenate(singles + [views for pair in pairs for views in pair], axis=1).astype(np.float64)
    frames, across_channels = np.concatenate([clean, harsh]), (clean - harsh, 1.0)
    centre, directions = frames.mean(0), _discriminants(frames, [across_channels])
    across_takes = [np.zeros((0, len(centre)))]
    for first, second in (pair for pair in pairs if min(views.shape[1] for views in pair) > 3):
        path = _aligned((first[0] - centre) @ directions, (second[0] - centre) @ directions)
        across_takes += [first[0] - second[1][path], first[1] - second[0][path]]
    directions = _discriminants(frames, [across_channels, (np.concatenate(across_takes), OTHER_TAKE_WEIGHT)])
    embedder.words.weight.copy_(torch.from_numpy(directions.T.copy()))
    embedder.words.bias.copy_(torch.from_numpy(-centre @ directions))
