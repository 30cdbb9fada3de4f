"""Which profiles an attempt is judged against, and how it is begun."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager

from .attempt import Attempt
from .audio.sources import Audio, Recording, Source, opened
from .core.attempt import Claim
from .core.handles import choice
from .core.header import MODES
from .core.model import Profile
from .errors import UsageError
from .prompts import Prompt, plain_digits
from .results import Result
from .scorings import Scorings
from .store.profiles import checked_name
from .store.roster import Roster
from .terms import Backend, Mode


class Claims:
    def __init__(self, roster: Roster, scorings: Scorings) -> None:
        self.roster, self._scorings = roster, scorings
        self._frontend = scorings.for_enrolling().model  # for choosing among a file's channels

    def opened(self, audio: Source, sample_rate: int | None, channel: int | None) -> AbstractContextManager[Recording]:
        return opened(audio, self._frontend, sample_rate, channel)

    def candidates(self, has_prompt: bool, mode: Mode | None = None, *, kept_out: bool = False) -> list[Profile]:
        """Whom `identify` may name, each by their strictest profile that suits. Only a challenge profile checks a
        prompt, and it cannot pass without one. With `kept_out`, those whom it may not name."""
        if mode is not None:
            choice("mode", mode, MODES)
        refusals, strictest = self.roster.kept_out(), dict[str, Profile]()
        for profile in self.roster.profiles():
            suits = has_prompt == (profile.mode == "challenge") and mode in (None, profile.mode)
            if suits and (profile.name in refusals) == kept_out:
                strictest.setdefault(profile.name, profile)
        return list(strictest.values())

    def claimable(self, name: str | None, has_prompt: bool, mode: Mode | None) -> list[Profile]:
        if name is not None:
            if mode is not None:
                choice("mode", mode, MODES)
            return [self.roster.profile(checked_name(name), mode, has_prompt)]
        if not (claimed := self.candidates(has_prompt, mode)):
            raise UsageError(f"nobody who could match is enrolled in the store in {self.roster.store.folder}")
        return claimed

    def among_those_kept_out(self, audio: Audio, digits: str, mode: Mode | None) -> Result | None:
        """What the answer would be if they alone could get in. It is for the log, and None if there are none."""
        if not (claimed := self.candidates(bool(digits), mode, kept_out=True)):
            return None
        first, *others = (
            (scoring, [Claim(profile, digits or None) for profile in its])
            for scoring, its in self._scorings.by_model(claimed)
        )
        attempt = Attempt(*first, audio.sample_rate, other_models=others, crowd=len(claimed), ranks=True)
        return attempt.push_all(audio).finish()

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
        kind: Callable[..., Attempt] = Attempt,
    ) -> Attempt:
        digits = prompt.use() if isinstance(prompt, Prompt) else None if prompt is None else plain_digits(prompt)
        first, *others = (
            (s.but(backend, far), [Claim(p, digits) for p in its]) for s, its in self._scorings.by_model(claimed)
        )
        return kind(
            *first,
            sample_rate,
            other_models=others,
            channel=channel,
            crowd=len(claimed),
            prompt=prompt if isinstance(prompt, Prompt) else None,
            refusal=(lambda profile: "unknown_name") if is_decoy else self.roster.refusal,
            ranks=ranks,
        )
