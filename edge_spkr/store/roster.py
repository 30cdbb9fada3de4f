"""A store's models and profiles, opened when first needed and kept in step with what other programs do to it."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path

from ..core.calibration_table import rarest_rate
from ..core.model import Model, Profile
from ..core.shipped import newest_identity
from ..errors import ModelError
from ..terms import Mode, Reason
from . import access, codes, kept_copies, models, profiles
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
    """Someone who is enrolled. `modes` are those in which they have a profile, the strictest first, which is `mode`.

    `states` has each one's state: `current`, `old_model`, `enrol_again` or `damaged`. `state` is the worst of them, and
    `note` explains it. `start`, `until`, `days` and `hours` are a guest's limits. `refusal` is `disabled`, `not_yet`,
    `expired`, `outside_hours` or `clock_behind` while they cannot get in. `number` is theirs on a lock's keypad.
    """

    name: str
    mode: Mode
    enrolled_at: float  # seconds since 1970, of their latest profile
    consent: str | None = None
    state: str = "current"
    note: str = ""
    disabled: bool = False
    until: float | None = None
    refusal: Reason | None = None
    start: float | None = None
    days: str | None = None  # such as "mon,wed"
    hours: str | None = None  # such as "08:00-18:00"
    modes: tuple[Mode, ...] = ()
    states: tuple[str, ...] = ()
    number: int | None = None
    has_code: bool = False
    has_learned: bool = False  # from visits


@cache
def built_in_model() -> Model:
    return Model.load()


def _may_stand_for(opened: Profile, stored: bytes) -> bool:
    """Another visit may have taught the stored one since, which is no reason to refuse this one."""
    if stored == opened.data:
        return True
    with suppress(ModelError):
        now = Profile(opened.model, stored, opened.name)
        return now.has_learned and now.untaught().data == opened.untaught().data
    return False


class Roster:
    """Any thread may use it: the store's own lock guards what is remembered here."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._revision: int | None = None
        self._models: dict[str, Model] = {}
        self._checked: set[str] = set()  # the models that are known to be as in this revision
        self._profiles: dict[tuple[str, str], Profile] = {}  # by name and mode
        self._modes: dict[str, list[Mode]] = {}
        self._everyone: list[Profile] | None = None
        self._limits: dict[str, access.Access] | None = None

    @contextmanager
    def in_step(self) -> Iterator[None]:
        """All that is asked within it is of one moment."""
        with self.store.reading():
            if (revision := self.store.revision()) != self._revision:
                self._revision, self._checked, self._profiles, self._everyone = revision, set(), {}, None
                self._modes, self._limits = {}, None
            yield

    def _model(self, identity: str) -> Model | None:
        if identity not in self._checked:
            if model := models.opened(self.store, identity, self._models.pop(identity, None)):
                self._models[identity] = model
            self._checked.add(identity)
        return self._models.get(identity)

    def model(self, identity: str) -> Model | None:
        with self.in_step():
            return self._model(identity)

    def model_for_enrolling(self) -> Model:
        """The pinned one, or else the newest, each with the store's calibration of it."""
        with self.in_step():
            return self._model(models.pinned(self.store) or newest_identity()) or built_in_model()

    def _open(self, row: Row) -> Profile:
        if (key := (row.name, row.mode)) not in self._profiles:
            if not (model := self._model(row.model)):
                raise ModelError(f"the model of {row.name!r} is missing from the store; restore a backup")
            self._profiles[key] = Profile(model, row.data, row.name)
        return self._profiles[key]

    def _is_current(self) -> bool:
        return self._revision is not None and self.store.revision() == self._revision

    def modes(self, name: str) -> list[Mode]:
        """Those in which this person is enrolled, the strictest first."""
        with self.store.exclusive:
            if name not in self._modes or not self._is_current():
                with self.in_step():
                    if not (modes := profiles.modes_of(self.store, name)):
                        raise profiles.not_enrolled(name, self.store)
                    self._modes[name] = modes
            return self._modes[name]

    def profile(self, name: str, mode: Mode | None = None, has_prompt: bool | None = None) -> Profile:
        """With no mode, the strictest. One that suits the prompt, or the lack of one, comes first."""
        with self.store.exclusive:
            modes = self.modes(name)
            if mode not in (None, *modes):
                raise profiles.not_in_mode(name, modes, mode)
            mode = mode or next((each for each in modes if has_prompt in (None, each == "challenge")), modes[0])
            if (name, mode) in self._profiles:
                return self._profiles[name, mode]
        with self.in_step():
            if not (row := profiles.find(self.store, name, mode)):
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

    def _all_limits(self) -> dict[str, access.Access]:
        if self._limits is None or not self._is_current():
            with self.in_step():
                self._limits = access.everyones(self.store)
        return self._limits

    def note_the_time(self) -> None:
        """For guests, before an attempt begins. It may write to the store."""
        with self.store.exclusive:
            if limits := self._all_limits():
                self._limits = access.note_the_time(self.store, limits)

    def kept_out(self) -> dict[str, Reason]:
        """Who cannot get in now, and why."""
        with self.store.exclusive:
            limits, now = self._all_limits(), time.time()
        return {name: reason for name, each in limits.items() if (reason := each.refusal(now))}

    def refusal(self, profile: Profile) -> Reason | None:
        """Why a match with this profile must not be accepted now. It writes nothing on the way to an accept."""
        with self.store.exclusive:
            limit = self._all_limits().get(profile.name)
            if self._profiles.get((profile.name, profile.mode)) is not profile:
                row = profiles.find(self.store, profile.name, profile.mode)
                if row is None or not _may_stand_for(profile, row.data):
                    return "nobody_enrolled"
        if reason := limit and limit.refusal(time.time()):
            self.note_the_time()
        return reason or None

    def people(self) -> list[Person]:
        self.note_the_time()
        kept_out = self.kept_out()
        with self.in_step():
            newest = models.pinned(self.store) or newest_identity()
            limits, keys, people = self._all_limits(), codes.everyones(self.store), []
            for name, group in groupby(profiles.everyone(self.store), lambda row: row.name):
                rows, limit, key = list(group), limits.get(name, access.Access()), keys.get(name, codes.Key())
                states = tuple(self._state(row, newest) for row in rows)
                state = max(states, key=list(NOTES).index)
                which = f"In {rows[states.index(state)].mode} mode: " if NOTES[state] and len(rows) > 1 else ""
                person = Person(
                    name,
                    rows[0].mode,
                    enrolled_at=max(row.enrolled_at for row in rows),
                    consent=next((row.consent for row in rows if row.consent), None),
                    state=state,
                    note=which + NOTES[state],
                    refusal=kept_out.get(name),
                    modes=tuple(row.mode for row in rows),
                    states=states,
                    has_learned=any(
                        self._open(r).has_learned for r, s in zip(rows, states, strict=True) if s != "damaged"
                    ),
                    **{field: getattr(limit, field) for field in ("disabled", "until", "start", "days", "hours")},
                    **key._asdict(),
                )
                people.append(person)
        return people

    def _state(self, row: Row, newest: str) -> str:
        try:
            profile = self._open(row)
        except ModelError:
            return "damaged"
        if row.model == newest and profile.is_covered:
            return "current"
        return "old_model" if profile.is_covered and rarest_rate(profile.model, row.mode, "default") else "enrol_again"

    def remove(self, name: str, mode: Mode | None = None) -> list[Path]:
        """Returns the copies, kept by an upgrade, from which the person was erased too."""
        modes = profiles.modes_of(self.store, name)
        if modes:
            if mode not in (None, *modes):
                raise profiles.not_in_mode(name, modes, mode)
            with self.store.writing():
                profiles.remove(self.store, name, mode)
                self.drop_unused_models()
        copies = [] if profiles.modes_of(self.store, name) else kept_copies.erase(self.store.folder, name)
        if not (modes or copies):
            raise profiles.not_enrolled(name, self.store)
        return copies

    def drop_unused_models(self) -> None:
        models.drop_unused(self.store, sparing=models.pinned(self.store) or newest_identity())
