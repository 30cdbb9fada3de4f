/* Checks raw 32-bit mono samples at 16 kHz, from standard input. Exits with 0 on an accept, 1 on a reject, 2 on an
 * error and 3 on a retry. It asks the core how much memory each part needs; firmware without a heap uses SPKR_MEMORY.
 */
#include <stdio.h>
#include <stdlib.h>

#include "edge_spkr.h"

enum { BLOCK_SAMPLES = 320 };

static uint32_t model_bytes[(16 << 20) / 4], profile_bytes[SPKR_MOST_PROFILE_BYTES / 4];

static size_t read_file(const char *path, void *bytes, size_t room) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(2);
    }
    size_t size = fread(bytes, 1, room, file);
    fclose(file);
    return size;
}

static void check(spkr_status status, const char *subject) {
    if (status == SPKR_OK) return;
    fprintf(stderr, "%s: %s\n", subject, spkr_status_name(status));
    if (status == SPKR_BAD_PROMPT)
        fputs("A challenge profile needs its five DIGITS, and no other takes any.\n", stderr);
    exit(2);
}

int main(int count, char **arguments) {
    if (count != 3 && count != 4) {
        fputs("usage: verify MODEL PROFILE [DIGITS] < samples\n", stderr);
        return 2;
    }

    spkr_model *model;
    void *model_memory = malloc(spkr_model_size());
    size_t size = read_file(arguments[1], model_bytes, sizeof model_bytes);
    check(spkr_model_open(model_memory, spkr_model_size(), model_bytes, size, &model), arguments[1]);

    spkr_profile *profile;
    void *profile_memory = malloc(spkr_profile_size());
    size = read_file(arguments[2], profile_bytes, sizeof profile_bytes);
    check(spkr_profile_open(profile_memory, spkr_profile_size(), model, profile_bytes, size, &profile), arguments[2]);

    spkr_attempt *attempt;
    spkr_attempt_options options = {.rate = 16000};
    spkr_claim claim = {.profile = profile, .prompt = arguments[3]};
    size = spkr_attempt_size(model, &options, &claim, 1);
    void *attempt_memory = malloc(size);
    check(spkr_attempt_init(attempt_memory, size, model, &options, &claim, 1, &attempt), "the attempt");

    int32_t block[BLOCK_SAMPLES];
    while ((size = fread(block, sizeof *block, BLOCK_SAMPLES, stdin)) > 0)
        if (spkr_attempt_push(attempt, block, size)) break; /* it has heard enough */

    spkr_result result;
    check(spkr_attempt_result(attempt, spkr_attempt_finish(attempt), &result), "the result");
    printf("%s (%s): score %.2f, threshold %.2f\n", spkr_verdict_name(result.verdict), spkr_reason_name(result.reason),
           result.score_q12 / 4096.0, result.threshold_q12 / 4096.0);
    free(attempt_memory);
    free(profile_memory);
    free(model_memory);

    if (result.verdict == SPKR_ACCEPT) return 0;
    return result.verdict == SPKR_RETRY ? 3 : 1;
}
