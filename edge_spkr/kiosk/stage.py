"""The kiosk's one microphone and screen. One job has them at a time, and only while the page that began it keeps
asking."""

from __future__ import annotations

import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from ..access.gate import Cancelled
from ..errors import EdgeSpkrError, UsageError
from ..live.levels import level_db
from ..live.microphone import Block, BlockSource
from ..live.utterances import Listener
from ..verifier import Verifier

PAGE_GONE_SECONDS = 2.0
SHOWN_SECONDS = 10.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Screen:
    state: str = "idle"  # or "listening", or a verdict
    title: str = ""
    text: str = ""
    digits: str = ""
    percent: int | None = None
    count: str = ""
    tries: str = ""  # such as "Try 2 of 3"
    wants_name: bool = False  # the way on is to give a name, or to correct it
    question: str = ""  # for the admin to answer
    offers_enrolment: bool = False  # the way on is to enrol again
    level: float = 0.0
    busy: bool = False
    job: str = ""


class Stage:
    def __init__(
        self,
        verifier: Verifier,
        open_microphone: Callable[[], AbstractContextManager[BlockSource]],
        on_fault: Callable[[str], None],
    ) -> None:
        self._verifier, self._open_microphone, self._on_fault = verifier, open_microphone, on_fault
        self._screen, self._ended_at, self._asked_at = Screen(), 0.0, 0.0
        self._busy, self._cancelled = threading.Lock(), threading.Event()

    @property
    def job(self) -> str:
        return self._screen.job

    def screen(self, job: str) -> Screen:
        """A greeting is not left for whoever asks later."""
        screen = self._screen
        if job != screen.job or (not screen.busy and time.monotonic() - self._ended_at > SHOWN_SECONDS):
            return Screen()
        self._asked_at = time.monotonic()
        return screen

    def show(self, screen: Screen) -> None:
        self._screen = replace(screen, busy=True, job=self.job)

    def cancel(self, job: str) -> None:
        if job == self.job:
            self._cancelled.set()

    def start(self, work: Callable[[Listener], Screen]) -> Screen:
        if not self._busy.acquire(timeout=PAGE_GONE_SECONDS + 0.5):  # long enough for an abandoned job to end
            raise UsageError("The kiosk is busy. Wait a moment.")
        self._cancelled.clear()
        self._asked_at = time.monotonic()
        self._screen = starting = Screen("idle", "One moment", busy=True, job=secrets.token_urlsafe())
        threading.Thread(target=self._run, args=[work], daemon=True).start()
        return starting

    def _run(self, work: Callable[[Listener], Screen]) -> None:
        ending, fault = Screen("retry", "Out of order", "Please tell a member of staff."), None
        try:
            with self._open_microphone() as source:
                listener = Listener(source, self._verifier.scoring().model, self._watch)
                listener.hear()
                ending = work(listener)
        except Cancelled:
            ending = Screen("idle", "Cancelled")
        except Exception as error:
            fault = str(error) if isinstance(error, EdgeSpkrError) else repr(error)
            self._on_fault(fault)
        finally:
            self._ended_at, self._screen = time.monotonic(), replace(ending, job=self.job)
            self._busy.release()
        if fault:
            log.warning("fault: %s", fault)  # last, as standard error may have stalled too

    def _watch(self, block: Block) -> None:
        if self._cancelled.is_set() or time.monotonic() - self._asked_at > PAGE_GONE_SECONDS:
            raise Cancelled
        self._screen = replace(self._screen, level=max(1 + max(map(level_db, block.samples.T)) / 70, 0))
