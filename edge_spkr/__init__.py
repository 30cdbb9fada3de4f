"""Speaker verification that runs wholly on a small device."""

from .attempt import Attempt
from .core.delays import LockoutPolicy
from .enrolment import Enrolment
from .errors import AudioError, EdgeSpkrError, EnrolmentRefused, MicrophoneError, ModelError, StoreError, UsageError
from .prompts import Prompt
from .results import Candidate, LeftOut, Progress, Result
from .store.lockout import Lockout
from .store.roster import Person
from .terms import Backend, Mode, Reason, Verdict
from .verifier import Verifier
from .visit import Visit

__all__ = [
    "Attempt",
    "AudioError",
    "Backend",
    "Candidate",
    "EdgeSpkrError",
    "Enrolment",
    "EnrolmentRefused",
    "LeftOut",
    "Lockout",
    "LockoutPolicy",
    "MicrophoneError",
    "Mode",
    "ModelError",
    "Person",
    "Progress",
    "Prompt",
    "Reason",
    "Result",
    "StoreError",
    "UsageError",
    "Verdict",
    "Verifier",
    "Visit",
]
