/* The core for one owner, with fixed buffers and whole-number arguments, so that JavaScript needs no struct layouts. */
#include <string.h>

#include "edge_spkr.h"

#define EXPORT(name) __attribute__((export_name(#name))) name
#define BLOCK 4096

static uint32_t model_bytes[1 << 20], amendment_bytes[1 << 16], profile_bytes[SPKR_MOST_PROFILE_BYTES / 4];
static uint64_t model_memory[512], profile_memory[32], frontend_memory[20000], work[110000];
static int32_t samples[BLOCK];
static char digits[16];
static spkr_model *model;
static spkr_profile *profile;
static spkr_frontend *frontend;
static spkr_attempt *attempt;
static spkr_enrolment *enrolment;
static spkr_endpointer endpointer;
static spkr_lockout lockout;
static spkr_result result;
static spkr_progress progress;

int memcmp(const void *a, const void *b, size_t size) {
    for (const unsigned char *x = a, *y = b; size--; x++, y++)
        if (*x != *y) return *x - *y;
    return 0;
}

void *EXPORT(model_buffer)(size_t size) { return size <= sizeof model_bytes ? model_bytes : NULL; }
void *EXPORT(amendment_buffer)(size_t size) { return size <= sizeof amendment_bytes ? amendment_bytes : NULL; }
void *EXPORT(profile_buffer)(size_t size) { return size <= sizeof profile_bytes ? profile_bytes : NULL; }
void *EXPORT(sample_buffer)(size_t count) { return count <= BLOCK ? samples : NULL; }
void *EXPORT(digit_buffer)(size_t length) { return length < sizeof digits ? memset(digits, 0, sizeof digits) : NULL; }

/* JavaScript reads each field by its name. */
#define FIELD(object, name) \
    __attribute__((export_name(#object "." #name))) int32_t object##_##name(void) { return (int32_t)object.name; }
FIELD(result, verdict)
FIELD(result, reason)
FIELD(result, score_q12)
FIELD(result, threshold_q12)
FIELD(result, word_score_q12)
FIELD(result, word_threshold_q12)
FIELD(progress, reason)
FIELD(progress, percent)
FIELD(progress, next_digit)
FIELD(lockout, failures)
FIELD(lockout, wait_ms)

void EXPORT(load_lockout)(uint32_t failures, uint32_t wait_ms) { lockout = (spkr_lockout){failures, wait_ms}; }
void EXPORT(count_attempt)(void) { spkr_lockout_count(&lockout, SPKR_LONGEST_DELAY_MS); }
void EXPORT(serve_delay)(uint32_t elapsed_ms) { spkr_lockout_serve(&lockout, elapsed_ms); }

int EXPORT(open_model)(size_t size) {
    return (int)spkr_model_open(model_memory, sizeof model_memory, model_bytes, size, &model);
}
/* An amendment for some other model is no error. */
int EXPORT(amend_model)(size_t size) {
    spkr_status status = spkr_model_amend(model, amendment_bytes, size);
    return (int)(status == SPKR_OTHER_MODEL ? SPKR_OK : status);
}
uint64_t EXPORT(model_identity)(void) { return spkr_model_identity(model); }
int EXPORT(open_profile)(size_t size) {
    return (int)spkr_profile_open(profile_memory, sizeof profile_memory, model, profile_bytes, size, &profile);
}
int EXPORT(profile_mode)(void) { return (int)spkr_profile_mode(profile); }

int EXPORT(profile_is_covered)(void) { return spkr_profile_is_covered(profile); }

int EXPORT(begin_listening)(int32_t rate) {
    return (int)spkr_frontend_init(frontend_memory, sizeof frontend_memory, model, rate, &frontend);
}

void EXPORT(begin_utterance)(void) { memset(&endpointer, 0, sizeof endpointer); }

/* Whether the utterance has started. */
int EXPORT(hear)(size_t count) {
    static spkr_frame frames[BLOCK * 100 / SPKR_LOWEST_RATE + 2];
    size_t made = spkr_frontend_push(frontend, samples, count, frames, sizeof frames / sizeof *frames);
    return spkr_endpointer_push(&endpointer, model, frames, made);
}

int EXPORT(utterance_ended)(int32_t pause_ms, int32_t longest_ms) {
    return spkr_endpointer_ended(&endpointer, pause_ms, longest_ms);
}

int EXPORT(begin_attempt)(int32_t rate) {
    spkr_attempt_options options = {.rate = rate};
    spkr_claim claim = {profile, digits[0] ? digits : NULL};
    enrolment = NULL;
    return (int)spkr_attempt_init(work, sizeof work, model, &options, &claim, 1, &attempt);
}

int EXPORT(push_attempt)(size_t count) { return attempt && spkr_attempt_push(attempt, samples, count); }

int EXPORT(finish_attempt)(int audio_lost) {
    memset(&result, 0, sizeof result);
    if (attempt && audio_lost) spkr_attempt_audio_lost(attempt);
    return (int)(attempt ? spkr_attempt_result(attempt, spkr_attempt_finish(attempt), &result) : SPKR_WRONG_STATE);
}

int EXPORT(begin_enrolment)(int mode) {
    spkr_enrolment_options options = {.mode = (spkr_mode)mode};
    attempt = NULL;
    memset(&progress, 0, sizeof progress);
    return (int)spkr_enrolment_init(work, sizeof work, model, &options, &enrolment);
}

int EXPORT(begin_take)(int32_t rate) {
    return (int)(enrolment ? spkr_enrolment_begin_take(enrolment, rate, digits[0] ? digits : NULL) : SPKR_WRONG_STATE);
}

void EXPORT(push_take)(size_t count) {
    if (enrolment) spkr_enrolment_push(enrolment, samples, count);
}

int EXPORT(end_take)(void) {
    return (int)(enrolment ? spkr_enrolment_end_take(enrolment, &progress) : SPKR_WRONG_STATE);
}

/* The profile's size in its buffer, or 0 if the enrolment was refused. */
size_t EXPORT(finish_enrolment)(void) {
    size_t size = 0;
    profile = NULL;
    if (enrolment) spkr_enrolment_finish(enrolment, profile_bytes, &size, &progress);
    return size;
}
