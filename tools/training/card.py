"""What a model file records of how it was made. `edge-spkr-tools inspect` shows it."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from edge_spkr.core.model import Model

from ..calibration.backgrounds import Recordings
from ..corpus.voices import Voice


def commit() -> str:
    """Of the checkout that this code runs from, or else the release."""
    root = Path(__file__).resolve().parents[2]
    if not (root / ".git").exists():
        return f"release {version('edge-spkr')}"
    described = ["git", "-C", str(root), "describe", "--always", "--dirty", "--exclude=*"]
    return subprocess.run(described, capture_output=True, text=True).stdout.strip() or "unknown"


def describe_data(voices: list[Voice], recordings: Recordings) -> str:
    labelled = [voice for voice in voices if voice.name]
    hours, all_hours = (sum(voice.seconds for voice in each) / 3600 for each in (labelled, voices))
    return (
        f"{len(labelled):,} speakers, {hours:.2f} hours, {all_hours - hours:.2f} hours unlabelled, "
        f"{len(recordings.noises)} noises, {len(recordings.rooms)} measured rooms"
    )


def with_card(model: Model, card: Mapping[str, object]) -> Model:
    return model.with_sections({"card": json.dumps(card).encode()})
