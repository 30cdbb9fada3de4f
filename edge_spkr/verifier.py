"""The front door of the Python interface: a store, and attempts against its people."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Self, cast

from .attempt import Attempt, Scoring
from .audio.sources import Audio, Recording, Source, is_one_source, opened
from .core.attempt import Claim
from .core.delays import LockoutPolicy
from .core.handles import choice
from .core.header import BACKENDS, MODES
from .core.model import Model, Profile
from .dates import Until, ending
from .enrolment import Enrolment
from .errors import UsageError
from .likeness import likest
from .prompts import Prompt, plain_digits
from .results import Progress, Result
from .scorings import Scorings
from .store import access, models, profiles
from .store.database import Store
from .store.lockout import Lockout
from .store.profiles import checked_name
from .store.roster import Person, Roster
from .terms import Backend, Mode
from .visit import Visit

ENGINES = ("c", "tflite")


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
        embedder: An outside embedder for new enrolments: a file, a Hugging Face name, a function, or an object with
            `embed`.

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
        backend: Backend = "default",
        far: float | None = None,
        engine: str = "c",
        embedder: Any = None,
    ) -> None:
        choice("backend", backend, BACKENDS)
        choice("engine", engine, ENGINES)
        self.store = Store(store)
        self._roster = Roster(self.store)
        self._scorings = Scorings(
            self._roster, None if model is None else Model.load(model), backend, far, engine, embedder
        )
        self._frontend = self.scoring().model  # for choosing among a file's channels

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the store's file. Leaving a `with` block does this."""
        self.store.close()

    def scoring(self) -> Scoring:
        # How a new enrolment would be made and scored.
        return self._scorings.for_enrolling()

    def recalibrate(self, before: Model, after: Model) -> None:
        models.recalibrate(self.store, before, after, pin=self._scorings.chosen is not None)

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

    def _enrolled(self, name: str) -> str:
        if not profiles.find(self.store, name := checked_name(name)):
            raise profiles.not_enrolled(name, self.store)
        return name

    def disable(self, name: str) -> None:
        """Keeps a person out, without erasing their profile."""
        access.set_disabled(self.store, self._enrolled(name), True)

    def enable(self, name: str) -> None:
        """Undoes `disable`. A guest's end stays as it is."""
        access.set_disabled(self.store, self._enrolled(name), False)

    def set_until(self, name: str, until: Until | None) -> None:
        """Sets the end of a guest's time, or with None removes it.

        Args:
            until: A `datetime`, a `date`, which lasts to its end, or either as ISO text.
        """
        access.set_until(self.store, self._enrolled(name), None if until is None else ending(until))

    def lockout(self, key: str = "", policy: LockoutPolicy | None = None) -> Lockout:
        """Returns the rate limiter that the store keeps under this key, such as a name. The lock's own is apart."""
        return Lockout(self.store, f"program:{key}", policy)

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
        mode: Mode | None = None,
        overwrite: bool = False,
        add: bool = False,
        consent: str | None = None,
        until: Until | None = None,
    ) -> Enrolment:
        """Begins an enrolment that goes take by take. Nothing is saved until its `finish`.

        Args:
            name: 1 to 100 characters of any text.
            mode: `"free"`, which is the default, `"phrase"` or `"challenge"`.
            overwrite: Replace the profile if the name is taken.
            add: Extend the person's profile. The takes must be of the same voice, and say the profile's words.
            consent: A note of what the person agreed to, which is kept with the profile.
            until: The end of a guest's time, as in `set_until`. Without it, any end that the person has stays.
        """
        return self._enrolment(name, mode, overwrite, add, consent, until, guided=True)

    def _enrolment(
        self,
        name: str,
        mode: Mode | None,
        overwrite: bool,
        add: bool,
        consent: str | None,
        until: Until | None,
        guided: bool,
    ) -> Enrolment:
        name, end = checked_name(name), None if until is None else ending(until)
        before = self.profile(name) if add else None
        if before and (overwrite or mode not in (None, before.mode)):
            raise UsageError(f"adding takes keeps the profile of {name!r} and its mode ({before.mode})")
        if not (before or overwrite) and profiles.find(self.store, name):
            raise profiles.already_enrolled(name)

        def save(profile: Profile) -> None:
            with self.store.writing():
                if before:
                    profiles.extend(self.store, before, profile)
                else:
                    self.save(profile, consent=consent, overwrite=overwrite)
                if end is not None:
                    access.set_until(self.store, name, end)

        scoring = self._scorings.of(before.model) if before else self.scoring()
        return Enrolment(scoring, name, mode or "free", extend=before, save=save, guided=guided)

    def save(self, profile: Profile, *, consent: str | None = None, overwrite: bool = False) -> None:
        with self.store.writing():
            models.keep(self.store, profile.model, pin=self._scorings.chosen is not None)
            profiles.save(self.store, profile, consent=consent, overwrite=overwrite)
            self._roster.drop_unused_models()

    def import_profile(self, name: str, data: bytes, *, overwrite: bool = False, until: Until | None = None) -> None:
        """Saves a profile that was made elsewhere, such as `profile(name).data`. Whoever it is of can then get in.

        Raises:
            ModelError: It is damaged, or its model is neither in the store nor the one for new enrolments.
        """
        name, end = checked_name(name), None if until is None else ending(until)
        known = [self.scoring().model, *filter(None, map(self._roster.model, models.identities(self.store)))]
        profile = Profile(next((model for model in known if model.made(data)), known[0]), bytes(data), name)
        with self.store.writing():
            self.save(profile, overwrite=overwrite)
            if end is not None:
                access.set_until(self.store, name, end)

    def enroll(
        self,
        name: str,
        takes: Source | Sequence[Source],
        *,
        mode: Mode | None = None,
        texts: Sequence[str] | None = None,
        sample_rate: int | None = None,
        channel: int | None = None,
        overwrite: bool = False,
        add: bool = False,
        until: Until | None = None,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> Progress:
        """Makes a profile from recordings, and saves it. `mode`, `overwrite`, `add` and `until` are as in `enrolment`.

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
        takes = cast(list[Source], [takes] if is_one_source(takes) else list(cast(Sequence[Source], takes)))
        if texts is not None and len(texts) != len(takes):
            raise UsageError(f"there are {len(takes)} takes but {len(texts)} texts; give one text for each take")
        enrolment = self._enrolment(name, mode, overwrite, add, None, until, guided=False)
        for index, take in enumerate(takes):
            text = None if texts is None or (add and enrolment.mode != "challenge") else texts[index]
            progress = enrolment.require(take, text, sample_rate=sample_rate, channel=channel)
            if on_progress:
                on_progress(progress)
        enrolment.finish()
        return enrolment.progress

    def candidates(self, has_prompt: bool, mode: Mode | None = None) -> list[Profile]:
        # Whom `identify` may name. Only a challenge profile checks a prompt, and it cannot pass without one.
        kept_out = {name for name, limit in self._roster.limits().items() if limit.refusal}
        return [
            p
            for p in self.profiles()
            if has_prompt == (p.mode == "challenge") and mode in (None, p.mode) and p.name not in kept_out
        ]

    def claimable(self, name: str | None, has_prompt: bool, mode: Mode | None) -> list[Profile]:
        if mode is not None:
            choice("mode", mode, MODES)
        claimed = self.candidates(has_prompt, mode) if name is None else [self.profile(name)]
        if not claimed:
            raise UsageError(f"nobody who could match is enrolled in the store in {self.store.folder}")
        if mode not in (None, claimed[0].mode):
            raise UsageError(f"{name!r} is enrolled in {claimed[0].mode} mode, not in {mode} mode")
        return claimed

    def opened(self, audio: Source, sample_rate: int | None, channel: int | None) -> AbstractContextManager[Recording]:
        return opened(audio, self._frontend, sample_rate, channel)

    def stream(
        self,
        name: str | None = None,
        *,
        sample_rate: int,
        prompt: Prompt | str | None = None,
        channel: int | None = None,
        far: float | None = None,
        backend: Backend | None = None,
        mode: Mode | None = None,
    ) -> Attempt:
        """Begins an attempt that takes its audio in blocks. The other arguments are as in `verify`.

        Args:
            name: Whom to verify. With no name it identifies.
            mode: Only a profile of this mode may match.

        Raises:
            UsageError: Nobody who could match is enrolled.
        """
        claimed = self.claimable(name, prompt is not None, mode)
        return self.attempt_on(claimed, sample_rate, prompt, channel, far, backend, ranks=name is None)

    def attempt_on(
        self,
        claimed: list[Profile],
        sample_rate: int,
        prompt: Prompt | str | None,
        channel: int | None,
        far: float | None,
        backend: Backend | None,
        *,
        ranks: bool,
        is_decoy: bool = False,
    ) -> Attempt:
        digits = prompt.use() if isinstance(prompt, Prompt) else None if prompt is None else plain_digits(prompt)
        first, *others = (
            (s.but(backend, far), [Claim(p, digits) for p in its]) for s, its in self._scorings.by_model(claimed)
        )
        return Attempt(
            *first,
            sample_rate,
            other_models=others,
            channel=channel,
            crowd=len(claimed),
            prompt=prompt if isinstance(prompt, Prompt) else None,
            refusal=(lambda profile: "unknown_name") if is_decoy else self._roster.refusal,
            ranks=ranks,
        )

    def visit(self, name: str | None = None, *, mode: Mode | None = None, far: float | None = None) -> Visit:
        """Begins a visit of up to three tries, which are weighed together. This is the way to check someone in person.

        Args:
            name: Whom to verify. With no name it identifies.
            mode: Only a profile of this mode may match.
            far: The share of strangers' whole visits that may be accepted, in place of the verifier's rate.
        """
        return Visit(self, name if name is None else self._enrolled(name), mode, far)

    def listen(
        self,
        name: str | None = None,
        *,
        ask: Callable[[str], object] = print,
        device: str | int | None = None,
        channel: int | None = None,
    ) -> Result:
        """Runs a visit at the microphone, and returns its outcome. It does not limit visits: use `lockout`.

        Args:
            name: Whom to verify. With no name it identifies, among the challenge profiles if there are any.
            ask: Shows or speaks each request, such as "Say 4 0 9 1 7." Listening starts when it returns.
            device: The microphone's number, or part of its name.

        Raises:
            MicrophoneError: The microphone is missing, frozen or dead.
        """
        from .live.sessions import listen

        return listen(self, name, ask, device, channel)

    def enroll_live(
        self,
        name: str,
        *,
        ask: Callable[[str], object] = print,
        device: str | int | None = None,
        channel: int | None = None,
        mode: Mode | None = None,
        overwrite: bool = False,
        add: bool = False,
        until: Until | None = None,
    ) -> Progress:
        """Guides a person through an enrolment at the microphone, and saves it. See `listen` and `enrolment`.

        Raises:
            EnrolmentRefused: Too many takes were bad. Nothing is stored.
        """
        from .live.sessions import enrol

        return enrol(
            self, self.enrolment(name, mode=mode, overwrite=overwrite, add=add, until=until), ask, device, channel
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
        backend: Backend | None = None,
    ) -> Result:
        """Asks whether a recording is of the named person. It does not limit attempts: use `lockout`.

        Args:
            audio: A path, a file's bytes, an open file, or an array with `sample_rate`.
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
        with self.opened(audio, sample_rate, channel) as sound:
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
        backend: Backend | None = None,
    ) -> Result:
        """Asks who is speaking. The result's `name` is None for nobody. The arguments are as in `verify`.

        With a prompt only challenge profiles can match, and without one only the others. `far` is the chance that a
        stranger gets any name at all, so each person gets a share of it. `candidates` ranks the likeliest voices,
        whatever the verdict.

        Example:
            >>> verifier.identify("attempt.wav").name
            'ann'
        """
        with self.opened(audio, sample_rate, channel) as sound:
            if not (claimed := self.candidates(prompt is not None)):
                return Result("reject", "nobody_enrolled")
            return (
                self.attempt_on(claimed, sound.sample_rate, prompt, None, far, backend, ranks=True)
                .push_all(sound)
                .finish()
            )

    def sounds_like(self, audio: Audio) -> str | None:
        return likest(self._scorings.by_model(self.profiles()), audio)
