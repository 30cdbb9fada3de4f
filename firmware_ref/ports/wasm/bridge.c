/* The core for one owner, with fixed buffers and whole-number arguments, so that JavaScript needs no struct layouts. */
#include <string.h>

#include "edge_spkr_tools.h"

#define EXPORT(name) __attribute__((export_name(#name))) name
#define BLOCK 4096

static uint32_t model_bytes[1 << 20], amendment_bytes[1 << 18], profile_bytes[SPKR_MOST_PROFILE_BYTES / 4],
    written_bytes[SPKR_MOST_PROFILE_BYTES / 4];
static SPKR_MEMORY(model_memory, SPKR_MODEL_BYTES);
static SPKR_MEMORY(profile_memory, SPKR_PROFILE_BYTES);
static SPKR_MEMORY(visit_memory, SPKR_VISIT_BYTES(1));
static SPKR_MEMORY(work, 1 << 21);
static int32_t samples[BLOCK];
static char digits[16], prompt[SPKR_PROMPT_DIGITS + 1];

static spkr_model *model;
static spkr_profile *profile;
static spkr_visit *visit;
static spkr_attempt *attempt;
static spkr_enrolment *enrolment;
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
void *EXPORT(written_buffer)(void) { return written_bytes; }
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
FIELD(result, is_guess)
FIELD(progress, reason)
FIELD(progress, percent)
FIELD(progress, next_digit)
FIELD(progress, takes)
FIELD(progress, takes_wanted)
FIELD(progress, kept)
FIELD(progress, gave_up)

#define OWNER 1 /* the lockout's number for the one person here */
void *EXPORT(lockout_buffer)(void) { return &lockout; }
size_t EXPORT(lockout_words)(void) { return sizeof lockout / sizeof(uint32_t); }
void EXPORT(count_failure)(void) { spkr_lockout_count(&lockout, NULL); }
void EXPORT(serve_delay)(uint32_t elapsed_ms) { spkr_lockout_serve(&lockout, NULL, elapsed_ms); }
void EXPORT(refund_failure)(uint32_t prompts) { spkr_lockout_refund(&lockout, prompts); }
void EXPORT(note_refused)(int32_t best_score_q12) {
    spkr_lockout_refused(&lockout, NULL, best_score_q12 > SPKR_LIKELY_Q12 ? OWNER : 0);
}
void EXPORT(note_opened)(void) { spkr_lockout_opened(&lockout, NULL, OWNER); }
int EXPORT(is_besieged)(void) { return spkr_lockout_is_besieged(&lockout, NULL); }

int EXPORT(open_model)(size_t size) {
    return (int)spkr_model_open(model_memory, sizeof model_memory, model_bytes, size, &model);
}
int EXPORT(amend_model)(size_t size) { return (int)spkr_model_amend(model, amendment_bytes, size); }
uint64_t EXPORT(model_identity)(void) { return spkr_model_identity(model); }
int EXPORT(open_profile)(size_t size) {
    return (int)spkr_profile_open(profile_memory, sizeof profile_memory, model, profile_bytes, size, &profile);
}
int EXPORT(profile_mode)(void) { return (int)spkr_profile_mode(profile); }

int EXPORT(profile_is_covered)(void) { return spkr_profile_is_covered(profile); }

int EXPORT(begin_visit)(void) { return (int)spkr_visit_init(visit_memory, sizeof visit_memory, 1, &visit); }
int EXPORT(tries_left)(void) { return visit ? spkr_visit_tries_left(visit) : 0; }
int EXPORT(next_step)(uint32_t random) { return (int)(visit ? spkr_visit_next(visit, random, prompt) : SPKR_REFUSE); }
char *EXPORT(prompt_buffer)(void) { return prompt; }

/* These two return the size of the profile in the written buffer, or 0 if there is none. */
size_t EXPORT(learn_from_visit)(void) {
    spkr_lesson lesson;
    size_t size = 0;
    if (visit && spkr_visit_lesson(visit, &lesson)) spkr_profile_learn(profile, &lesson, NULL, written_bytes, &size);
    return size;
}
size_t EXPORT(forget_lessons)(void) {
    size_t size = 0;
    spkr_profile_learn(profile, NULL, NULL, written_bytes, &size);
    return size;
}

int EXPORT(begin_attempt)(int32_t rate) {
    spkr_attempt_options options = {.rate = rate};
    spkr_claim claim = {profile, digits[0] ? digits : NULL};
    enrolment = NULL;
    spkr_status status = spkr_attempt_init(work, sizeof work, model, &options, &claim, 1, &attempt);
    if (status == SPKR_OK) status = visit ? spkr_visit_add(visit, attempt) : SPKR_WRONG_STATE;
    if (status != SPKR_OK) attempt = NULL;
    return (int)status;
}

/* Whether to stop listening. */
int EXPORT(push_attempt)(size_t count) {
    return !attempt || spkr_attempt_push(attempt, samples, count) || spkr_attempt_is_over(attempt);
}

int EXPORT(finish_attempt)(int is_late) {
    memset(&result, 0, sizeof result);
    if (attempt && is_late) spkr_attempt_prompt_expired(attempt);
    return (int)(attempt ? spkr_attempt_result(attempt, spkr_attempt_finish(attempt), &result) : SPKR_WRONG_STATE);
}

int EXPORT(begin_enrolment)(int mode, int extends) {
    spkr_enrolment_options options = {.mode = (spkr_mode)mode, .extend = extends ? profile : NULL, .guided = 1};
    attempt = NULL;
    memset(&progress, 0, sizeof progress);
    const spkr_status status = spkr_enrolment_init(work, sizeof work, model, &options, &enrolment);
    if (status == SPKR_OK) spkr_enrolment_progress(enrolment, &progress);
    return (int)status;
}

int EXPORT(begin_take)(int32_t rate) {
    return (int)(enrolment ? spkr_enrolment_begin_take(enrolment, rate, digits[0] ? digits : NULL) : SPKR_WRONG_STATE);
}

int EXPORT(push_take)(size_t count) { return !enrolment || spkr_enrolment_push(enrolment, samples, count); }

int EXPORT(end_take)(void) {
    return (int)(enrolment ? spkr_enrolment_end_take(enrolment, &progress) : SPKR_WRONG_STATE);
}

/* The new profile's size in the written buffer, or 0 if the enrolment was refused. */
size_t EXPORT(finish_enrolment)(void) {
    size_t size = 0;
    if (enrolment) spkr_enrolment_finish(enrolment, written_bytes, &size, &progress);
    return size;
}
