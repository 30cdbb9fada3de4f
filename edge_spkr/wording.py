"""What a speaker is told. The terminal, the lock, the kiosk and the phone all use these words."""

from __future__ import annotations

import math

from .terms import Mode, Reason

# Every reason, with what to tell the speaker.
ADVICE: dict[Reason, str] = {
    "other_voice": "The voice does not match.",
    "other_words": "The words do not match.",
    "match": "",
    "no_speech": "No speech was heard. Speak up, closer to the microphone.",
    "too_short": "The speech was too short. Say a little more.",
    "too_noisy": "It is too noisy. Move closer, or wait for quiet.",
    "clipped": "It was too loud, and the audio clipped. Step back, or lower the gain.",
    "audio_lost": "Some audio was lost. Try again.",
    "other_bandwidth": "This audio or the enrolment lacks treble, as at 8 or 11 kHz. Record both the same way.",
    "uncalibrated": "There is no threshold for this yet. Run: edge-spkr calibrate FOLDER",
    "too_long": "That is too long. A take may hold 8 s of words, and an enrolment 64 takes.",
    "too_few_takes": "More takes are needed: three of a phrase, or three of each digit.",
    "voices_differ": "This take sounds like another person, in whole or in part.",
    "words_differ": "This take does not say the same words as the others.",
    "slowed_down": "The speech is slowed down: the sample rate is wrong, or stereo is being read as mono.",
    "sped_up": "The speech is sped up: the sample rate is wrong.",
    "narrow_band": "The band is too narrow, even for a telephone. Uncover the microphone, or use another.",
    "steady_sound": "A steady sound, such as a hum or a whine, is too loud. Stop it, or move the microphone away.",
    "enrol_again": "This profile was made by an earlier release, from audio that it cannot judge safely. Enrol again.",
    "other_talk": "Other talk was heard, such as a television. Turn it off or come closer, and say only what is asked.",
    "repeated_take": "A recording comes twice, in whole or in part. Record each take anew, while no device speaks.",
    "prompt_expired": "The prompt ran out, or was used before. Try again with a new one.",
    "whispered": "That sounded like a whisper. Speak up, in your ordinary voice.",
    "swapped_samples": "The audio driver swaps or repeats samples. Check its word order and rate, and enrol again.",
    "nobody_enrolled": "Nobody is enrolled who could match. Challenge profiles need a prompt.",
    "unknown_name": "Nobody is enrolled under that name.",
    "disabled": "This person is disabled.",
    "expired": "This guest's time has ended.",
    "clock_behind": "The device's clock has gone backwards, so a guest's time cannot be checked.",
    "not_yet": "This guest's time has not begun.",
    "outside_hours": "This is outside the guest's days or hours.",
}
ONCE_MORE = "Once more, please."
NOT_RECOGNISED = "Not recognised."  # never which check failed: that would help a guesser
FINAL_REASONS: set[Reason] = {
    "uncalibrated",
    "enrol_again",
    "nobody_enrolled",
    "disabled",
    "expired",
    "clock_behind",
    "not_yet",
    "outside_hours",
}

SHORT_PHRASE = "The phrase is too short. Choose one that takes over a second to say, such as four or more syllables."
DROPPED_ZERO = "A spreadsheet drops a leading 0: format the column as text, or put spaces between the digits."
DROPPED_TAKE = "One take was unlike the others, so please say it once more."
# For the first take, and the later ones.
TAKE_REQUESTS: dict[Mode, tuple[str, str]] = {
    "free": ("Talk about anything, or read aloud", "Keep talking"),
    "phrase": ("Say your passphrase", "Say your passphrase again"),
    "challenge": ("Say this digit", "Say this digit"),
}


def duration(seconds: float) -> str:
    count, unit = math.ceil(seconds), "second"
    for larger in ("minute", "hour"):
        if count > 120:
            count, unit = math.ceil(count / 60), larger
    return f"{count} {unit}{'s' * (count != 1)}"
