"""Saves what the core learns from a visit, and forgets it again."""

from __future__ import annotations

from contextlib import suppress

from ..core.model import Profile
from ..errors import ModelError, UsageError
from . import audit, lessons, profiles
from .lessons import Lesson
from .roster import Roster


def _suits(profile: Profile, lesson: Lesson) -> bool:
    return (profile.mode, profile.model.identity) == (lesson.mode, lesson.model)


def teach(roster: Roster, name: str, heard: list[Lesson], *, vouched: bool = False) -> Profile | None:
    """Returns the profile if it was improved. It is read again here, as another program may have changed it."""
    with roster.store.writing():
        everyone = roster.profiles()
        housemates = [profile for profile in everyone if profile.name != name]
        for profile, lesson in ((p, each) for p in everyone if p.name == name for each in heard if _suits(p, each)):
            if improved := profile.taught(lesson.data, housemates, vouched=vouched):
                profiles.replace(roster.store, profile, improved)
                return improved
    return None


def vouch(roster: Roster, name: str, visit: int | None) -> int:
    """Returns the visit, which by default is the latest that was refused."""
    store = roster.store
    with store.writing():
        visit = max(lessons.visits(store), default=0) if visit is None else visit
        if not (heard := lessons.of_visit(store, visit)):
            raise UsageError(
                f"there is no such refused visit to learn from: the last {lessons.MOST_VISITS} are kept for a week, "
                "while learning is on"
            )
        if not any(_suits(profile, each) for profile in roster.profiles() if profile.name == name for each in heard):
            raise UsageError(f"{name!r} has no {heard[0].mode} profile that visit {visit} could teach")
        if not (improved := teach(roster, name, heard, vouched=True)):
            raise UsageError(
                f"the voice of visit {visit} is too unlike that of {name!r}, or too like someone else's, so nothing "
                "was learned; add takes or enrol them again"
            )
        lessons.forget(store, visit)
        audit.vouch(store, visit, name)
        profiles.note_help(store, improved)
    return visit


def unlearn(roster: Roster, name: str | None) -> None:
    """With no name, for everyone."""
    with roster.store.writing():
        for profile in [each for each in roster.profiles() if name in (None, each.name)]:

            def as_enrolled(data: bytes, profile: Profile = profile) -> bytes:
                with suppress(ModelError):  # a damaged one accepts nobody
                    return Profile(profile.model, data, profile.name).untaught().data
                return data

            profiles.change_earlier(roster.store, profile.name, profile.mode, as_enrolled)
            if profile.has_learned:
                profiles.replace(roster.store, profile, profile.untaught())
        if name is None:
            lessons.forget(roster.store)
