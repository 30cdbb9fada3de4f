"""Up to three tries by one person, weighed together."""

from __future__ import annotations

import logging
import os
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from .attempt import Attempt
from .audio.sources import Source
from .claims import Claims
from .core.attempt import CoreVisit
from .core.header import VISIT_GAP_SECONDS, VISIT_TRIES
from .core.model import Profile
from .errors import EdgeSpkrError, UsageError
from .prompts import Prompt
from .results import Result
from .store import learning
from .store.lessons import Lesson
from .terms import Backend, Mode


class _TeachingTry(Attempt):
    def __init__(self, teach: Callable[[str], object], *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._teach, self._has_taught = teach, False

    def finish(self) -> Result:
        result = super().finish()
        if result.name is not None and not self._has_taught:
            self._has_taught = True
            self._teach(result.name)
        return result


class Visit:
    """Up to three tries, weighed together. `Verifier.visit` makes it, and it belongs to one thread at a time.

    The false-accept rate is that of the whole visit. Each try's words must pass by themselves, on a fresh prompt, and
    the try that is accepted must be plausible alone. A try helps the next only for half a minute. Silence uses up no
    try.

    Example:
        >>> visit = verifier.visit("ann")
        >>> result = visit.verify("attempt.wav") or visit.verify("other-day.wav")
        >>> result.name, visit.tries_left
        ('ann', 0)
    """

    def __init__(
        self,
        claims: Claims,
        name: str | None,
        mode: Mode | None,
        far: float | None,
        is_decoy: bool = False,
        *,
        learns: bool = False,
    ) -> None:
        self._claims, self._name, self._mode, self._far, self._is_decoy = claims, name, mode, far, is_decoy
        claims.roster.note_the_time()
        self._claimed: list[Profile] = []
        self._cores: dict[str, CoreVisit] = {}
        self._latest: Attempt | None = None
        self._options: tuple[object, ...] = ()
        self._has_asked = False
        self._kind: Callable[..., Attempt] = partial(_TeachingTry, self.teach) if learns else Attempt

    @property
    def tries_left(self) -> int:
        """0 after the third try, and after an accept."""
        return min((core.tries_left for core in self._cores.values()), default=VISIT_TRIES)

    def next_prompt(self) -> str | None:
        # Fresh digits if the core says to ask for a try, whether or not the mode has prompts. None if it is over.
        random, self._has_asked = int.from_bytes(os.urandom(4)), True
        steps = [core.next(random) for core in self._cores.values() or [CoreVisit(1)]]
        return next(filter(None, steps), None) if self.tries_left else None

    def lessons(self) -> list[Lesson]:
        # The voice that it heard, for each kind of profile that it was held against.
        kinds = dict.fromkeys((profile.mode, profile.model.identity) for profile in self._claimed)
        heard = {identity: core.lesson for identity, core in self._cores.items()}
        return [Lesson(mode, identity, lesson) for mode, identity in kinds if (lesson := heard.get(identity))]

    def teach(self, name: str) -> None:
        # The profile for which it opened. A store that cannot be written undoes no verdict.
        modes = [profile.mode for profile in self._claimed if profile.name == name]
        try:
            learning.teach(self._claims.roster, name, [each for each in self.lessons() if each.mode in modes])
        except EdgeSpkrError as error:
            logging.getLogger(__name__).warning("cannot save what was learned: %s", error)

    def _make_cores(self) -> None:
        """One for each model. They are made at the first try, and so are told of a request that came before it."""
        for identity, claims in Counter(profile.model.identity for profile in self._claimed).items():
            self._cores[identity] = core = CoreVisit(claims)
            if self._has_asked:
                core.next(0)

    def needs_prompts(self) -> bool:
        # With no mode, a challenge profile comes first.
        if self._mode:
            return self._mode == "challenge"
        if self._name is None:
            return bool(self._claims.candidates(has_prompt=True))
        return "challenge" in self._claims.roster.modes(self._name)

    def has_anyone(self, has_prompt: bool) -> bool:
        # Whether a try could match somebody.
        return bool(self._name is not None or self._claimed or self._claims.candidates(has_prompt, self._mode))

    def stream(
        self,
        *,
        sample_rate: int,
        prompt: Prompt | str | None = None,
        channel: int | None = None,
        far: float | None = None,
        backend: Backend | None = None,
        mode: Mode | None = None,
    ) -> Attempt:
        """Begins the next try. The arguments are as in `Verifier.stream`.

        Raises:
            UsageError: The visit is over, or nobody who could match is enrolled.
        """
        if not self.tries_left:
            raise UsageError(f"this visit is over: it has {VISIT_TRIES} tries, and ends with an accept; begin another")
        far, mode = self._far if far is None else far, mode or self._mode
        self._claimed = self._claimed or self._claims.claimable(self._name, prompt is not None, mode)
        if mode and any(profile.mode != mode for profile in self._claimed):
            raise UsageError("the tries of a visit must all be in one mode")
        attempt = self._claims.attempt_on(
            self._claimed,
            sample_rate,
            prompt,
            channel,
            far,
            backend,
            ranks=self._name is None,
            is_decoy=self._is_decoy,
            kind=self._kind,
        )
        if self._latest and (self._latest.idle_seconds > VISIT_GAP_SECONDS or self._options != (far, backend)):
            for core in self._cores.values():
                core.forget()
        if not self._cores:
            self._make_cores()
        attempt.join(self._cores)
        self._latest, self._options = attempt, (far, backend)
        return attempt

    def verify(
        self,
        audio: Source,
        *,
        sample_rate: int | None = None,
        prompt: Prompt | str | None = None,
        channel: int | None = None,
        far: float | None = None,
        backend: Backend | None = None,
    ) -> Result:
        """Judges the next try, with those before it. The arguments are as in `Verifier.verify`."""
        with self._claims.opened(audio, sample_rate, channel) as sound:
            if not self.has_anyone(prompt is not None):
                return Result("reject", "nobody_enrolled")
            return (
                self.stream(sample_rate=sound.sample_rate, prompt=prompt, far=far, backend=backend)
                .push_all(sound)
                .finish()
            )
