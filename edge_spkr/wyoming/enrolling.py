"""Enrols one person from what is said to the satellites, where others may speak too."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable

import numpy as np

from ..enrolment import Enrolment
from ..errors import EnrolmentRefused

MOST_LEFT_OUT = 5  # no command is acted on meanwhile, so it must end

log = logging.getLogger(__name__)


class Enrolling:
    """Any thread may add takes."""

    def __init__(self, begin: Callable[[], Enrolment]) -> None:
        self._begin, self._enrolment = begin, begin()
        self.name, self.is_over = self._enrolment.name, False
        self._takes: list[tuple[np.ndarray, int]] = []  # the good ones, to begin again with
        self._offered: list[int] = []  # the number by which the enrolment knows each
        self._count, self._left_out = 0, 0
        self._turn = threading.Lock()

    def add(self, samples: np.ndarray, sample_rate: int) -> None:
        with self._turn:
            if self.is_over:
                return
            self._offer(samples, sample_rate)
            advice = self._enrolment.progress.advice
            while self._enrolment.progress.percent == 100 and not self.is_over:
                self._finish()
            if self._enrolment.progress.gave_up and not self.is_over:
                self._give_up(advice)
            if not self.is_over:
                log.info("Enrolling %s: %d%%. %s", self.name, self._enrolment.progress.percent, advice)

    def _offer(self, samples: np.ndarray, sample_rate: int) -> None:
        if self._enrolment.add(samples, sample_rate=sample_rate).kept:
            self._takes.append((samples, sample_rate))
            self._offered.append(self._count)
        self._count += 1

    def _finish(self) -> None:
        try:
            self._enrolment.finish()
        except EnrolmentRefused as refusal:
            self._go_on_after(refusal)
        else:
            self._end()
            log.info("Enrolled %s.", self.name)

    def _go_on_after(self, refusal: EnrolmentRefused) -> None:
        if refusal.take is None or self._left_out == MOST_LEFT_OUT:
            self._give_up(str(refusal))
            return
        log.info("Left out %s", refusal)
        rest = [take for take, number in zip(self._takes, self._offered, strict=True) if number != refusal.take]
        self._enrolment, self._takes, self._offered, self._count = self._begin(), [], [], 0
        self._left_out += 1
        for take in rest:
            self._offer(*take)

    def _give_up(self, cause: str) -> None:
        self._end()
        log.warning("%s was not enrolled, and commands are acted on again: %s", self.name, cause)

    def _end(self) -> None:
        self.is_over, self._takes = True, []
