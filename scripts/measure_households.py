"""Brings households of four home through the lock's real loop, with strangers too, faster than real time.

Usage: measure_households.py CACHE [STRANGERS' VISITS], where CACHE is measure_held_out.py's. Each household and its
strangers come from one half of the digit speakers, under a rule that was fitted on the other half. Everyone enrols by
the guided enrolment. A household shares one passphrase, which the strangers know.
"""

from __future__ import annotations

import pickle
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from edge_spkr import EnrolmentRefused, Mode, Verifier
from edge_spkr.core.calibration_table import read_table
from edge_spkr.core.header import MODES, RATE
from edge_spkr.core.model import Model
from edge_spkr.evaluation.metrics import percent
from edge_spkr.lock.config import ButtonConfig, LockConfig
from edge_spkr_tools.bench.doorway import Doorway
from edge_spkr_tools.calibration.figures import held_out_folds
from support.visitors import Porch, digit_speakers, enrol_guided, say

PHRASES = ("150", "827", "493", "694", "281")
OWNERS_VISITS, SPLITS, HOUSEHOLD = 10, 2, 4


@dataclass
class Tally:
    visits: Counter[str] = field(default_factory=Counter)
    by_person: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))
    waits_ms: list[float] = field(default_factory=list)
    takes: list[int] = field(default_factory=list)  # 0 for an enrolment that did not finish


def visit(
    doorway: Doorway, porch: Porch, speaker: str, phrase: str, rng: np.random.Generator
) -> tuple[str | None, int, float]:
    """Who was let in, at which try, and how long after their last word."""
    rounds, ends = iter(np.tile(rng.permutation(range(3, 10)), 2)), []

    def answer(digits: str) -> np.ndarray:
        said = say(speaker, digits or phrase, next(rounds))
        ends.append(np.flatnonzero(np.abs(said) > np.abs(said).max() / 30)[-1] / RATE)
        return porch.heard(said)

    doorway.surround(porch.noise(rng, 10))
    doorway.discard()
    doorway.answer, doorway.unlocked = answer, []
    doorway.controller.lockout.clear()
    doorway.controller.pressed.set()
    doorway.controller.step()
    doorway.door.shut()
    name, at = doorway.unlocked[0] if doorway.unlocked else (None, 0.0)
    return name, len(ends), 1000 * (at - doorway.answered_at - ends[-1])


def live_in(job: tuple[Mode, bool, bytes, list[str], list[str], str, int, int]) -> Tally:
    mode, is_noisy, model, household, strangers, phrase, strangers_visits, seed = job
    tally, porch, rng = Tally(), Porch(is_noisy), np.random.default_rng(seed)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        Path(folder, "model").write_bytes(model)
        with Verifier(Path(folder, "store"), model=Path(folder, "model")) as verifier:
            doorway = Doorway(verifier, LockConfig(mode=mode, button=ButtonConfig(27)))
            for speaker in household:
                doorway.surround(porch.noise(rng, 25))
                try:
                    tally.takes.append(enrol_guided(doorway, verifier.enrolment(speaker, mode=mode), porch, phrase))
                except EnrolmentRefused:
                    tally.takes.append(0)
            for speaker in household * OWNERS_VISITS:
                name, tries, wait_ms = visit(doorway, porch, speaker, phrase, rng)
                tally.visits.update(
                    {
                        "owners": 1,
                        "first": name == speaker and tries == 1,
                        "in": name == speaker,
                        "misnamed": name not in (None, speaker),
                    }
                )
                tally.by_person[speaker].append(name == speaker)
                tally.waits_ms += [wait_ms] * (name == speaker)
            for speaker in np.resize(strangers, strangers_visits):
                tally.visits.update(
                    {"strangers": 1, "opened": visit(doorway, porch, speaker, phrase, rng)[0] is not None}
                )
    return tally


def households(measured: list, mode: Mode) -> Iterator[tuple[bytes, list[str], list[str]]]:
    model = Model.load()
    for folds, _ in zip(held_out_folds(measured, mode), range(SPLITS), strict=False):
        for rule, unmet in folds:
            table = read_table(model)
            table["rules"][MODES.index(mode), 0] = rule
            half = [name for name in digit_speakers() if any(each.split("-")[0] == name for each in unmet)]
            for household in (half[:HOUSEHOLD], half[-HOUSEHOLD:]):
                yield model.with_sections({"calb": table.tobytes()}).data, household, sorted(set(half) - set(household))


def report(title: str, tallies: list[Tally]) -> None:
    visits, by_person = sum((each.visits for each in tallies), Counter()), defaultdict(list)
    for name, outcomes in (item for each in tallies for item in each.by_person.items()):
        by_person[name] += outcomes
    waits, takes = (np.concatenate([getattr(each, name) for each in tallies]) for name in ("waits_ms", "takes"))
    cells = [
        title,
        *(percent(visits[name] / visits["owners"], 0) for name in ("first", "in")),
        percent(min(map(np.mean, by_person.values())), 0),
        f"{visits['opened']} of {visits['strangers']:,}",
        f"{visits['misnamed']} of {visits['owners']}",
        f"{np.count_nonzero(takes)} of {len(takes)}, in {takes[takes > 0].mean():.1f} takes",
        " / ".join(f"{each:.0f}" for each in np.percentile(waits, [50, 95, 100])),
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    measured, strangers_visits = (
        pickle.loads(Path(sys.argv[1]).read_bytes()),
        int(sys.argv[2]) if sys.argv[2:] else 2000,
    )
    print(
        "| | First try | Within the visit | The worst person | Strangers in | Misnamed | Enrolled | Last word to "
        "relay, ms |"
    )
    homes = {mode: list(households(measured, mode)) for mode in ("challenge", "phrase")}
    with ProcessPoolExecutor() as pool:
        for is_noisy, mode in product((False, True), homes):
            each = strangers_visits // len(homes[mode])
            jobs = [(mode, is_noisy, *home, PHRASES[n % len(PHRASES)], each, n) for n, home in enumerate(homes[mode])]
            report(f"`{mode}`{', in the doorway' * is_noisy}", list(pool.map(live_in, jobs)))
