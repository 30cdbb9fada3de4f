/* The enums as text, in the order of edge_spkr.h. */
#include "edge_spkr.h"

#define NAME(value) ((size_t)(value) < sizeof names / sizeof *names ? names[value] : "unknown")

const char *spkr_status_name(spkr_status status) {
    static const char *const names[] = {"ok",          "bad_argument", "bad_memory",       "bad_rate",
                                        "wrong_kind",  "truncated",    "damaged",          "newer_format",
                                        "other_model", "unsupported",  "unsupported_rate", "bad_prompt",
                                        "bad_text",    "bad_vector",   "wrong_state"};
    return NAME(status);
}

const char *spkr_verdict_name(spkr_verdict verdict) {
    static const char *const names[] = {"reject", "retry", "accept"};
    return NAME(verdict);
}

const char *spkr_reason_name(spkr_reason reason) {
    static const char *const names[] = {
        "other_voice",   "other_words",  "match",           "no_speech",      "too_short",   "too_noisy",
        "clipped",       "audio_lost",   "other_bandwidth", "uncalibrated",   "too_long",    "too_few_takes",
        "voices_differ", "words_differ", "slowed_down",     "sped_up",        "narrow_band", "steady_sound",
        "enrol_again",   "other_talk",   "repeated_take",   "prompt_expired", "whispered",   "swapped_samples"};
    return NAME(reason);
}
