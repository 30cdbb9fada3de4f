"""The front door of the Python interface: a store, its model, and attempts against its people."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from .attempt import EVIDENCE, Attempt, Claim, Scoring
from .audio.sources import Audio, Source, load
from .core.calibration_table import read_table
from .core.model import BACKENDS, Model, Profile, choice
from .enrolment import Enrolment
from .errors import ModelError, UsageError
from .prompts import Prompt, plain_digits
from .results import Progress, Result
from .store.database import Person, Store, already_enrolled, checked_name, not_enrolled

ENGINES = ("c", "tflite")


class Verifier:
    """`model` and `embedder` choose what a new store is made with; a store that exists keeps its own."""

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
        self._chosen_model = None if model is None else Model.load(model)
        self._engine, self._embedder = engine, embedder
        self._revision = self.store.revision()
        self._scoring = self._open_model(backend, far)
        self._profiles: dict[str, Profile] = {}
        self._everyone: list[Profile] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()

    def _open_model(self, backend: str, far: float | None) -> Scoring:
        stored = self.store.model_data()
        model = (
            self._chosen_model or Model.load() if stored is None else Model(stored, f"the model in {self.store.path}")
        )
        if self._chosen_model and _voice_sections(self._chosen_model) != _voice_sections(model):
            raise ModelError(
                f"the store in {self.store.folder} was made with another model; leave out --model, or use a new store"
            )
        embedder = engine = None
        if self._embedder is not None or "OUTS" in model.sections:
            from .embedders.outside import attach

            model, embedder = attach(model, self._embedder, is_new=stored is None)
            self._embedder = embedder
        if self._engine == "tflite":
            from .embedders.tflite_engine import TfliteEngine

            engine = TfliteEngine(model)
        return Scoring(model, backend, far, engine, embedder)

    def scoring(self) -> Scoring:
        """Catches up with whatever other programs have done to the store."""
        revision = self.store.revision()
        if revision != self._revision:
            if self.store.model_data() != self._scoring.model.data:
                self._scoring = self._open_model(self._scoring.backend, self._scoring.far)
            self._profiles, self._everyone, self._revision = {}, None, revision
        return self._scoring

    def profile(self, name: str) -> Profile:
        name, model = checked_name(name), self.scoring().model
        if name not in self._profiles:
            data = self.store.profile_data(name)
            if data is None:
                raise not_enrolled(name, self.store.folder)
            self._profiles[name] = Profile(model, data, name)
        return self._profiles[name]

    def profiles(self) -> list[Profile]:
        model = self.scoring().model
        if self._everyone is None:
            self._everyone = [Profile(model, data, name) for name, data in self.store.all_profile_data()]
        return self._everyone

    def people(self) -> list[Person]:
        return self.store.people()

    def remove(self, name: str) -> None:
        self.store.remove(checked_name(name))

    def enrolment(
        self,
        name: str,
        *,
        mode: str | None = None,
        overwrite: bool = False,
        add: bool = False,
        consent: str | None = None,
    ) -> Enrolment:
        """Take by take. Its `finish` saves the profile."""
        name, extend = checked_name(name), self.profile(name) if add else None
        if extend and (overwrite or mode not in (None, extend.mode)):
            raise UsageError(f"adding takes keeps the profile of {name!r} and its mode ({extend.mode})")
        if not (add or overwrite) and self.store.profile_data(name) is not None:
            raise already_enrolled(name)

        def save(profile: Profile) -> None:
            extends = extend.data if extend else None
            self.store.save_profile(
                name,
                profile.mode,
                profile.data,
                profile.model.data,
                consent=consent,
                overwrite=overwrite,
                extends=extends,
            )

        return Enrolment(self.scoring(), name, mode or "free", extend=extend, save=save)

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
        """Raises EnrolmentRefused, and stores nothing, unless every take is good. `texts` are a challenge's digits."""
        takes = [takes] if isinstance(takes, str | os.PathLike | np.ndarray) else list(takes)
        if texts is not None and len(texts) != len(takes):
            raise UsageError(f"there are {len(takes)} takes but {len(texts)} texts; give one text for each take")
        enrolment = self.enrolment(name, mode=mode, overwrite=overwrite, add=add)
        for index, take in enumerate(takes):
            text = None if texts is None or add else texts[index]
            progress = enrolment.require(take, text, sample_rate=sample_rate, channel=channel)
            if on_progress:
                on_progress(progress)
        enrolment.finish()
        return enrolment.progress

    def candidates(self, has_prompt: bool, mode: str | None = None) -> list[Profile]:
        """Whom `identify` may name. Without a prompt, a challenge profile cannot pass its word check."""
        return [p for p in self.profiles() if (has_prompt or p.mode != "challenge") and mode in (None, p.mode)]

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
        """An attempt to push blocks into. With no name it identifies, among the profiles of `mode` if that is given."""
        digits = prompt.use() if isinstance(prompt, Prompt) else None if prompt is None else plain_digits(prompt)
        if name is None:
            claims = [
                Claim(p, digits if p.mode == "challenge" else None) for p in self.candidates(digits is not None, mode)
            ]
            if not claims:
                raise UsageError(f"nobody who could match is enrolled in the store in {self.store.folder}")
        else:
            claims = [Claim(self.profile(name), digits)]
        fresh = prompt if isinstance(prompt, Prompt) else None
        return Attempt(
            self._scoring.but(backend, far), claims, sample_rate, channel=channel, crowd=len(claims), prompt=fresh
        )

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
        if not isinstance(name, str):
            raise UsageError("verify needs a name; to ask who is speaking, use identify")
        sound = load(audio, self._scoring.model, sample_rate, channel)
        return (
            self.stream(name, sample_rate=sound.sample_rate, prompt=prompt, far=far, backend=backend)
            .push_all(sound)
            .finish()
        )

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
        """The result's name is None for nobody. `far` is the chance that a stranger gets any name at all."""
        sound = load(audio, self._scoring.model, sample_rate, channel)
        if not self.candidates(prompt is not None):
            return Result("reject", "nobody_enrolled")
        return (
            self.stream(sample_rate=sound.sample_rate, prompt=prompt, far=far, backend=backend).push_all(sound).finish()
        )

    def sounds_like(self, audio: Audio) -> str | None:
        """Who is already enrolled with this voice, whatever the words. A lenient warning that opens nothing."""
        profiles, scoring = self.profiles(), self._scoring.but(EVIDENCE, None)
        if not profiles:
            return None
        attempt = Attempt(
            replace(scoring, far=None),
            [Claim(p, "00000" if p.mode == "challenge" else None) for p in profiles],
            audio.sample_rate,
        )
        attempt.push_all(audio).finish()
        rule = read_table(scoring.model)["rules"][0, 0]
        scores = [
            np.dot(list(attempt.core_result(n).evidence_q12), rule["voice_weights_q12"] / 4096)
            for n in range(len(profiles))
        ]
        is_alike = rule["matchers"] and max(scores) > rule["thresholds_q12"][1]  # one stranger in a hundred
        return profiles[np.argmax(scores)].name if is_alike else None


def _voice_sections(model: Model) -> dict[str, bytes]:
    return {tag: bytes(content) for tag, content in model.sections.items() if tag.isupper() and tag != "OUTS"}
