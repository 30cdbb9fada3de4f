"""What training, rounding and calibrating all start from."""

from __future__ import annotations

import json
from functools import cache
from typing import Any

from edge_spkr.core.model import Model
from edge_spkr.evaluation.corpus import find_clips
from edge_spkr_tools.calibration.backgrounds import Recordings
from edge_spkr_tools.corpus.voices import Voice, load_voices
from edge_spkr_tools.training.train import load_recordings, unlabelled_voices

from .work import HERE, Work


def base_model() -> Model:
    """Both networks stand on its front end and classical matchers. `edge-spkr-tools train` fits new ones."""
    return Model.load("small")


def shipped_card(network: str) -> dict[str, Any]:
    return json.loads((HERE / "weights" / f"{network}.json").read_text(encoding="utf-8"))


@cache
def labelled_speech(work: Work) -> tuple[list[Voice], Recordings]:
    voices = load_voices(find_clips(work.data / "train"))
    return voices, load_recordings(work.data / "train", voices)


@cache
def training_speech(work: Work) -> tuple[list[Voice], Recordings]:
    voices, recordings = labelled_speech(work)
    return voices + unlabelled_voices([work.data / "unlabelled"]), recordings
