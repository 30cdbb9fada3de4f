#include "support.h"

#include <string.h>

const char *const mode_attempts[SPKR_MODES] = {"owner-attempt", "owner-phrase-4", "owner-prompt"};
const char *const mode_profiles[SPKR_MODES] = {"free.profile", "phrase.profile", "challenge.profile"};
const take mode_takes[SPKR_MODES][3] = {
    {{"owner-take-1", NULL}, {"owner-take-2", NULL}, {"owner-take-3", NULL}},
    {{"owner-phrase-1", NULL}, {"owner-phrase-2", NULL}, {"owner-phrase-3", NULL}},
    {{"owner-digits-1", "0123456789"}, {"owner-digits-2", "9753186420"}, {"owner-digits-3", "3806295174"}},
};

uint32_t random_bits(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

blob read_file(const char *folder, const char *name) {
    char path[512];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "rb");
    CHECK(file && !fseek(file, 0, SEEK_END));
    blob content = {NULL, (size_t)ftell(file)};
    rewind(file);
    content.bytes = malloc(content.size);
    CHECK(fread(content.bytes, 1, content.size, file) == content.size);
    fclose(file);
    return content;
}

blob copy_of(const void *bytes, size_t size) { return (blob){memcpy(malloc(size ? size : 1), bytes, size), size}; }

spkr_status open_model(blob file, spkr_model **model, void **memory) {
    return spkr_model_open(*memory = malloc(spkr_model_size()), spkr_model_size(), file.bytes, file.size, model);
}

spkr_status open_profile(const spkr_model *model, blob file, spkr_profile **profile, void **memory) {
    return spkr_profile_open(*memory = malloc(spkr_profile_size()), spkr_profile_size(), model, file.bytes, file.size,
                             profile);
}

blob enrol(const spkr_model *model, const spkr_enrolment_options *options, const blob *audio, const take *takes,
           size_t count) {
    size_t size = spkr_enrolment_size(model, options), written = 0;
    void *memory = malloc(size + !size), *room = malloc(SPKR_MOST_PROFILE_BYTES);
    spkr_enrolment *enrolment;
    spkr_progress progress;
    if (spkr_enrolment_init(memory, size, model, options, &enrolment) == SPKR_OK) {
        for (size_t i = 0; i < count; i++) {
            CHECK(spkr_enrolment_begin_take(enrolment, SPKR_RATE, takes[i].digits) == SPKR_OK);
            spkr_enrolment_push(enrolment, audio[i].bytes, audio[i].size / sizeof(int32_t));
            spkr_enrolment_end_take(enrolment, &progress);
        }
        CHECK(spkr_enrolment_finish(enrolment, room, &written, &progress) == SPKR_OK);
    }
    blob profile = copy_of(room, written);
    free(memory);
    free(room);
    return profile;
}

spkr_status attempt(const spkr_model *model, const spkr_attempt_options *options, spkr_claim claim, blob audio,
                    size_t block, spkr_result *result) {
    size_t size = spkr_attempt_size(model, options, &claim, 1), count = audio.size / sizeof(int32_t);
    void *memory = malloc(size + !size);
    spkr_attempt *running;
    memset(result, 0, sizeof *result);
    spkr_status status = spkr_attempt_init(memory, size, model, options, &claim, 1, &running);
    if (status == SPKR_OK) {
        for (size_t at = 0; at < count; at += block)
            spkr_attempt_push(running, (int32_t *)audio.bytes + at, count - at < block ? count - at : block);
        status = spkr_attempt_result(running, spkr_attempt_finish(running), result);
    }
    free(memory);
    return status;
}
