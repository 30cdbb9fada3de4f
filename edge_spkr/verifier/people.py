"""The part of a `Verifier` that looks after a store's people. It hears nothing."""

from __future__ import annotations

import os
from typing import Self, TypedDict, Unpack

from ..core.delays import LockoutPolicy
from ..core.model import Profile
from ..dates import Until
from ..store import access, codes, learning, lessons, profiles
from ..store.database import Store
from ..store.lockout import Lockout
from ..store.profiles import checked_name
from ..store.roster import Person, Roster
from ..terms import Mode


class Limits(TypedDict, total=False):
    start: Until | None
    until: Until | None
    days: str | None
    hours: str | None


class People:
    def __init__(self, store: str | os.PathLike[str] | None = None) -> None:
        self.store = Store(store)
        self._roster = Roster(self.store)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the store's file. Leaving a `with` block does this."""
        self.store.close()

    def profile(self, name: str, mode: Mode | None = None) -> Profile:
        """Returns a person's profile, by default the strictest. Its `data` are the bytes that the C core opens."""
        return self._roster.profile(checked_name(name), mode)

    def profiles(self) -> list[Profile]:
        return self._roster.profiles()

    def people(self) -> list[Person]:
        """Returns everyone who is enrolled, by name, each with the state of their profiles."""
        return self._roster.people()

    def remove(self, name: str, mode: Mode | None = None) -> None:
        """Erases a person, from the log too and from the copy that an upgrade kept. With a mode, only that profile.

        Raises:
            UsageError: Nobody has this name.
        """
        self._roster.remove(checked_name(name), mode)

    def enrolled(self, name: str) -> str:
        self._roster.modes(name := checked_name(name))
        return name

    def disable(self, name: str) -> None:
        """Keeps a person out, in every mode and by their code, without erasing anything."""
        access.set_disabled(self.store, self.enrolled(name), True)

    def enable(self, name: str) -> None:
        """Undoes `disable`. A guest's limits stay as they are."""
        access.set_disabled(self.store, self.enrolled(name), False)

    def set_limits(self, name: str, **limits: Unpack[Limits]) -> None:
        """Sets when a guest may come, by the device's time zone. None removes a limit, and those not given stay.

        Args:
            start: A `datetime`, a `date`, or either as ISO text.
            until: The same. A date lasts to its end.
            days: Such as `"mon-fri"` or `"tue,sat"`.
            hours: Such as `"08:00-18:00"`. Hours that pass midnight belong to the day on which they begin.
        """
        access.set_limits(self.store, self.enrolled(name), access.checked_limits(**limits))

    def set_until(self, name: str, until: Until | None) -> None:
        """Sets the end of a guest's time, as `set_limits` does."""
        self.set_limits(name, until=until)

    def set_number(self, name: str, number: int | None = None) -> int:
        """Gives a person a number for the lock's keypad, and returns it. The default is theirs, or the lowest free."""
        with self.store.writing():
            return codes.set_number(self.store, self.enrolled(name), number)

    def set_code(self, name: str, code: str | None) -> int:
        """Sets a person's code for the lock's keypad, of 6 to 20 digits, or removes it. Returns their number."""
        with self.store.writing():
            return codes.set_code(self.store, self.enrolled(name), code)

    def refused_visits(self) -> list[int]:
        """Returns the numbers, as in the log, of the lock's and the kiosk's visits that `that_was` can still take."""
        return lessons.visits(self.store)

    def that_was(self, name: str, visit: int | None = None) -> int:
        """Says whose a refused visit was, by default the latest, so that their profile learns. Returns its number.

        Raises:
            UsageError: The visit is no longer kept, or its voice is too unlike this person's.
        """
        return learning.vouch(self._roster, self.enrolled(name), visit)

    def unlearn(self, name: str | None = None) -> None:
        """Forgets all that visits have taught a person's profiles, or with no name everyone's. Added takes stay."""
        if name is not None or self.profiles():
            learning.unlearn(self._roster, name if name is None else self.enrolled(name))

    def lockout(self, key: str = "", policy: LockoutPolicy | None = None) -> Lockout:
        """Returns the rate limiter that the store keeps under this key, such as a name. The lock's own is apart."""
        return Lockout(self.store, f"program:{key}", policy)

    def undo_addition(self, name: str, mode: Mode | None = None) -> None:
        """Takes back the latest `enroll(..., add=True)` for this person. The last ten can be undone in turn.

        Raises:
            UsageError: There is no addition to undo.
        """
        profiles.undo_addition(self.store, checked_name(name), mode)
