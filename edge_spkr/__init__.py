"""Speaker verification that runs wholly on a small device."""

from .attempt import Attempt
from .enrolment import Enrolment
from .errors import AudioError, EdgeSpkrError, EnrolmentRefused, MicrophoneError, ModelError, StoreError, UsageError
from .prompts import Prompt
from .results import Progress, Result
from .store.roster import Person
from .verifier import Verifier

__all__ = [
    "Attempt",
    "AudioError",
    "EdgeSpkrError",
    "Enrolment",
    "EnrolmentRefused",
    "MicrophoneError",
    "ModelError",
    "Person",
    "Progress",
    "Prompt",
    "Result",
    "StoreError",
    "UsageError",
    "Verifier",
]
