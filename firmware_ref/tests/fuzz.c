/* libFuzzer's target. An input is a few edits to the default model, to a profile, or to an owner's speech; whatever
 * still opens is then used for a whole attempt. Checksums are mended, so that the edits reach the parsers. */
#include <string.h>

#include "../src/model/container.h"
#include "support.h"

typedef struct {
    uint8_t target, mode, backend, rate;
} header;

typedef struct {
    uint8_t section, repeats_shift;
    uint16_t place;
    int32_t value;
} edit;

enum { EDIT_MODEL, EDIT_PROFILE, EDIT_SPEECH, TARGETS };

static blob model_file, profile_files[SPKR_MODES], speech_files[SPKR_MODES];
static spkr_model *pristine;

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    static void *memory;
    const char *folder = getenv("FIXTURES");
    (void)count, (void)arguments;
    CHECK(folder);
    model_file = read_file(folder, "model");
    CHECK(open_model(model_file, &pristine, &memory) == SPKR_OK);
    for (int mode = 0; mode < SPKR_MODES; mode++) {
        profile_files[mode] = read_file(folder, mode_profiles[mode]);
        speech_files[mode] = read_file(folder, mode_attempts[mode]);
    }
    return 0;
}

static void apply(const edit *change, int32_t *words, size_t count) {
    if (!count) return;
    /* Sections lead with their sizes, so half of all places are near the start. */
    size_t at = change->place & 1 ? change->place / 2u % 32 % count : change->place * count >> 16;
    for (size_t end = at + ((size_t)1 << change->repeats_shift % 16); at < end && at < count; at++)
        words[at] = change->value;
}

static blob edited(blob original, int is_container, const uint8_t *edits, size_t size) {
    blob file = copy_of(original.bytes, original.size);
    const spkr_container *layout = original.bytes;
    for (edit change; size >= sizeof change; edits += sizeof change, size -= sizeof change) {
        memcpy(&change, edits, sizeof change);
        spkr_section part = {"", 0, (uint32_t)file.size};
        if (is_container) {
            const uint32_t index = change.section % (layout->section_count + 1);
            const spkr_section table = {"", 8, 12 + 12 * layout->section_count};
            part = index < layout->section_count ? ((const spkr_section *)(layout + 1))[index] : table;
        }
        apply(&change, (int32_t *)file.bytes + part.offset / 4, part.size / 4);
    }
    if (!is_container) return file;
    ((spkr_container *)file.bytes)->size = (uint32_t)file.size;
    spkr_container_seal(file.bytes);
    return file;
}

static void use_profile(const spkr_model *model, blob file, blob speech, header choice) {
    static const int32_t rates[] = {SPKR_RATE, SPKR_RATE, SPKR_RATE, 8000, 22050, 48000};
    spkr_profile *profile;
    void *memory;
    if (open_profile(model, file, &profile, &memory) == SPKR_OK) {
        const spkr_mode mode = spkr_profile_mode(profile);
        const take words = {NULL, mode == SPKR_CHALLENGE ? SPOKEN_PROMPT : NULL};
        spkr_attempt_options options = {rates[choice.rate % COUNT(rates)], (spkr_backend)(choice.backend % 10), 0,
                                        choice.rate};
        spkr_result result;
        if (attempt(model, &options, (spkr_claim){profile, words.digits}, speech, 4096, &result) == SPKR_OK)
            CHECK(result.verdict != SPKR_ACCEPT ||
                  (result.score_q12 > result.threshold_q12 && result.word_score_q12 >= result.word_threshold_q12));
        attempt(model, &options, (spkr_claim){profile, words.digits}, (blob){speech.bytes, 400}, 4096, &result);
        CHECK(result.verdict != SPKR_ACCEPT);
        if (choice.backend >= 192)
            free(enrol(model, &(spkr_enrolment_options){mode, SPKR_RATE, 0, profile, choice.rate & 1}, &speech, &words,
                       1)
                     .bytes);
    }
    free(memory);
}

static void use_model(blob file, header choice) {
    spkr_model *model;
    void *memory;
    if (open_model(file, &model, &memory) == SPKR_OK) {
        const blob speech = speech_files[SPKR_PHRASE],
                   takes[] = {
                       speech, {speech.bytes, speech.size - 9600}, {(char *)speech.bytes + 6000, speech.size - 6000}};
        const spkr_enrolment_options options = {choice.mode % 2 ? SPKR_PHRASE : SPKR_FREE, SPKR_RATE, choice.mode & 2,
                                                NULL, choice.mode & 4};
        blob profile = enrol(model, &options, takes, mode_takes[SPKR_PHRASE], COUNT(takes));
        use_profile(model, profile, speech, choice);
        free(profile.bytes);
    }
    free(memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
    header choice;
    if (size < sizeof choice) return -1;
    memcpy(&choice, input, sizeof choice);
    const int target = choice.target % TARGETS, mode = choice.mode % SPKR_MODES;
    const blob originals[TARGETS] = {model_file, profile_files[mode], speech_files[mode]};
    blob file = edited(originals[target], target != EDIT_SPEECH, input + sizeof choice, size - sizeof choice);
    if (target == EDIT_MODEL) use_model(file, choice);
    if (target == EDIT_PROFILE) use_profile(pristine, file, speech_files[mode], choice);
    if (target == EDIT_SPEECH) use_profile(pristine, profile_files[mode], file, choice);
    free(file.bytes);
    return 0;
}
