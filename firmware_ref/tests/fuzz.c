/* Damages models and profiles, and uses whatever still opens. Run under the sanitizers: fuzz FIXTURES ROUNDS */
#include <string.h>

#include "../src/container.h"
#include "support.h"

static int32_t awkward_value(void) {
    static const int32_t values[] = {
        0,        1, -1, 2, 8, 16, 32, 64, 127, 256, 0x7FFF7FFF, -0x7FFF8000, 0x7F7F7F7F, -0x7F7F7F80, INT32_MAX - 1,
        INT32_MIN};
    return random_bits() % 4 ? values[random_bits() % COUNT(values)] : (int32_t)random_bits();
}

/* The checksum is mended afterwards, so that the damage reaches the parsers. Sections lead with their sizes. */
static blob mutated(blob original) {
    blob file = copy_of(original.bytes, original.size);
    const spkr_container *pristine = original.bytes;
    const spkr_section *section = (const spkr_section *)(pristine + 1) + random_bits() % pristine->section_count;
    size_t start = section->offset / 4, words = section->size / 4, kind = random_bits() % 8;
    if (kind == 0) start = 2, words = 3 + 3 * pristine->section_count;
    if (kind >= 5 && words > 16) words = 16;
    size_t at = random_bits() % words, run = kind == 1 || kind == 2 ? words - at : 1;
    int32_t value = awkward_value(), *target = (int32_t *)file.bytes + start + at;
    for (size_t i = 0; i < run; i++)
        target[i] = kind == 2   ? (int32_t)random_bits() & ~1
                    : kind == 7 ? (int32_t)((uint32_t)target[i] + random_bits() % 5 - 2)
                                : value;
    ((spkr_container *)file.bytes)->size = (uint32_t)file.size;
    spkr_container_seal(file.bytes);
    return file;
}

static void check_plain_damage(blob original, const spkr_model *model) {
    for (int round = 0; round < 40; round++) {
        blob file = copy_of(original.bytes, round % 2    ? original.size
                                            : round < 30 ? (size_t)round
                                                         : random_bits() % original.size);
        if (round % 2)
            ((uint8_t *)file.bytes)[random_bits() % (round < 20 ? 64 : file.size)] ^= (uint8_t)(1 << round / 2 % 8);
        spkr_model *other;
        spkr_profile *profile;
        void *memory;
        CHECK((model ? open_profile(model, file, &profile, &memory) : open_model(file, &other, &memory)) != SPKR_OK);
        free(memory);
        free(file.bytes);
    }
}

static int use_profile(const spkr_model *model, blob file, blob speech, int round) {
    spkr_profile *profile;
    void *memory;
    int opened = open_profile(model, file, &profile, &memory) == SPKR_OK;
    if (opened) {
        spkr_result result;
        spkr_attempt_options options = {round % 5 ? SPKR_RATE : 22050,
                                        round % 2 ? SPKR_BACKEND_EVIDENCE : SPKR_BACKEND_DEFAULT, 0, 1000};
        spkr_claim claim = {profile, spkr_profile_mode(profile) == SPKR_CHALLENGE ? SPOKEN_PROMPT : NULL};
        attempt(model, &options, claim, speech, 4096, &result);
        attempt(model, &options, claim, (blob){speech.bytes, 400}, 4096, &result);
        CHECK(result.verdict != SPKR_ACCEPT);
        if (round % 8 == 0)
            free(enrol(model, &(spkr_enrolment_options){SPKR_FREE, SPKR_RATE, 0, profile}, &speech,
                       mode_takes[SPKR_FREE], 1)
                     .bytes);
    }
    free(memory);
    return opened;
}

int main(int count, char **arguments) {
    CHECK(count == 3);
    blob model_file = read_file(arguments[1], "model"), whole = read_file(arguments[1], "owner-phrase-4"),
         speech = {whole.bytes, 4 * 20000};
    blob profiles[] = {read_file(arguments[1], "free.profile"), read_file(arguments[1], "phrase.profile"),
                       read_file(arguments[1], "challenge.profile")};
    spkr_model *model, *other;
    void *memory, *other_memory;
    int rounds = atoi(arguments[2]), models_opened = 0, profiles_opened = 0;
    CHECK(open_model(model_file, &model, &memory) == SPKR_OK);
    check_plain_damage(model_file, NULL);
    check_plain_damage(profiles[SPKR_CHALLENGE], model);
    for (int round = 0; round < rounds; round++) {
        blob file = mutated(profiles[round % SPKR_MODES]);
        profiles_opened += use_profile(model, file, speech, round);
        free(file.bytes);

        file = mutated(model_file);
        if (open_model(file, &other, &other_memory) == SPKR_OK) {
            blob takes[] = {speech, speech, speech};
            blob profile = enrol(other, &(spkr_enrolment_options){SPKR_PHRASE, SPKR_RATE, 0, NULL}, takes,
                                 mode_takes[SPKR_PHRASE], 3);
            use_profile(other, profile, speech, round);
            free(profile.bytes);
            models_opened++;
        }
        free(other_memory);
        free(file.bytes);
    }
    printf("of %d damaged copies each, %d models and %d profiles opened and were used safely\n", rounds, models_opened,
           profiles_opened);
    CHECK(models_opened && profiles_opened && models_opened < rounds && profiles_opened < rounds);
    for (size_t i = 0; i < COUNT(profiles); i++) free(profiles[i].bytes);
    free(model_file.bytes), free(whole.bytes), free(memory);
    return 0;
}
