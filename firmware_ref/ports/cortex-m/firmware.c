/* A whole lock for one person: it finds the speech, runs a visit, counts failures and enrols, all through board.h. */
#include "board.h"

/* Written by `edge-spkr-tools export`. */
extern const uint8_t spkr_model_data[];
extern const size_t spkr_model_data_size;

#ifndef CAN_ENROL
#define CAN_ENROL 1 /* without it the lock needs far less RAM, and takes a profile that was made elsewhere */
#endif

#define OWNER 1 /* the one voice that the lockout knows */

/* Visits and enrolments share one work area. */
static SPKR_MEMORY(work, CAN_ENROL ? SPKR_MOST_PROFILE_BYTES + SPKR_ENROLMENT_BYTES : SPKR_ATTEMPT_BYTES);
static SPKR_MEMORY(model_memory, SPKR_MODEL_BYTES);
static SPKR_MEMORY(profile_memory, SPKR_PROFILE_BYTES);
static SPKR_MEMORY(visit_memory, SPKR_VISIT_BYTES(1));
static spkr_enrolment *enrolment;
static spkr_lockout lockout;
static size_t work_used;

/* Returns the time since the last call. */
static uint32_t serve_lockout(void) {
    const uint32_t elapsed_ms = board_elapsed_ms();
    spkr_lockout_serve(&lockout, NULL, elapsed_ms);
    return elapsed_ms;
}

static spkr_status hear_try(const spkr_model *model, spkr_visit *visit, spkr_claim claim, spkr_result *result) {
    const int needs_hmm = !SPKR_WITH_DTW && spkr_profile_mode(claim.profile) == SPKR_PHRASE;
    const spkr_attempt_options options = {.rate = BOARD_RATE,
                                          .backend = needs_hmm ? SPKR_BACKEND_HMM : SPKR_BACKEND_DEFAULT};
    spkr_attempt *attempt;
    enrolment = NULL;
    work_used = spkr_attempt_size(model, &options, &claim, 1);
    spkr_status status = spkr_attempt_init(work, sizeof work, model, &options, &claim, 1, &attempt);
    if (status == SPKR_OK) status = spkr_visit_add(visit, attempt);
    if (status != SPKR_OK) return status;
    const int32_t *samples;
    for (int count; !spkr_attempt_is_over(attempt) && (count = board_audio(&samples)) != 0;) {
        if (count < 0) spkr_attempt_audio_lost(attempt);
        else spkr_attempt_push(attempt, samples, (size_t)count);
    }
    if (serve_lockout() > SPKR_ANSWER_MS && claim.prompt) spkr_attempt_prompt_expired(attempt);
    return spkr_attempt_result(attempt, spkr_attempt_finish(attempt), result);
}

typedef struct {
    int opens, guesses;
    uint32_t prompts, voice; /* that it sounded like: OWNER, or 0 */
} visit_outcome;

static visit_outcome hear_visit(const spkr_model *model) {
    size_t size;
    const void *stored = board_profile(&size);
    spkr_profile *profile;
    spkr_visit *visit = NULL;
    spkr_result result = {.verdict = SPKR_REJECT};
    visit_outcome outcome = {0};
    spkr_status status = spkr_profile_open(profile_memory, sizeof profile_memory, model, stored, size, &profile);
    if (status == SPKR_OK) status = spkr_visit_init(visit_memory, sizeof visit_memory, 1, &visit);
    if (status != SPKR_OK) board_show_result(status, &result, 0);
    for (int asked = 0; status == SPKR_OK; asked++) {
        char digits[SPKR_PROMPT_DIGITS + 1];
        const spkr_step step = spkr_visit_next(visit, board_random(), digits);
        outcome.opens = step == SPKR_OPEN;
        if (step != SPKR_ASK) break;
        const spkr_claim claim = {profile, spkr_profile_mode(profile) == SPKR_CHALLENGE ? digits : NULL};
        outcome.prompts += claim.prompt != NULL;
        serve_lockout(); /* the time for an answer starts here */
        board_ask(claim.prompt, asked > 0);
        status = hear_try(model, visit, claim, &result);
        outcome.guesses += result.is_guess;
        if (result.is_guess && result.score_q12 > SPKR_LIKELY_Q12) outcome.voice = OWNER;
        board_show_result(status, &result, work_used);
    }
    return outcome;
}

static void answer_the_door(const spkr_model *model) {
    serve_lockout();
    /* Saved as a failure before it is heard, so that cutting the power undoes nothing. */
    if (spkr_lockout_count(&lockout, NULL) && board_save_lockout(&lockout)) {
        const visit_outcome outcome = hear_visit(model);
        if (outcome.opens) board_unlock();
        serve_lockout(); /* a delay starts when the visit ends */
        if (outcome.opens) spkr_lockout_opened(&lockout, NULL, OWNER);
        else if (outcome.guesses) spkr_lockout_refused(&lockout, NULL, outcome.voice);
        else spkr_lockout_refund(&lockout, outcome.prompts);
    }
    board_save_lockout(&lockout);
    if (lockout.wait_ms) board_show_delay(lockout.wait_ms);
}

static spkr_status add_take(const spkr_model *model, board_request request, spkr_progress *progress) {
    spkr_status status = SPKR_OK;
    if (!enrolment) {
        const spkr_enrolment_options options = {
            .mode = request.mode, .highest_rate = BOARD_RATE, .lean = 1, .guided = 1};
        work_used = SPKR_MOST_PROFILE_BYTES + spkr_enrolment_size(model, &options);
        status = spkr_enrolment_init((uint8_t *)work + SPKR_MOST_PROFILE_BYTES, sizeof work - SPKR_MOST_PROFILE_BYTES,
                                     model, &options, &enrolment);
    }
    if (status == SPKR_OK) status = spkr_enrolment_begin_take(enrolment, BOARD_RATE, request.digits);
    if (status != SPKR_OK) return status;
    board_ask(request.digits, 0);
    const int32_t *samples;
    int count;
    while ((count = board_audio(&samples)) > 0 && !spkr_enrolment_push(enrolment, samples, (size_t)count)) {
    }
    if (count < 0) spkr_enrolment_audio_lost(enrolment);
    return spkr_enrolment_end_take(enrolment, progress);
}

static spkr_status save_profile(spkr_progress *progress) {
    size_t size = 0;
    spkr_status status = enrolment ? spkr_enrolment_finish(enrolment, work, &size, progress) : SPKR_WRONG_STATE;
    enrolment = NULL;
    if (size) board_save_profile(work, size);
    return status;
}

static void enrol(const spkr_model *model, board_request request) {
    spkr_progress progress = {.reason = SPKR_NO_SPEECH};
    const spkr_status status = !CAN_ENROL                         ? SPKR_UNSUPPORTED
                               : request.action == BOARD_ADD_TAKE ? add_take(model, request, &progress)
                                                                  : save_profile(&progress);
    board_show_progress(status, &progress, work_used);
}

int main(void) {
    spkr_model *model;
    if (spkr_model_open(model_memory, sizeof model_memory, spkr_model_data, spkr_model_data_size, &model) != SPKR_OK)
        return 1;
    lockout = board_lockout();
    for (board_request request; (request = board_wait()).action != BOARD_STOP;) {
        if (request.action == BOARD_VISIT) answer_the_door(model);
        else enrol(model, request);
    }
    return 0;
}
