"""The buttons, the keypad and the local command. They open the door with no help from the microphone or the model."""

from __future__ import annotations

import logging
import time

from ..clock import Clock
from ..core.delays import LockoutPolicy
from ..errors import EdgeSpkrError
from ..store import audit, codes
from ..store.audit import Entry
from ..store.database import Store
from ..store.lockout import Lockout, code_gate
from ..store.roster import Roster
from ..wording import ADVICE
from .calls import Calls
from .config import GATE, LockConfig
from .door import Door
from .keypad import read_line
from .reports import Reports

# For each number. The longest wait is 15 minutes, and a month of guessing finds a code of 6 digits 3 times in 1,000.
CODE_POLICY = LockoutPolicy(guesses_a_day=96, guesses_a_month=10_000)

log = logging.getLogger(__name__)


class Entrance:
    """Any thread may call it."""

    def __init__(self, config: LockConfig, door: Door, reports: Reports, clock: Clock | None = None) -> None:
        self._config, self._door, self._reports, self._clock = config, door, reports, clock
        self.store, self.calls = Store(config.store), Calls()
        self._roster, self._say = Roster(self.store), config.prompt.in_words
        door.on_fault = self.note_fault

    def _record(self, entry: Entry) -> None:
        if self.store.path.exists() or self._config.store is None:
            audit.record(self.store, entry, self._reports.attempt)
        else:  # perhaps on a disk that is not mounted, so nothing may be made in its place
            self._reports.attempt(entry)

    def _conclude(self, name: str | None, verdict: str, reason: str) -> None:
        entry = Entry(time.time(), GATE, name, verdict, reason)
        self._reports.visit(entry)
        self._record(entry)

    def note_fault(self, text: str) -> None:
        log.warning("fault: %s", text)
        self._record(Entry.note(GATE, "fault", text))

    def ring(self) -> None:
        self._reports.bell()
        self.calls.press()

    def open(self, how: str, name: str | None = None) -> bool:
        """Returns whether the door unlocked."""
        self.calls.door_was_opened()
        if unlocked := self._door.pulse(name or ""):
            self._conclude(name, "opened", how)
        return unlocked

    def typed(self, line: str) -> None:
        try:
            self._serve(line)
        except EdgeSpkrError as error:
            self.note_fault(str(error))
            self.calls.news.append(self._say("door_fault"))

    def _serve(self, line: str) -> None:
        if (typed := read_line(line)) is None:
            self.calls.news.append(self._say("wrong_code"))
        elif typed.number is None:
            self.ring()
        elif typed.code is not None:
            self.calls.news.append(self._try_code(typed.number, typed.code))
        elif name := codes.owner(self.store, typed.number):
            self.calls.press(name)
        else:
            self.calls.news.append(self._say("unknown_caller"))

    def _try_code(self, number: int, code: str) -> str:
        """Returns what to say."""
        lockout = Lockout(self.store, code_gate(number), CODE_POLICY, self._clock)
        if not lockout.count():
            return f"{self._say('too_many_failures')} {self._say.wait(lockout.seconds_left())}"
        if (name := codes.whose_code(self.store, number, code)) is None:
            self._conclude(codes.owner(self.store, number), "reject", "wrong_code")
            if seconds := lockout.seconds_left():
                self._record(Entry.lockout(GATE, codes.owner(self.store, number), seconds, "wrong_codes"))
            return self._say("wrong_code")
        if reason := self._roster.kept_out().get(name):
            self._conclude(name, "reject", reason)
            return self._say.advice(reason, ADVICE[reason])
        unlocked = self.open("code", name)
        lockout.settle()
        Lockout(self.store, GATE, self._config.lockout, self._clock).forgive(name)
        return self._say("welcome", name=name) if unlocked else self._say("door_fault")
