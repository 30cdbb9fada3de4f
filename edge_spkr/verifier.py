"""The front door of the Python interface: a store, and attempts against its people."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from .attempt import Attempt, Scoring
from .audio.sources import Audio, Source, load
from .core.attempt import Claim
from .core.calibration_table import ADDING, judged, read_table
from .core.handles import choice
from .core.header import BACKENDS, EVIDENCE, MODES
from .core.model import Model, Profile
from .enrolment import Enrolment
from .errors import ModelError, UsageError
from .prompts import Prompt, plain_digits
from .results import Progress, Result
from .store import models, profiles
from .store.database import Store
from .store.profiles import checked_name
from .store.roster import Person, Roster

ENGINES = ("c", "tflite")
ALIKE_ONE_IN = 100  # of strangers, for `sounds_like`


class Verifier:
    """Enrols people in a store, and verifies or identifies them.

    Any number of threads may share one, and other programs may use the store meanwhile. A person who is removed is
    not accepted afterwards, even by an attempt that had already begun.

    Args:
        store: The store's folder, which is made when something is first saved. The default is in your data directory.
        model: A model file for new enrolments. Enrolling with it pins it in the store. Without a pinned model they use
            the newest. Each profile is always judged by the model that made it.
        backend: Which matchers score an attempt.
        far: The share of strangers' attempts that may be accepted. The default is 0.001.
        engine: What runs the network: `"c"` or `"tflite"`.
        embedder: An outside embedder for a new store: a file, a function, or an object with `embed`.

    Raises:
        StoreError: The store cannot be opened.
        ModelError: The model is damaged, or is the store's with another calibration.

    Example:
        >>> with edge_spkr.Verifier("store") as verifier:
        ...     verifier.verify("ann", "attempt.wav").verdict
        'accept'
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | None = None,
        *,
        model: str | os.PathLike[str] | None = None,
        backend: str = "default",
        far: float | None = None,
        engine: str = "c",
        embedder: Any = None,
    ) -> None:
        choice("backend", backend, BACKENDS)
        choice("engine", engine, ENGINES)
        self.store = Store(store)
        self._roster = Roster(self.store)
        self._backend, self._far, self._engine, self._embedder = backend, far, engine, embedder
        self._scorings: dict[str, Scoring] = {}
        self._chosen = self._choose(None if model is None else Model.load(model))
        self._frontend = self.scoring().model  # for choosing among a file's channels

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the store's file. Leaving a `with` block does this."""
        self.store.close()

    def _choose(self, given: Model | None) -> Model | None:
        """The model that the caller wants for new enrolments, if they named a model or an embedder."""
        stored = self._roster.model_for_enrolling()
        if "OUTS" in stored.sections and (given is None or _voice_sections(given) == _voice_sections(stored)):
            return None
        if self._embedder is not None:
            from .embedders.outside import attach

            given, self._embedder = attach(given or stored, self._embedder, is_new=not models.identities(self.store))
        if given and self._roster.model(given.identity) and not models.was_stored(self.store, given):
            raise ModelError(
                f"the store in {self.store.folder} holds this model with another calibration; leave out --model, or "
                "use a new store"
            )
        return given

    def _scoring_of(self, model: Model) -> Scoring:
        known = self._scorings.get(model.identity)
        if known and known.model is model:
            return known
        embedder = engine = None
        if "OUTS" in model.sections:
            from .embedders.outside import attach

            self._embedder = embedder = attach(model, self._embedder, is_new=False)[1]
        if self._engine == "tflite":
            from .embedders.tflite_engine import TfliteEngine

            engine = TfliteEngine(model)
        self._scorings[model.identity] = scoring = Scoring(model, self._backend, self._far, engine, embedder)
        return scoring

    def scoring(self) -> Scoring:
        # How a new enrolment would be made and scored.
        if self._chosen:
            return self._scoring_of(self._roster.model(self._chosen.identity) or self._chosen)
        return self._scoring_of(self._roster.model_for_enrolling())

    def recalibrate(self, before: Model, after: Model) -> None:
        models.recalibrate(self.store, before, after, pin=self._chosen is not None)

    def profile(self, name: str) -> Profile:
        """Returns a person's profile. Its `data` are the bytes that the C core opens, on any platform."""
        return self._roster.profile(checked_name(name))

    def profiles(self) -> list[Profile]:
        return self._roster.profiles()

    def people(self) -> list[Person]:
        """Returns everyone who is enrolled, by name, each with the state of their profile."""
        return self._roster.people()

    def remove(self, name: str) -> None:
        """Erases a person's profile, and takes their name out of the log.

        Raises:
            UsageError: Nobody has this name.
        """
        self._roster.remove(checked_name(name))

    def undo_addition(self, name: str) -> None:
        """Takes back the latest `enroll(..., add=True)` for this person. The last ten can be undone in turn.

        Raises:
            UsageError: There is no addition to undo.
        """
        profiles.undo_addition(self.store, checked_name(name))

    def enrolment(
        self,
        name: str,
        *,
        mode: str | None = None,
        overwrite: bool = False,
        add: bool = False,
        consent: str | None = None,
    ) -> Enrolment:
        """Begins an enrolment that goes take by take. Nothing is saved until its `finish`.

        Args:
            name: 1 to 100 characters of any text.
            mode: `"free"`, which is the default, `"phrase"` or `"challenge"`.
            overwrite: Replace the profile if the name is taken.
            add: Extend the person's profile. The takes must be of the same voice, and say the profile's words.
            consent: A note of what the person agreed to, which is kept with the profile.
        """
        name = checked_name(name)
        if add:
            before = self.profile(name)
            if overwrite or mode not in (None, before.mode):
                raise UsageError(f"adding takes keeps the profile of {name!r} and its mode ({before.mode})")
            scoring = self._scoring_of(before.model)
            return Enrolment(
                scoring, name, before.mode, extend=before, save=lambda after: profiles.extend(self.store, before, after)
            )
        if not overwrite and profiles.find(self.store, name):
            raise profiles.already_enrolled(name)

        def save(profile: Profile) -> None:
            with self.store.writing():
                models.keep(self.store, profile.model, pin=self._chosen is not None)
                profiles.save(self.store, profile, consent=consent, overwrite=overwrite)
                self._roster.drop_unused_models()

        return Enrolment(self.scoring(), name, mode or "free", save=save)

    def enroll(
        self,
        name: str,
        takes: Source | Sequence[Source],
        *,
        mode: str | None = None,
        texts: Sequence[str] | None = None,
        sample_rate: int | None = None,
        channel: int | None = None,
        overwrite: bool = False,
        add: bool = False,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> Progress:
        """Makes a profile from recordings, and saves it. `mode`, `overwrite` and `add` are as in `enrolment`.

        Args:
            takes: Paths, or arrays with `sample_rate`.
            texts: For challenge mode, the digits that each take says.
            channel: Counted from 0. The default is the channel with the clearest speech.
            on_progress: Called after each take.

        Raises:
            EnrolmentRefused: A take is not good, or the takes disagree. Nothing is stored.

        Example:
            >>> verifier.enroll("di", ["a.wav", "b.wav", "c.wav"]).kept
            True
        """
        takes = [takes] if isinstance(takes, str | os.PathLike | np.ndarray) else list(takes)
        if texts is not None and len(texts) != len(takes):
            raise UsageError(f"there are {len(takes)} takes but {len(texts)} texts; give one text for each take")
        enrolment = self.enrolment(name, mode=mode, overwrite=overwrite, add=add)
        for index, take in enumerate(takes):
            text = None if texts is None or (add and enrolment.mode != "challenge") else texts[index]
            progress = enrolment.require(take, text, sample_rate=sample_rate, channel=channel)
            if on_progress:
                on_progress(progress)
        enrolment.finish()
        return enrolment.progress

    def candidates(self, has_prompt: bool, mode: str | None = None) -> list[Profile]:
        # Whom `identify` may name. Only a challenge profile checks a prompt, and it cannot pass without one.
        return [p for p in self.profiles() if has_prompt == (p.mode == "challenge") and mode in (None, p.mode)]

    def stream(
        self,
        name: str | None = None,
        *,
        sample_rate: int,
        prompt: Prompt | str | None = None,
        channel: int | None = None,
        far: float | None = None,
        backend: str | None = None,
        mode: str | None = None,
    ) -> Attempt:
        """Begins an attempt that takes its audio in blocks. The other arguments are as in `verify`.

        Args:
            name: Whom to verify. With no name it identifies.
            mode: Only a profile of this mode may match.

        Raises:
            UsageError: Nobody who could match is enrolled.
        """
        if mode is not None:
            choice("mode", mode, MODES)
        digits = prompt.use() if isinstance(prompt, Prompt) else None if prompt is None else plain_digits(prompt)
        claimed = self.candidates(digits is not None, mode) if name is None else [self.profile(name)]
        if not claimed:
            raise UsageError(f"nobody who could match is enrolled in the store in {self.store.folder}")
        if mode not in (None, claimed[0].mode):
            raise UsageError(f"{name!r} is enrolled in {claimed[0].mode} mode, not in {mode} mode")
        first, *others = ((s.but(backend, far), [Claim(p, digits) for p in its]) for s, its in self._by_model(claimed))
        return Attempt(
            *first,
            sample_rate,
            other_models=others,
            channel=channel,
            crowd=len(claimed),
            prompt=prompt if isinstance(prompt, Prompt) else None,
            is_enrolled=self._roster.holds,
        )

    def _by_model(self, claimed: list[Profile]) -> list[tuple[Scoring, list[Profile]]]:
        groups = defaultdict(list)
        for profile in claimed:
            groups[profile.model].append(profile)
        return [(self._scoring_of(model), its) for model, its in groups.items()]

    def verify(
        self,
        name: str,
        audio: Source,
        *,
        sample_rate: int | None = None,
        prompt: Prompt | str | None = None,
        channel: int | None = None,
        far: float | None = None,
        backend: str | None = None,
    ) -> Result:
        """Asks whether a recording is of the named person. It does not limit attempts: your program must.

        Args:
            audio: A path, or an array with `sample_rate`.
            prompt: For a challenge profile, the digits that were asked for. Given as text, they never expire.
            channel: Counted from 0. The default is the channel with the clearest speech.
            far: In place of the verifier's false-accept rate. One that the calibration cannot support is refused.
            backend: In place of the verifier's backend.

        Raises:
            AudioError: The audio cannot be read.
            UsageError: Nobody has this name, or the prompt does not suit the profile.

        Example:
            >>> bool(verifier.verify("ann", "attempt.wav"))
            True
        """
        if not isinstance(name, str):
            raise UsageError("verify needs a name; to ask who is speaking, use identify")
        sound = load(audio, self._frontend, sample_rate, channel)
        attempt = self.stream(name, sample_rate=sound.sample_rate, prompt=prompt, far=far, backend=backend)
        return attempt.push_all(sound).finish()

    def identify(
        self,
        audio: Source,
        *,
        sample_rate: int | None = None,
        prompt: Prompt | str | None = None,
        channel: int | None = None,
        far: float | None = None,
        backend: str | None = None,
    ) -> Result:
        """Asks who is speaking. The result's `name` is None for nobody. The arguments are as in `verify`.

        With a prompt only challenge profiles can match, and without one only the others. `far` is the chance that a
        stranger gets any name at all, so each person gets a share of it.

        Example:
            >>> verifier.identify("attempt.wav").name
            'ann'
        """
        sound = load(audio, self._frontend, sample_rate, channel)
        with self._roster.in_step():
            if not self.candidates(prompt is not None):
                return Result("reject", "nobody_enrolled")
            attempt = self.stream(sample_rate=sound.sample_rate, prompt=prompt, far=far, backend=backend)
        return attempt.push_all(sound).finish()

    def sounds_like(self, audio: Audio) -> str | None:
        # Who is already enrolled with this voice, whatever the words. A lenient warning that opens nothing.
        everyone = self.profiles()
        leads: dict[str, int] = {}
        for scoring, its in self._by_model(everyone):
            claims = [Claim(p, "00000" if p.mode == "challenge" else None) for p in its]
            attempt = Attempt(replace(scoring, backend=EVIDENCE, far=None), claims, audio.sample_rate).push_all(audio)
            rule = read_table(scoring.model)["rules"][MODES.index("free"), ADDING]
            results = judged(attempt.core_results(), rule, ALIKE_ONE_IN * len(everyone))
            leads |= {p.name: r["score_q12"] - r["threshold_q12"] for p, r in zip(its, results, strict=True)}
        return max((name for name in leads if leads[name] > 0), key=leads.__getitem__, default=None)


def _voice_sections(model: Model) -> dict[str, bytes]:
    return {tag: bytes(content) for tag, content in model.sections.items() if tag.isupper() and tag != "OUTS"}
