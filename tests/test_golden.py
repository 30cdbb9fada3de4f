"""Exact results on lossless clips. If a change is meant to move them, run with EDGE_SPKR_GOLDEN=write."""

import json
import os
import zlib

import numpy as np

from edge_spkr import Verifier
from edge_spkr.audio.sources import load
from edge_spkr.core.frontend import analyse
from support.frozen import old_store
from support.speech import MODEL, RATE, ROOT

GOLDEN = ROOT / "tests" / "golden"


def clip(name):
    return load(GOLDEN / f"{name}.flac", MODEL).samples


def takes_of(samples):
    """Three that differ enough not to be one recording: as it is, and a little faster and slower."""
    return [samples, np.delete(samples, np.s_[::32]), np.insert(samples, np.s_[::32], samples[::32])]


def test_scores_are_the_committed_ones(verifier, tmp_path):
    phrase, answer, digits, stranger = map(clip, ["phrase", "40917", "0123456789", "stranger"])
    verifier.enroll("free", [digits, phrase], sample_rate=RATE)
    verifier.enroll("phrase", takes_of(phrase), mode="phrase", sample_rate=RATE)
    verifier.enroll(
        "challenge",
        takes_of(digits),
        mode="challenge",
        texts=["0123456789"] * 3,
        sample_rate=RATE,
    )
    found = {f"frames at {rate}": zlib.crc32(analyse(MODEL, phrase, rate).tobytes()) for rate in (8000, RATE, 44100)}
    with Verifier(old_store(tmp_path / "old")) as old:
        for people in (verifier, old):
            for profile in people.profiles():
                found[f"{profile.name}, profile"] = zlib.crc32(profile.data)
                prompt = "40917" if profile.mode == "challenge" else None
                for who, samples in (("owner", answer if prompt else np.pad(phrase, 80)), ("stranger", stranger)):
                    for backend in ("default", "classic"):
                        result = people.verify(profile.name, samples, sample_rate=RATE, prompt=prompt, backend=backend)
                        scores = f"{result.score} of {result.threshold}, words {result.word_score}"
                        found[f"{profile.name}, {who}, {backend}"] = f"{result.reason}: {scores}"
    if os.environ.get("EDGE_SPKR_GOLDEN") == "write":
        (GOLDEN / "scores.json").write_text(json.dumps(found, indent=1) + "\n", encoding="utf-8")
    assert found == json.loads((GOLDEN / "scores.json").read_text(encoding="utf-8"))
