"""A store's models and profiles, opened when first needed and kept in step with what other programs do to it."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from ..core.model import Model, Profile
from ..errors import ModelError
from ..terms import Mode, Reason
from . import access, models, profiles
from .database import Store
from .profiles import Row

NOTES = {
    "current": "",
    "old_model": "Enrolled with an older model. Enrolling again means fewer refusals: about half as many, in quiet.",
    "enrol_again": "Cannot get in: the older model cannot judge this profile safely. Enrol again.",
    "damaged": "Cannot get in: the profile is damaged. Restore a backup, or enrol again.",
}


@dataclass(frozen=True)
class Person:
    """Someone who is enrolled. `state` is `current`, `old_model`, `enrol_again` or `damaged`; `note` explains it.

    `until` is the end of a guest's time, and `refusal` is `disabled`, `expired` or `clock_behind` while they cannot
    get in.
    """

    name: str
    mode: Mode
    enrolled_at: float  # seconds since 1970
    consent: str | None = None
    state: str = "current"
    note: str = ""
    disabled: bool = False
    until: float | None = None  # the end of a guest's time
    refusal: Reason | None = None  # `disabled`, `expired` or `clock_behind`, while they cannot get in


@cache
def built_in_model() -> Model:
    return Model.load()


class Roster:
    """Any thread may use it: the store's own lock guards what is remembered here."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._revision: int | None = None
        self._models: dict[str, Model] = {}
        self._checked: set[str] = set()  # the models that are known to be as in this revision
        self._profiles: dict[str, Profile] = {}
        self._everyone: list[Profile] | None = None
        self._has_limits: bool | None = None  # whether anyone is disabled or a guest

    @contextmanager
    def in_step(self) -> Iterator[None]:
        """All that is asked within it is of one moment."""
        with self.store.reading():
            if (revision := self.store.revision()) != self._revision:
                self._revision, self._checked, self._profiles, self._everyone = revision, set(), {}, None
                self._has_limits = None
            yield

    def _model(self, identity: str) -> Model | None:
        if identity not in self._checked:
            data, known = models.data_of(self.store, identity), self._models.pop(identity, None)
            if data is not None:
                is_same = known and known.data == data
                self._models[identity] = known if known and is_same else Model(data, f"a model in {self.store.path}")
            self._checked.add(identity)
        return self._models.get(identity)

    def model(self, identity: str) -> Model | None:
        with self.in_step():
            return self._model(identity)

    def model_for_enrolling(self) -> Model:
        """The pinned one, or else the newest, each with the store's calibration of it."""
        with self.in_step():
            return self._model(models.pinned(self.store) or built_in_model().identity) or built_in_model()

    def _open(self, row: Row) -> Profile:
        if row.name not in self._profiles:
            if not (model := self._model(row.model)):
                raise ModelError(f"the model of {row.name!r} is missing from the store; restore a backup")
            self._profiles[row.name] = Profile(model, row.data, row.name)
        return self._profiles[row.name]

    def _is_current(self) -> bool:
        return self._revision is not None and self.store.revision() == self._revision

    def profile(self, name: str) -> Profile:
        with self.store.exclusive:
            if name in self._profiles and self._is_current():
                return self._profiles[name]
        with self.in_step():
            if name in self._profiles:
                return self._profiles[name]
            if not (row := profiles.find(self.store, name)):
                raise profiles.not_enrolled(name, self.store)
            return self._open(row)

    def profiles(self) -> list[Profile]:
        """Those that open. A damaged one keeps nobody else out."""
        with self.in_step():
            if self._everyone is None:
                opened = []
                for row in profiles.everyone(self.store):
                    try:
                        opened.append(self._open(row))
                    except ModelError as error:
                        logging.getLogger(__name__).warning("%s", error)
                self._everyone = opened
            return self._everyone

    def limits(self) -> dict[str, access.Access]:
        with self.store.exclusive:
            if self._has_limits is False and self._is_current():
                return {}
            with self.in_step():
                self._has_limits = access.has_any(self.store)
            return access.everyones(self.store)

    def refusal(self, profile: Profile) -> Reason | None:
        """Why a match with this profile must not be accepted now."""
        with self.store.exclusive:
            if self._has_limits is False and self._profiles.get(profile.name) is profile and self._is_current():
                return None
        if (row := profiles.find(self.store, profile.name)) is None or row.data != profile.data:
            return "nobody_enrolled"
        return self.limits().get(profile.name, access.Access()).refusal

    def people(self) -> list[Person]:
        with self.in_step():
            newest = models.pinned(self.store) or built_in_model().identity
            states = [(row, self._state(row, newest)) for row in profiles.everyone(self.store)]
        limits = self.limits()
        return [
            Person(row.name, row.mode, row.enrolled_at, row.consent, state, NOTES[state], *limits.get(row.name, ()))
            for row, state in states
        ]

    def _state(self, row: Row, newest: str) -> str:
        try:
            profile = self._open(row)
        except ModelError:
            return "damaged"
        return "enrol_again" if not profile.is_covered else "current" if row.model == newest else "old_model"

    def remove(self, name: str) -> None:
        if not profiles.find(self.store, name):
            raise profiles.not_enrolled(name, self.store)
        with self.store.writing():
            profiles.remove(self.store, name)
            self.drop_unused_models()

    def drop_unused_models(self) -> None:
        models.drop_unused(self.store, sparing=models.pinned(self.store) or built_in_model().identity)
