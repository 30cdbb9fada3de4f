"""The words that results and options are made of, so that a type checker catches a misspelt one."""

from typing import Literal

Mode = Literal["free", "phrase", "challenge"]
Backend = Literal["default", "embedding", "vq", "gmm", "svm", "classic", "dtw", "hmm"]
Verdict = Literal["reject", "retry", "accept"]
Reason = Literal[
    "other_voice",
    "other_words",
    "match",
    "no_speech",
    "too_short",
    "too_noisy",
    "clipped",
    "audio_lost",
    "other_bandwidth",
    "uncalibrated",
    "too_long",
    "too_few_takes",
    "voices_differ",
    "words_differ",
    "slowed_down",
    "sped_up",
    "narrow_band",
    "steady_sound",
    "enrol_again",
    "other_talk",
    "repeated_take",
    "prompt_expired",
    "whispered",
    "swapped_samples",
    "nobody_enrolled",
    "unknown_name",
    "disabled",
    "expired",
    "clock_behind",
    "not_yet",
    "outside_hours",
]
