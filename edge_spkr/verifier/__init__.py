"""The front door of the Python interface: a store, and attempts against its people."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from ..attempt import Attempt
from ..audio.sources import Source
from ..claims import Claims
from ..core.handles import choice
from ..core.header import BACKENDS
from ..core.model import Model, Profile
from ..errors import UsageError
from ..prompts import Prompt
from ..results import Result
from ..scorings import Scorings
from ..terms import Backend, Mode
from ..visit import Visit
from .enrolling import Enrolling

ENGINES = ("c", "tflite")


class Verifier(Enrolling):
    """Enrols people in a store, and verifies or identifies them.

    Any number of threads may share one, and other programs may use the store meanwhile. A person who is removed is
    not accepted afterwards, even by an attempt that had already begun.

    Args:
        store: The store's folder, which is made when something is first saved. The default is in your data directory.
        model: `"large"`, `"small"` or a file, for new enrolments. Enrolling with it pins it in the store. Without a
            pinned model they use the newest. Each profile is always judged by the model that made it.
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
        super().__init__(store)
        self._scorings = Scorings(
            self._roster, None if model is None else Model.load(model), backend, far, engine, embedder
        )
        self.claims = Claims(self._roster, self._scorings)

    def candidates(self, has_prompt: bool, mode: Mode | None = None) -> list[Profile]:
        self._roster.note_the_time()
        return self.claims.candidates(has_prompt, mode)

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

        Raises:
            UsageError: Nobody who could match is enrolled.
        """
        self._roster.note_the_time()
        claimed = self.claims.claimable(name, prompt is not None, mode)
        return self.claims.attempt_on(claimed, sample_rate, prompt, channel, far, backend, ranks=name is None)

    def visit(
        self, name: str | None = None, *, mode: Mode | None = None, far: float | None = None, learn: bool = False
    ) -> Visit:
        """Begins a visit of up to three tries, which are weighed together. This is the way to check someone in person.

        Args:
            name: Whom to verify. With no name it identifies.
            mode: Only a profile of this mode may match.
            far: The share of strangers' whole visits that may be accepted, in place of the verifier's rate.
            learn: If it opens, improve that person's profile and save it, before the result is returned.
        """
        return Visit(self.claims, name if name is None else self.enrolled(name), mode, far, learns=learn)

    def listen(
        self,
        name: str | None = None,
        *,
        ask: Callable[[str], object] = print,
        device: str | int | None = None,
        channel: int | None = None,
        mode: Mode | None = None,
    ) -> Result:
        """Runs a visit at the microphone, and returns its outcome. It does not limit visits: use `lockout`.

        Args:
            name: Whom to verify. With no name it identifies, among the challenge profiles if there are any.
            ask: Shows or speaks each request, such as "Say 4 0 9 1 7." Listening starts when it returns.
            device: The microphone's number, or part of its name.
            mode: Only a profile of this mode may match. The default is the person's strictest.

        Raises:
            MicrophoneError: The microphone is missing, frozen or dead.
        """
        from ..live.sessions import listen

        return listen(self.scoring().model, self.visit(name, mode=mode), ask, device, channel)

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
        mode: Mode | None = None,
    ) -> Result:
        """Asks whether a recording is of the named person. It does not limit attempts: use `lockout`.

        Args:
            audio: A path, a file's bytes, an open file, or an array with `sample_rate`.
            prompt: For a challenge profile, the digits that were asked for. Given as text, they never expire.
            channel: Counted from 0. The default is the channel with the clearest speech.
            far: In place of the verifier's false-accept rate. One that the calibration cannot support is refused.
            backend: In place of the verifier's backend.
            mode: Only a profile of this mode may match. Without it or a prompt, a passphrase comes before free speech.

        Raises:
            AudioError: The audio cannot be read.
            UsageError: Nobody has this name, or the prompt does not suit the profile.

        Example:
            >>> bool(verifier.verify("ann", "attempt.wav"))
            True
        """
        if not isinstance(name, str):
            raise UsageError("verify needs a name; to ask who is speaking, use identify")
        with self.claims.opened(audio, sample_rate, channel) as sound:
            attempt = self.stream(
                name, sample_rate=sound.sample_rate, prompt=prompt, far=far, backend=backend, mode=mode
            )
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
        mode: Mode | None = None,
    ) -> Result:
        """Asks who is speaking. The result's `name` is None for nobody. The arguments are as in `verify`.

        With a prompt only challenge profiles can match, and without one only the others. `far` is the chance that a
        stranger gets any name at all, so each person gets a share of it. `candidates` ranks the likeliest voices,
        whatever the verdict.

        Example:
            >>> verifier.identify("attempt.wav").name
            'ann'
        """
        with self.claims.opened(audio, sample_rate, channel) as sound:
            if not (claimed := self.candidates(prompt is not None, mode)):
                return Result("reject", "nobody_enrolled")
            attempt = self.claims.attempt_on(claimed, sound.sample_rate, prompt, None, far, backend, ranks=True)
            return attempt.push_all(sound).finish()
