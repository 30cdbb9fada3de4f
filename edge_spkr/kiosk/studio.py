"""Enrolling at the kiosk's own microphone and screen."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial

from ..access.admin.pin import IDLE_SECONDS
from ..access.admin.site import Plan
from ..audio.sources import Audio
from ..clock import uptime
from ..enrolment import Enrolment
from ..errors import EnrolmentRefused, UsageError
from ..live.guide import gather_takes
from ..live.utterances import Listener
from ..results import Progress
from ..verifier import Verifier
from .stage import Screen, Stage

# Added takes that are unlike the profile: the profile is what no longer suits the person.
_UNLIKE_THE_PROFILE = {"voices_differ", "words_differ", "other_voice", "other_words", "other_bandwidth", "too_long"}


class Studio:
    def __init__(self, verifier: Verifier, stage: Stage) -> None:
        self._verifier, self._stage = verifier, stage
        self._held: tuple[str, float, Enrolment] | None = None  # by its job, until the admin answers or is signed out

    def start(self, plan: Plan) -> Screen:
        self._held = None
        enrolment = self._verifier.enrolment(**asdict(plan))
        return self._stage.start(partial(self._gather, plan, enrolment))

    def _ask(self, progress: Progress) -> None:
        digit = progress.digit or ""
        self._stage.show(
            Screen("listening", progress.request, progress.advice, digit, progress.percent, progress.count)
        )

    def _gather(self, plan: Plan, enrolment: Enrolment, listener: Listener) -> Screen:
        try:
            takes = gather_takes(enrolment, listener, self._ask)
            twin = None if plan.add else self._verifier.sounds_like(Audio.joined(takes), other_than=plan.name)
            if twin:
                self._held = self._stage.job, uptime(), enrolment
                question = f"This voice seems to be enrolled already, as {twin}. Enrol it as {plan.name} too?"
                return Screen("retry", "Not enrolled yet", question=question)
            enrolment.finish()
        except EnrolmentRefused as refusal:
            offers_enrolment = plan.add and refusal.reason in _UNLIKE_THE_PROFILE
            return Screen("retry", "Nothing was saved", str(refusal), offers_enrolment=offers_enrolment)
        except UsageError as error:  # such as a name that was taken meanwhile
            return Screen("retry", "Nothing was saved", str(error))
        return Screen("accept", f"The takes were added to {plan.name}" if plan.add else f"{plan.name} is enrolled")

    def settle_duplicate(self, job: str, keep: bool) -> None:
        held, self._held = self._held, None
        if not keep:
            return
        if not held or held[0] != job or uptime() - held[1] > IDLE_SECONDS:
            raise UsageError("That enrolment is no longer waiting. Start it again.")
        held[2].finish()
