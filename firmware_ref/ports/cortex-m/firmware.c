/* The reference firmware: one profile, enrolled and verified through board.h. */
#include "board.h"

/* Written by `edge-spkr-tools export`. */
extern const uint8_t spkr_model_data[];
extern const size_t spkr_model_data_size;

/* Verifying and enrolling share one work area. Built with a small one, the firmware can only verify. */
static uint64_t work[WORK_BYTES / 8], model_memory[288], profile_memory[24];
static spkr_enrolment *enrolment;
static size_t work_used;

static spkr_status verify(const spkr_model *model, const char *prompt, spkr_result *result) {
    size_t size;
    const void *stored = board_profile(&size);
    spkr_profile *profile;
    spkr_status status = spkr_profile_open(profile_memory, sizeof profile_memory, model, stored, size, &profile);
    if (status != SPKR_OK) return status;

    spkr_attempt_options options = {BOARD_RATE, SPKR_BACKEND_DEFAULT, 0, 0};
    spkr_claim claim = {profile, prompt};
    spkr_attempt *attempt;
    enrolment = NULL;
    work_used = spkr_attempt_size(model, &options, &claim, 1);
    status = spkr_attempt_init(work, sizeof work, model, &options, &claim, 1, &attempt);
    if (status != SPKR_OK) return status;
    const int32_t *samples;
    for (int count; (count = board_audio(&samples)) != 0;) {
        if (count < 0) spkr_attempt_audio_lost(attempt);
        else spkr_attempt_push(attempt, samples, (size_t)count);
    }
    return spkr_attempt_result(attempt, spkr_attempt_finish(attempt), result);
}

static spkr_status add_take(const spkr_model *model, board_request request, spkr_progress *progress) {
    spkr_status status = SPKR_OK;
    if (!enrolment) {
        spkr_enrolment_options options = {request.mode, BOARD_RATE, 1, NULL};
        work_used = SPKR_MOST_PROFILE_BYTES + spkr_enrolment_size(model, &options);
        if (work_used > sizeof work) return SPKR_BAD_MEMORY;
        status = spkr_enrolment_init((uint8_t *)work + SPKR_MOST_PROFILE_BYTES, sizeof work - SPKR_MOST_PROFILE_BYTES,
                                     model, &options, &enrolment);
    }
    if (status == SPKR_OK) status = spkr_enrolment_begin_take(enrolment, BOARD_RATE, request.digits);
    if (status != SPKR_OK) return status;
    const int32_t *samples;
    int count;
    while ((count = board_audio(&samples)) > 0) spkr_enrolment_push(enrolment, samples, (size_t)count);
    progress->reason = SPKR_AUDIO_LOST;
    return count < 0 ? SPKR_OK : spkr_enrolment_end_take(enrolment, progress);
}

static spkr_status save_profile(spkr_progress *progress) {
    size_t size = 0;
    spkr_status status = enrolment ? spkr_enrolment_finish(enrolment, work, &size, progress) : SPKR_WRONG_STATE;
    enrolment = NULL;
    if (size) board_save_profile(work, size);
    return status;
}

int main(void) {
    spkr_model *model;
    if (spkr_model_open(model_memory, sizeof model_memory, spkr_model_data, spkr_model_data_size, &model) != SPKR_OK)
        return 1;
    for (board_request request; (request = board_wait()).action != BOARD_STOP;) {
        spkr_result result = {.verdict = SPKR_REJECT};
        spkr_progress progress = {.reason = SPKR_NO_SPEECH};
        spkr_status status = request.action == BOARD_VERIFY     ? verify(model, request.digits, &result)
                             : request.action == BOARD_ADD_TAKE ? add_take(model, request, &progress)
                                                                : save_profile(&progress);
        if (request.action == BOARD_VERIFY) board_show_result(status, &result, work_used);
        else board_show_progress(status, &progress, work_used);
    }
    return 0;
}
