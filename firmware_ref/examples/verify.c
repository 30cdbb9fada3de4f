/* verify MODEL PROFILE < samples, where the samples are raw 32-bit mono at 16 kHz. Exits with 0 only on an accept. */
#include <stdio.h>

#include "edge_spkr.h"

static uint32_t model_bytes[1 << 19], profile_bytes[SPKR_MOST_PROFILE_BYTES / 4];
static SPKR_MEMORY(model_memory, SPKR_MODEL_BYTES);
static SPKR_MEMORY(profile_memory, SPKR_PROFILE_BYTES);
static SPKR_MEMORY(attempt_memory, SPKR_ATTEMPT_BYTES);

static size_t read_file(const char *path, void *bytes, size_t room) {
    FILE *file = fopen(path, "rb");
    size_t size = file ? fread(bytes, 1, room, file) : 0;
    if (file) fclose(file);
    return size;
}

int main(int count, char **arguments) {
    spkr_model *model;
    spkr_profile *profile;
    spkr_attempt *attempt;
    if (count != 3) return 2;
    size_t size = read_file(arguments[1], model_bytes, sizeof model_bytes);
    if (spkr_model_open(model_memory, sizeof model_memory, model_bytes, size, &model) != SPKR_OK) return 2;
    size = read_file(arguments[2], profile_bytes, sizeof profile_bytes);
    if (spkr_profile_open(profile_memory, sizeof profile_memory, model, profile_bytes, size, &profile) != SPKR_OK)
        return 2;

    spkr_attempt_options options = {.rate = 16000};
    spkr_claim claim = {.profile = profile};
    if (spkr_attempt_init(attempt_memory, sizeof attempt_memory, model, &options, &claim, 1, &attempt) != SPKR_OK)
        return 2;
    int32_t block[320];
    while ((size = fread(block, sizeof *block, 320, stdin)) > 0)
        if (spkr_attempt_push(attempt, block, size)) break; /* it has heard enough */

    spkr_result result;
    if (spkr_attempt_result(attempt, spkr_attempt_finish(attempt), &result) != SPKR_OK) return 2;
    printf("%s: score %.2f, threshold %.2f\n", spkr_verdict_name(result.verdict), result.score_q12 / 4096.0,
           result.threshold_q12 / 4096.0);
    return result.verdict == SPKR_ACCEPT ? 0 : result.verdict == SPKR_RETRY ? 3 : 1;
}
