"""The demo: synthetic voices, scored for real in a store that is thrown away."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..audio.demo_clips import DIGIT_TAKES, OWNER_ATTEMPT, OWNER_TAKES, STRANGER_ATTEMPT, owner_saying
from ..core.header import RATE
from ..core.model import kernel_sets
from ..prompts import Prompt
from ..results import Result
from ..verifier import Verifier


@dataclass(frozen=True)
class Scene:
    title: str
    result: Result
    as_expected: bool


def run_demo(model: Path | None, say: Callable[[str], None] | None) -> list[Scene]:
    scenes: list[Scene] = []
    say = say or (lambda text: None)

    def show(title: str, result: Result, should_open: bool) -> None:
        scenes.append(Scene(title, result, result.accepted == should_open))
        say(f"  {title}\n    {result}")

    with tempfile.TemporaryDirectory() as store, Verifier(store, model=model) as verifier:
        say(f"Synthetic voices, scored on the {kernel_sets()[0]} kernels.\n")
        progress = verifier.enroll("owner", OWNER_TAKES)
        say(f"Free speech: enrolled the owner from {progress.speech_seconds:.1f} s of speech.")
        show("The owner", verifier.verify("owner", OWNER_ATTEMPT), True)
        show("A stranger", verifier.verify("owner", STRANGER_ATTEMPT), False)

        verifier.enroll("owner", list(DIGIT_TAKES), mode="challenge", texts=list(DIGIT_TAKES.values()), overwrite=True)
        say("\nChallenge: enrolled the owner's ten digits.")
        first, second = Prompt(), Prompt()
        while second.digits == first.digits:
            second = Prompt()
        recording = owner_saying(first.digits, verifier.scoring().model)
        show(
            f"The owner answers the prompt {first}",
            verifier.verify("owner", recording, sample_rate=RATE, prompt=first),
            True,
        )
        show(
            f"A replay of that answer, for the prompt {second}",
            verifier.verify("owner", recording, sample_rate=RATE, prompt=second),
            False,
        )
    return scenes
