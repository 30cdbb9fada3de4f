/* Prints features, profiles, scores and verdicts in all three modes. Every CPU and kernel set must print the same.
 *   digest FIXTURES KERNEL_SET               the report; fails unless that set is there and the verdicts are right
 *   digest FIXTURES KERNEL_SET MODE TIMES    that many attempts and nothing else, for counting instructions */
#include <string.h>

#include "support.h"

static const char *folder;

static unsigned long hash(const void *bytes, size_t size) {
    uint32_t value = 2166136261u;
    for (size_t i = 0; i < size; i++) value = (value ^ ((const uint8_t *)bytes)[i]) * 16777619u;
    return value;
}

static void print_features(const spkr_model *model, const char *name, int32_t rate) {
    static spkr_frame frames[1000];
    blob audio = read_file(folder, name);
    size_t size = spkr_frontend_size(model, rate);
    void *memory = malloc(size);
    spkr_frontend *frontend;
    CHECK(spkr_frontend_init(memory, size, model, rate, &frontend) == SPKR_OK);
    size_t count = spkr_frontend_push(frontend, audio.bytes, audio.size / sizeof(int32_t), frames, COUNT(frames));
    count += spkr_frontend_flush(frontend, frames + count, COUNT(frames) - count);
    printf("features at %ld Hz: %lu frames, %08lx\n", (long)rate, (unsigned long)count,
           hash(frames, count * sizeof *frames));
    free(memory);
    free(audio.bytes);
}

static void print_attempt(const spkr_model *model, spkr_claim claim, const char *name, spkr_backend backend,
                          spkr_verdict expected) {
    blob audio = read_file(folder, name);
    spkr_attempt_options options = {SPKR_RATE, backend, 0, 0};
    spkr_result result;
    CHECK(attempt(model, &options, claim, audio, 333, &result) == SPKR_OK && result.verdict == expected);
    printf("%s: verdict %d, score %ld, words %ld, evidence %08lx, quality %08lx\n", name, result.verdict,
           (long)result.score_q12, (long)result.word_score_q12, hash(result.evidence_q12, sizeof result.evidence_q12),
           hash(&result.quality, sizeof result.quality));
    free(audio.bytes);
}

static void print_mode(const spkr_model *model, spkr_mode mode) {
    blob audio[3];
    for (int i = 0; i < 3; i++) audio[i] = read_file(folder, mode_takes[mode][i].file);
    blob file =
        enrol(model, &(spkr_enrolment_options){.mode = mode, .highest_rate = SPKR_RATE}, audio, mode_takes[mode], 3);
    spkr_profile *profile;
    void *memory;
    CHECK(open_profile(model, file, &profile, &memory) == SPKR_OK);
    printf("profile of mode %d: %lu bytes, %08lx\n", mode, (unsigned long)file.size, hash(file.bytes, file.size));
    spkr_claim claim = {profile, mode == SPKR_CHALLENGE ? SPOKEN_PROMPT : NULL};
    print_attempt(model, claim, mode_attempts[mode], SPKR_BACKEND_DEFAULT, SPKR_ACCEPT);
    print_attempt(model, claim, "stranger-phrase", SPKR_BACKEND_DEFAULT, SPKR_REJECT);
    print_attempt(model, claim, mode_attempts[mode], SPKR_BACKEND_EVIDENCE, SPKR_RETRY);
    for (int i = 0; i < 3; i++) free(audio[i].bytes);
    free(file.bytes);
    free(memory);
}

static void repeat_attempt(const spkr_model *model, spkr_mode mode, int times) {
    blob file = read_file(folder, mode_profiles[mode]), audio = read_file(folder, mode_attempts[mode]);
    spkr_profile *profile;
    void *memory;
    spkr_result result;
    CHECK(open_profile(model, file, &profile, &memory) == SPKR_OK);
    while (times--) {
        attempt(model, &(spkr_attempt_options){SPKR_RATE, SPKR_BACKEND_DEFAULT, 0, 0},
                (spkr_claim){profile, mode == SPKR_CHALLENGE ? SPOKEN_PROMPT : NULL}, audio, 320, &result);
        CHECK(result.verdict == SPKR_ACCEPT);
        printf("score %ld, evidence %08lx\n", (long)result.score_q12,
               hash(result.evidence_q12, sizeof result.evidence_q12));
    }
    printf("%lu samples\n", (unsigned long)(audio.size / sizeof(int32_t)));
    free(file.bytes);
    free(audio.bytes);
    free(memory);
}

int main(int count, char **arguments) {
    CHECK(count == 3 || count == 5);
    folder = arguments[1];
    blob file = read_file(folder, "model");
    spkr_model *model;
    void *memory;
    CHECK(open_model(file, &model, &memory) == SPKR_OK);
    int set = 0;
    while (strcmp(arguments[2], "best") && spkr_kernel_set_name(set) && strcmp(spkr_kernel_set_name(set), arguments[2]))
        set++;
    CHECK(spkr_model_use_kernel_set(model, set) == SPKR_OK);
    fprintf(stderr, "kernels: %s\n", spkr_kernel_set_name(set));
    if (count == 5) {
        repeat_attempt(model, (spkr_mode)atoi(arguments[3]), atoi(arguments[4]));
    } else {
        static const int32_t rates[] = {8000, 16000, 22051, 44100, 96000};
        for (size_t i = 0; i < COUNT(rates); i++) print_features(model, "owner-phrase-4", rates[i]);
        for (int mode = 0; mode < SPKR_MODES; mode++) print_mode(model, (spkr_mode)mode);
    }
    free(file.bytes);
    free(memory);
    return 0;
}
