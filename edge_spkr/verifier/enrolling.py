"""The part of a `Verifier` that makes profiles and saves them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Unpack, cast

from ..attempt import Scoring
from ..audio.sources import Audio, Source, is_one_source
from ..core.model import Model, Profile
from ..core.shipped import BUILT_IN
from ..enrolment import Enrolment
from ..errors import UsageError
from ..likeness import enrolled_as
from ..results import Progress
from ..scorings import Scorings
from ..store import access, models, profiles
from ..store.profiles import checked_name
from ..terms import Mode
from .people import Limits, People


def _given(limits: Limits) -> dict[str, object]:
    """Here None leaves a limit as it is."""
    return {key: value for key, value in access.checked_limits(**limits).items() if value is not None}


class Enrolling(People):
    _scorings: Scorings

    def scoring(self) -> Scoring:
        # How a new enrolment would be made and scored.
        return self._scorings.for_enrolling()

    def recalibrate(self, before: Model, after: Model) -> None:
        models.recalibrate(self.store, before, after, pin=self._scorings.chosen is not None)

    def enrolment(
        self,
        name: str,
        *,
        mode: Mode | None = None,
        overwrite: bool = False,
        add: bool = False,
        consent: str | None = None,
        **limits: Unpack[Limits],
    ) -> Enrolment:
        """Begins an enrolment that goes take by take. Nothing is saved until its `finish`.

        A person may have one profile in each mode. Enrolling one changes nothing else of theirs.

        Args:
            name: 1 to 100 characters of any text.
            mode: `"free"`, `"phrase"` or `"challenge"`. The default is the person's only one, or for a new name free.
            overwrite: Replace their profile in this mode.
            add: Extend the person's profile. The takes must be of the same voice, and say the profile's words.
            consent: A note of what the person agreed to, which is kept with the profile.
            limits: A guest's `start`, `until`, `days` and `hours`, as in `set_limits`. Any others that they have stay.
        """
        return self._enrolment(name, mode, overwrite, add, consent, limits, guided=True)

    def mode_to_enrol(self, name: str, mode: Mode | None, overwrite: bool, add: bool) -> Mode:
        modes = profiles.modes_of(self.store, name := checked_name(name))
        if add and overwrite:
            raise UsageError(f"adding takes keeps the profile of {name!r}, so it cannot also be overwritten")
        if add or (overwrite and modes and mode is None):
            return profiles.meant_mode(self.store, name, mode)
        if modes and mode in (None, *modes) and not overwrite:
            raise profiles.already_enrolled(name, modes)
        return mode or "free"

    def _enrolment(
        self,
        name: str,
        mode: Mode | None,
        overwrite: bool,
        add: bool,
        consent: str | None,
        limits: Limits,
        guided: bool,
    ) -> Enrolment:
        name, checked_limits = checked_name(name), _given(limits)
        mode = self.mode_to_enrol(name, mode, overwrite, add)
        before = self.profile(name, mode) if add else None

        def save(profile: Profile) -> None:
            with self.store.writing():
                if before:
                    profiles.extend(self.store, before, profile)
                else:
                    self.save(profile, consent=consent, overwrite=overwrite)
                access.set_limits(self.store, name, checked_limits)

        scoring = self._scorings.of(before.model) if before else self.scoring()
        return Enrolment(scoring, name, mode, extend=before, save=save, guided=guided)

    def save(self, profile: Profile, *, consent: str | None = None, overwrite: bool = False, pins: bool = True) -> None:
        with self.store.writing():
            models.keep(self.store, profile.model, pin=pins and self._scorings.chosen is not None)
            profiles.save(self.store, profile, consent=consent, overwrite=overwrite)
            self._roster.drop_unused_models()

    def import_profile(self, name: str, data: bytes, *, overwrite: bool = False, **limits: Unpack[Limits]) -> None:
        """Saves a profile that was made elsewhere, such as `profile(name).data`. Whoever it is of can then get in.

        Raises:
            ModelError: It is damaged, or its model is not built in, in the store, or the one for new enrolments.
        """
        name, checked_limits = checked_name(name), _given(limits)
        stored = filter(None, map(self._roster.model, models.identities(self.store)))
        known = [self.scoring().model, *stored, *map(Model.load, BUILT_IN)]
        profile = Profile(next((model for model in known if model.made(data)), known[0]), bytes(data), name)
        with self.store.writing():
            self.save(profile, overwrite=overwrite, pins=False)
            access.set_limits(self.store, name, checked_limits)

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
        on_progress: Callable[[Progress], None] | None = None,
        **limits: Unpack[Limits],
    ) -> Progress:
        """Makes a profile from recordings, and saves it. The other arguments are as in `enrolment`.

        Args:
            takes: Paths, or arrays with `sample_rate`.
            texts: For challenge mode, the digits that each take says.
            channel: Counted from 0. The default is the channel with the clearest speech.
            on_progress: Called after each take.

        Raises:
            EnrolmentRefused: Too few takes are good, or agree. Nothing is stored.

        Example:
            >>> verifier.enroll("di", ["a.wav", "b.wav", "c.wav"]).kept
            True
        """
        takes = cast(list[Source], [takes] if is_one_source(takes) else list(cast(Sequence[Source], takes)))
        if texts is not None and len(texts) != len(takes):
            raise UsageError(f"there are {len(takes)} takes but {len(texts)} texts; give one text for each take")
        enrolment = self._enrolment(name, mode, overwrite, add, None, limits, guided=False)
        for index, take in enumerate(takes):
            text = None if texts is None or (add and enrolment.mode != "challenge") else texts[index]
            progress = enrolment.add(take, text, sample_rate=sample_rate, channel=channel)
            if on_progress:
                on_progress(progress)
        enrolment.finish()
        return enrolment.progress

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
        **limits: Unpack[Limits],
    ) -> Progress:
        """Guides a person through an enrolment at the microphone, and saves it. See `listen` and `enrolment`.

        Raises:
            EnrolmentRefused: Too many takes were bad. Nothing is stored.
        """
        from ..live.sessions import enrol

        enrolment = self.enrolment(name, mode=mode, overwrite=overwrite, add=add, **limits)
        return enrol(self.scoring().model, enrolment, ask, device, channel)

    def sounds_like(self, audio: Audio, other_than: str | None = None) -> str | None:
        others = [each for each in self.profiles() if each.name != other_than]
        return enrolled_as(self._scorings.by_model(others), audio)
