"""Each stage's cost, as the difference between a run with it and one without."""

from __future__ import annotations

from collections.abc import Callable

from edge_spkr.attempt import Attempt
from edge_spkr.audio.demo_clips import DIGIT_TAKES
from edge_spkr.audio.sources import Audio
from edge_spkr.core.attempt import Claim
from edge_spkr.core.frontend import analyse
from edge_spkr.core.network import CoreNetwork

from ..frontend.tables import RATE
from .timing import Subject, Table, by_network, cpu_seconds, streamed


def _seconds(subject: Subject) -> dict[str, float]:
    verifier, model, audio = subject.verifier, subject.model, Audio(subject.samples, RATE)
    verifier.enroll("digits", list(DIGIT_TAKES), mode="challenge", texts=list(DIGIT_TAKES.values()), overwrite=True)
    blocks = subject.blocks(20)

    def whole(backend: str, name: str = "owner", prompt: str | None = None) -> Callable[[], object]:
        scoring, claims = verifier.scoring().but(backend, None), [Claim(verifier.profile(name), prompt)]
        return lambda: Attempt(scoring, claims, RATE).push_all(audio).finish()

    seconds = cpu_seconds(
        {
            "front": lambda: analyse(model, subject.samples),
            "layers": CoreNetwork(model, analyse(model, subject.samples)["network_input"]).run,
            **{backend: whole(backend) for backend in ("embedding", "vq", "gmm", "svm", "default")},
            "challenge": whole("default", "digits", "40917"),
            "blocks": lambda: streamed(verifier.stream("owner", sample_rate=RATE), blocks),
        },
        21,
    )
    return {
        "Front end, with cepstra": seconds["front"],
        "Network layers": seconds["layers"],
        **{backend.upper(): seconds[backend] - seconds["embedding"] for backend in ("vq", "gmm", "svm")},
        "Challenge mode, beyond free mode": seconds["challenge"] - seconds["default"],
        "Python, in 20 ms blocks": seconds["blocks"] - seconds["default"],
        "All of free mode at 16 kHz": seconds["blocks"],
    }


def measure(subject: Subject) -> Table:
    return by_network(subject, _seconds)
