"""Who is named when nobody says who they are: at a household's door, at a kiosk, and for Home Assistant.

All of it goes through the public interface, in a store.
"""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import product

import numpy as np

from edge_spkr import EnrolmentRefused, Result, Verifier
from edge_spkr.core.header import RATE, VISIT_TRIES
from edge_spkr.evaluation.metrics import percent
from edge_spkr.evaluation.trials import Trial, TrialSet

from ..stage3_lay_out import packed_clips
from ..trial_folders import DIGITS, digit_takes, say
from ..work import Work, grouped
from .folds import Fold, Rows, among, folds_of, speaker_of, trial_folder

HOUSEHOLD, QUEUE = 4, 20
HOUSEHOLDS = 2  # or families, in each fold
OWNERS_VISITS, STRANGERS_VISITS = 4, 1  # of each person, at each household
STRANGERS_UTTERANCES = 1  # of each reader, to each family
Try = tuple[np.ndarray | str, str | None]  # samples or a file, and the prompt


@contextmanager
def _empty_store(fold: Fold) -> Iterator[Verifier]:
    with tempfile.TemporaryDirectory() as folder, Verifier(folder, model=fold.model_file) as verifier:
        yield verifier


def _enrol(verifier: Verifier, trials: TrialSet, profile: str) -> None:
    """Someone who is refused stays in the count, and is never named."""
    takes = trials.takes[profile]
    texts = [take.text for take in takes] if trials.mode == "challenge" else None
    with suppress(EnrolmentRefused):
        verifier.enroll(profile, [trials.folder / take.file for take in takes], mode=trials.mode, texts=texts)


def _visit(verifier: Verifier, tries: Sequence[Try]) -> list[Result]:
    visit, results = verifier.visit(), []
    for audio, prompt in tries:
        results.append(visit.verify(audio, prompt=prompt, sample_rate=None if isinstance(audio, str) else RATE))
        if not visit.tries_left:
            break
    return results


def _count(results: list[Result], enrolled_as: str | None) -> Counter[str]:
    name = results[-1].name
    if enrolled_as is None:
        return Counter(strangers=1, let_in=int(name is not None))
    if name == enrolled_as:
        return Counter(own=1, named=1, first=int(len(results) == 1))
    return Counter(own=1, misnamed=int(name is not None))


def _errors(found: Counter[str]) -> list[str]:
    return [f"{found['misnamed']} of {found['own']:,}", f"{found['let_in']} of {found['strangers']:,}"]


def _cells(found: Counter[str]) -> list[str]:
    return [*(percent(found[key] / found["own"], 0) for key in ("first", "named")), *_errors(found)]


def _own_trials(trials: TrialSet) -> dict[str, list[Trial]]:
    return grouped((trial for trial in trials.trials if trial.kind == "owner"), lambda trial: trial.profile)


def _household(fold: Fold, trials: TrialSet, number: int) -> Counter[str]:
    """With a passphrase, the household shares it and the strangers know it. The fold's other speakers are strangers."""
    own, rng, found = _own_trials(trials), np.random.default_rng(number), Counter[str]()
    by_phrase = list(grouped(own, lambda profile: profile.partition("-")[2]).values())
    people = rng.permutation(by_phrase[number % len(by_phrase)]).tolist()
    with _empty_store(fold) as verifier:
        for profile in people[:HOUSEHOLD]:
            _enrol(verifier, trials, profile)
        for profile in people:
            is_member, attempts = profile in people[:HOUSEHOLD], own[profile]
            for first in rng.permutation(len(attempts))[: OWNERS_VISITS if is_member else STRANGERS_VISITS]:
                chosen = [attempts[(first + later) % len(attempts)] for later in range(VISIT_TRIES)]
                tries = [(str(trials.folder / trial.file), trial.prompt or None) for trial in chosen]
                found += _count(_visit(verifier, tries), profile if is_member else None)
    return found


def households(work: Work) -> Rows:
    """Households of four, with visits of up to three tries"""
    yield ["Folder", "Network", "First try", "Within the visit", "Taken for a housemate", "Strangers' visits that open"]
    for name, network in product(("pin", "pin-doorway", "challenge", "challenge-doorway"), work.networks):
        whole, found = trial_folder(work, name), Counter[str]()
        for number, fold in enumerate(folds_of(work, network) * HOUSEHOLDS):
            found += _household(fold, among(whole, fold.speakers), number)
        yield [f"`{name}`", f"`{network}`", *_cells(found)]


def _families(fold: Fold, trials: TrialSet) -> Counter[str]:
    own, rng, found = _own_trials(trials), np.random.default_rng(0), Counter[str]()
    readers = rng.permutation(list({speaker_of(name): name for name in own}.values())).tolist()
    for first in range(0, HOUSEHOLDS * HOUSEHOLD, HOUSEHOLD):
        family = readers[first : first + HOUSEHOLD]
        with _empty_store(fold) as verifier:
            for profile in family:
                _enrol(verifier, trials, profile)
            for profile in readers:
                for number in rng.permutation(len(own[profile]))[: None if profile in family else STRANGERS_UTTERANCES]:
                    result = verifier.identify(trials.folder / own[profile][number].file)
                    found += _count([result], profile if profile in family else None)
                    found["best"] += bool(result.candidates) and result.candidates[0].name == profile
    return found


def families(work: Work) -> Rows:
    """Families of four in free mode, as for Home Assistant: 3 s of another recording"""
    yield ["Network", "Named", "The first candidate is right", "Wrong name", "Strangers named"]
    whole = trial_folder(work, "free")
    for network in work.networks:
        found = sum((_families(fold, among(whole, fold.speakers)) for fold in folds_of(work, network)), Counter[str]())
        yield [f"`{network}`", *(percent(found[key] / found["own"], 0) for key in ("named", "best")), *_errors(found)]


def _kiosk(fold: Fold, rounds: dict[str, list[dict[str, np.ndarray]]], number: int) -> Counter[str]:
    """There are fewer speakers than places, so each enrols several passphrases. The stranger knows them all."""
    rng, found = np.random.default_rng(number), Counter[str]()
    speakers = rng.permutation(sorted(fold.speakers & rounds.keys())).tolist()
    stranger, regulars = speakers[0], speakers[1:]
    phrases = list(dict.fromkeys("".join(rng.permutation(list(DIGITS))[:3]) for _ in range(2 * QUEUE)))[:QUEUE]
    people = list(zip(np.resize(regulars, QUEUE).tolist(), phrases, strict=True))

    def tries(speaker: str, phrase: str) -> list[Try]:
        later = rng.permutation(range(3, len(rounds[speaker])))[:VISIT_TRIES]
        return [(say(phrase, rounds[speaker][each]), None) for each in later]

    with _empty_store(fold) as verifier:
        for speaker, phrase in people:
            takes = [say(phrase, each) for each in rounds[speaker][:3]]
            with suppress(EnrolmentRefused):
                verifier.enroll(phrase, takes, mode="phrase", sample_rate=RATE)
        for speaker, phrase in people:
            found += _count(_visit(verifier, tries(speaker, phrase)), phrase)
        for phrase in phrases:
            found += _count(_visit(verifier, tries(stranger, phrase)), None)
    return found


def kiosk(work: Work) -> Rows:
    """A kiosk with 20 passphrases of three digits, in quiet"""
    yield ["Network", "First try", "Within the visit", "Wrong name", "Strangers' visits that open"]
    rounds = digit_takes(list(packed_clips(work.packed, "dev", "arabic")))
    for network in work.networks:
        kiosks = enumerate(folds_of(work, network))
        found = sum((_kiosk(fold, rounds, number) for number, fold in kiosks), Counter[str]())
        yield [f"`{network}`", *_cells(found)]
