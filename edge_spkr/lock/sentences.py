"""All that the lock says, in the language of its voice."""

from __future__ import annotations

import math
import re
from pathlib import Path

from ..errors import UsageError
from ..settings import read_toml
from ..terms import Reason
from ..wording import ADVICE, NOT_RECOGNISED, ONCE_MORE, TAKE_REQUESTS

TRANSLATIONS = Path(__file__).parents[1] / "data" / "sentences.toml"
ENGLISH = {
    "say_digits": "Say {digits}.",
    "speak_now": "Speak now.",
    "once_more": ONCE_MORE,
    "welcome": "Welcome, {name}.",
    "not_recognised": NOT_RECOGNISED,
    "cannot_judge": "That could not be judged.",
    "too_many_failures": "Too many failed attempts.",
    "voice_stopped": "Voice entry is stopped, after a long run of failed attempts.",
    "wait_seconds": "Wait {count} seconds.",
    "wait_minutes": "Wait {count} minutes.",
    "wait_hours": "Wait {count} hours.",
    "use_code": "You can use your code.",
    "wrong_code": "Wrong code.",
    "unknown_caller": "Nobody is enrolled for that number or button.",
    "door_fault": "The door has a fault.",
    "microphone_fault": "The microphone has a fault.",
    "enrolling": "Enrolling {name}. Speak after each beep.",
    "free_first": f"{TAKE_REQUESTS['free'][0]}.",
    "free_again": f"{TAKE_REQUESTS['free'][1]}.",
    "phrase_first": f"{TAKE_REQUESTS['phrase'][0]}.",
    "phrase_again": f"{TAKE_REQUESTS['phrase'][1]}.",
    "enrolled": "{name} is enrolled.",
    "not_enrolled": "Nothing was saved.",
    "sound_check": "This is the door. Speak after the beep.",
}
_BLANK = re.compile(r"\{(\w*)\}")


def check_sentences(own: dict[str, str]) -> None:
    for key, text in own.items():
        if key not in ENGLISH and key not in ADVICE:
            raise UsageError(f"unknown key prompt.sentences.{key}; edge-spkr lock CONFIG --sentences lists them")
        if unknown := set(_BLANK.findall(text)) - set(_BLANK.findall(ENGLISH.get(key, ""))):
            raise UsageError(f"prompt.sentences.{key} cannot have {{{unknown.pop()}}} in it")
        if key == "say_digits" and "{digits}" not in text:
            raise UsageError("prompt.sentences.say_digits needs {digits} in it")


class Sentences:
    """The config's own come first, then those shipped for the voice's language, then English."""

    def __init__(self, voice: str, own: dict[str, str]) -> None:
        language = re.split(r"[-+]", voice.lower().removeprefix("mb-"))[0]
        self._is_english = language.startswith("en")
        self._chosen = ({} if self._is_english else read_toml(TRANSLATIONS).get(language, {})) | own

    @property
    def untranslated(self) -> list[str]:
        return [] if self._is_english else [key for key in ENGLISH if key not in self._chosen]

    def everything(self) -> dict[str, str]:
        return ENGLISH | {reason: text for reason, text in ADVICE.items() if text} | self._chosen

    def __call__(self, key: str, **blanks: object) -> str:
        return _BLANK.sub(lambda found: str(blanks[found[1]]), self._chosen.get(key, ENGLISH[key]))

    def advice(self, reason: Reason, english: str) -> str:
        """Another language's voice never reads out English advice."""
        return self._chosen.get(reason, english if self._is_english else self("cannot_judge"))

    def wait(self, seconds: float) -> str:
        if seconds <= 120:
            return self("wait_seconds", count=max(math.ceil(seconds), 2))
        if seconds <= 120 * 60:
            return self("wait_minutes", count=math.ceil(seconds / 60))
        return self("wait_hours", count=math.ceil(seconds / 3600))
