"""Enrols one person from what is said to the satellites, where others may speak too."""

from __future__ import annotations

import logging
import threading

import numpy as np

from ..enrolment import Enrolment
from ..errors import EnrolmentRefused

log = logging.getLogger(__name__)


class Enrolling:
    """Any thread may add takes. No command is acted on until it is over."""

    def __init__(self, enrolment: Enrolment) -> None:
        self._enrolment, self.name, self.is_over = enrolment, enrolment.name, False
        self._turn = threading.Lock()

    def add(self, samples: np.ndarray, sample_rate: int) -> None:
        with self._turn:
            if self.is_over:
                return
            before = self._enrolment.progress.left_out
            progress = self._enrolment.add(samples, sample_rate=sample_rate)
            for take in progress.left_out:
                if take not in before:
                    log.info("Left out %s", take)
            log.info("Enrolling %s: %d%%.", self.name, progress.percent)
            if progress.percent == 100 or progress.gave_up:
                self._finish()

    def _finish(self) -> None:
        self.is_over = True
        try:
            log.info("Enrolled %s.", self._enrolment.finish().name)
        except EnrolmentRefused as refusal:
            log.warning("%s was not enrolled, and commands are acted on again: %s", self.name, refusal)
