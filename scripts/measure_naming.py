"""How often identification names people, for Home Assistant and the kiosk. Usage: measure_naming.py DEV"""

from __future__ import annotations

import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from edge_spkr import EnrolmentRefused, Verifier
from edge_spkr.audio.sources import Audio
from edge_spkr.core.header import RATE, VISIT_TRIES
from edge_spkr.evaluation.metrics import percent
from edge_spkr.evaluation.trials import TrialSet
from support.speech import as_pcm, enrol_real_digits
from support.visitors import digit_speakers, say

FAMILY, QUEUE, QUEUE_ROUNDS = 4, 20, 6


def families(dev: Path) -> None:
    """Each enrols from one audiobook chapter, and speaks 3 s of another."""
    trials, found = TrialSet.read(dev / "free"), Counter[str]()
    speaker, attempts = trials.speakers(), defaultdict(list)
    for trial in trials.trials:
        attempts[trial.profile] += [trial.file] * (trial.kind == "owner")
    readers = list({speaker[name]: name for name in trials.takes if attempts[name]}.values())
    for family in np.array_split(np.random.default_rng(0).permutation(readers), len(readers) // FAMILY):
        with tempfile.TemporaryDirectory() as store, Verifier(store) as verifier:
            for name in family:
                with suppress(EnrolmentRefused):
                    verifier.enroll(name, [trials.folder / take.file for take in trials.takes[name]])
            for name in readers:
                for file in attempts[name][: None if name in family else 8]:
                    result = verifier.identify(trials.folder / file)
                    best = result.candidates[0].name if result.candidates else None
                    own = {"own": 1, "named": result.name == name, "best": best == name}
                    own["wrong"] = result.name not in (None, name)
                    found.update(own if name in family else {"strangers": 1, "let in": result.accepted})
    print(
        f"Families of {FAMILY}: named {percent(found['named'] / found['own'], 0)}, "
        f"first candidate right {percent(found['best'] / found['own'], 0)}, "
        f"wrong name {found['wrong']} of {found['own']:,}, strangers named {found['let in']} of {found['strangers']:,}"
    )


def queue() -> None:
    """Each passphrase is three digits of its own. There are fewer speakers than places, so some enrol twice, and each
    stranger says every enrolled phrase."""
    rng, found = np.random.default_rng(0), Counter[str]()
    for _ in range(QUEUE_ROUNDS):
        speakers = rng.permutation(digit_speakers()).tolist()
        phrases = ["".join(rng.permutation(list("0123456789"))[:3]) for _ in range(QUEUE)]
        people = list(zip(np.resize(speakers[:10], QUEUE).tolist(), phrases, strict=True))
        with tempfile.TemporaryDirectory() as store, Verifier(store) as verifier:

            def named(speaker: str, phrase: str, verifier: Verifier = verifier) -> tuple[str | None, int]:
                visit = verifier.visit()
                for number, take in enumerate(rng.permutation(range(3, 10))[:VISIT_TRIES]):
                    if result := visit.verify(say(speaker, phrase, take), sample_rate=RATE):
                        return result.name, number
                return None, VISIT_TRIES

            for speaker, phrase in people:
                with suppress(EnrolmentRefused):
                    takes = [say(speaker, phrase, take) for take in range(3)]
                    verifier.enroll(f"{speaker} {phrase}", takes, mode="phrase", sample_rate=RATE)
            for speaker, phrase in people * 3:
                name, number = named(speaker, phrase)
                found.update({"own": 1, "named": name == f"{speaker} {phrase}", "first": number == 0})
            for speaker in speakers[10:] * 4:
                for phrase in phrases:
                    found.update({"strangers": 1, "let in": named(speaker, phrase)[0] is not None})
    print(
        f"A kiosk of {QUEUE}: named {percent(found['first'] / found['own'], 0)} at the first try and "
        f"{percent(found['named'] / found['own'], 0)} within the visit, "
        f"strangers named {found['let in']} of {found['strangers']:,}"
    )


def duplicates() -> None:
    """Each speaker enrols digits beside all the others, and then again beside themselves too."""
    found = Counter[str]()
    with tempfile.TemporaryDirectory() as store, Verifier(store) as verifier:
        for number, speaker in enumerate(digit_speakers()):
            enrol_real_digits(verifier, speaker, number - 2)
        for speaker in digit_speakers():
            heard = [Audio(as_pcm(say(speaker, "0123456789", take)), RATE) for take in range(3, 10)]
            profile = verifier.profile(speaker)
            found.update({"tries": len(heard), "found": sum(verifier.sounds_like(each) == speaker for each in heard)})
            verifier.remove(speaker)
            found["false"] += sum(verifier.sounds_like(each) is not None for each in heard)
            verifier.save(profile)
    print(f"Of {found['tries']} duplicate checks each way: {found['found']} found, {found['false']} false warnings")


if __name__ == "__main__":
    families(Path(sys.argv[1]))
    queue()
    duplicates()
