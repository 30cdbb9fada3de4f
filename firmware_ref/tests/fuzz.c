/* libFuzzer's target. An input is a few edits to the small model, a calibration, a profile, a lesson or an owner's
 * speech. Whatever still opens is then used for a visit, alone or in a crowd, and learned from. Checksums are mended,
 * so that the edits reach the parsers. */
#include <string.h>

#include "../src/model/container.h"
#include "support.h"

typedef struct {
    uint8_t target, mode, backend, rate, crowd, strictness, tries, habits;
} header;

typedef struct {
    uint8_t section, repeats_shift;
    uint16_t place;
    int32_t value;
} edit;

enum { EDIT_MODEL, EDIT_CALIBRATION, EDIT_PROFILE, EDIT_LESSON, EDIT_SPEECH, TARGETS };
enum { FORGETS = 1, LOSES_AUDIO = 2, IS_LATE = 4, IS_VOUCHED = 8, EXTENDS = 16 + 32 }; /* the habits of a visit */

#define MOST_CROWD 40 /* beyond 32, words are searched afterwards */

static blob model_file, calibration_file, profile_files[SPKR_MODES], speech_files[SPKR_MODES], stranger;
static spkr_model *pristine;
static spkr_lesson owners_lesson;
static uint32_t prompt_draw; /* the random number that draws SPOKEN_PROMPT */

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

/* The last claim is the profile's. The others are its housemates', or in a large crowd its own again. */
typedef struct {
    const spkr_profile *profiles[MOST_CROWD];
    size_t count;
} crowd;

/* Returns whether it was accepted, or -1 if the core would not hear it. */
static int hear_try(const spkr_model *model, spkr_visit *visit, const crowd *people, const char *prompt, blob speech,
                    header choice) {
    static const int32_t rates[] = {SPKR_RATE, SPKR_RATE, SPKR_RATE, SPKR_RATE, SPKR_RATE, 8000, 22050, 48000};
    static const uint32_t one_in[] = {0, 0, 0, 0, 10, 1000, 5000, UINT32_MAX};
    const spkr_attempt_options options = {
        rates[choice.rate % COUNT(rates)], choice.backend & 1 ? (spkr_backend)(choice.backend / 2 % 10) : 0,
        one_in[choice.strictness % COUNT(one_in)], choice.strictness < 192 ? 0 : 1u << choice.strictness / 2 % 32};
    spkr_claim claims[MOST_CROWD];
    for (size_t i = 0; i < people->count; i++)
        claims[i] =
            (spkr_claim){people->profiles[i], spkr_profile_mode(people->profiles[i]) == SPKR_CHALLENGE ? prompt : NULL};
    const size_t size = spkr_attempt_size(model, &options, claims, people->count);
    void *memory = malloc(size + !size);
    spkr_attempt *running;
    int accepted = -1;
    if (spkr_attempt_init(memory, size, model, &options, claims, people->count, &running) == SPKR_OK) {
        CHECK(spkr_visit_add(visit, running) == SPKR_OK);
        spkr_attempt_push(running, speech.bytes, speech.size / sizeof(int32_t));
        if (choice.habits & LOSES_AUDIO) spkr_attempt_audio_lost(running);
        if (choice.habits & IS_LATE) spkr_attempt_prompt_expired(running);
        const size_t best = spkr_attempt_finish(running);
        spkr_result result;
        CHECK(spkr_attempt_result(running, best, &result) == SPKR_OK);
        accepted = result.verdict == SPKR_ACCEPT;
        const int may_accept = speech.size > 1000 && !(choice.habits & LOSES_AUDIO) &&
                               result.score_q12 > result.threshold_q12 &&
                               result.word_score_q12 >= result.word_threshold_q12;
        CHECK(!accepted || may_accept);
        CHECK(spkr_attempt_result(running, 0, &result) == SPKR_OK && (accepted || result.verdict != SPKR_ACCEPT));
        spkr_candidate candidates[3];
        CHECK(spkr_attempt_ranking(running, candidates, COUNT(candidates)) <= people->count);
    }
    free(memory);
    return accepted;
}

/* Two bits of `tries` say who speaks in each. The visit must open just when a try is accepted. */
static void hear_visit(const spkr_model *model, const crowd *people, blob speech, header choice, spkr_lesson *lesson) {
    const blob answers[] = {speech, {speech.bytes, speech.size / 8 * 4}, stranger, {speech.bytes, 400}};
    void *memory = malloc(spkr_visit_size(people->count));
    spkr_visit *visit;
    CHECK(spkr_visit_init(memory, spkr_visit_size(people->count), people->count, &visit) == SPKR_OK);
    char prompt[SPKR_PROMPT_DIGITS + 1];
    int accepted = 0;
    for (int asked = 0; accepted >= 0; asked++) {
        const spkr_step step = spkr_visit_next(visit, prompt_draw, prompt);
        CHECK((step == SPKR_OPEN) == accepted && asked <= 2 * SPKR_VISIT_TRIES);
        if (step != SPKR_ASK) break;
        if (choice.habits & FORGETS) spkr_visit_forget(visit);
        accepted = hear_try(model, visit, people, prompt, answers[choice.tries >> 2 * asked & 3], choice);
        choice.habits &= (uint8_t)~(LOSES_AUDIO | IS_LATE);
    }
    spkr_visit_lesson(visit, lesson);
    free(memory);
}

/* Whatever is learned must open as a profile, and leave it as it was when it is forgotten. */
static void learn(const spkr_model *model, const crowd *people, const spkr_lesson *lesson, header choice) {
    const spkr_profile *profile = people->profiles[people->count - 1];
    const spkr_learning_options options = {people->profiles, people->count - 1, choice.habits & IS_VOUCHED};
    blob untaught = {malloc(SPKR_MOST_PROFILE_BYTES), 0}, written = {malloc(SPKR_MOST_PROFILE_BYTES), 0};
    spkr_profile_learn(profile, NULL, NULL, untaught.bytes, &untaught.size);
    blob kept = {NULL, 0};
    void *memory = NULL;
    for (int visits = 1 + choice.crowd % 16; visits; visits--) {
        spkr_lesson varied = *lesson; /* the very same one is not learned twice */
        varied.embedding_q14[visits] = lesson->embedding_q14[0];
        varied.embedding_q14[0] = lesson->embedding_q14[visits];
        if (spkr_profile_learn(profile, &varied, &options, written.bytes, &written.size) != SPKR_OK || !written.size)
            break;
        free(kept.bytes);
        free(memory);
        kept = copy_of(written.bytes, written.size);
        spkr_profile *taught;
        CHECK(open_profile(model, kept, &taught, &memory) == SPKR_OK);
        profile = taught;
    }
    spkr_profile_learn(profile, NULL, NULL, written.bytes, &written.size);
    CHECK(written.size == untaught.size && !memcmp(written.bytes, untaught.bytes, written.size));
    free(kept.bytes);
    free(memory);
    free(untaught.bytes);
    free(written.bytes);
}

/* With no speech, it learns the lesson that it is given. */
static void use_profile(const spkr_model *model, blob file, blob speech, header choice, spkr_lesson *lesson) {
    spkr_profile *profile, *housemates[SPKR_MODES];
    void *memory, *housemates_memory[SPKR_MODES];
    crowd people = {{NULL}, 0};
    for (int mode = 0; mode < SPKR_MODES; mode++)
        if (open_profile(model, profile_files[mode], &housemates[mode], &housemates_memory[mode]) == SPKR_OK &&
            choice.crowd >> 4 == mode + 1)
            people.profiles[people.count++] = housemates[mode];
    if (open_profile(model, file, &profile, &memory) == SPKR_OK) {
        do people.profiles[people.count++] = profile;
        while (choice.crowd >= 224 && people.count < MOST_CROWD);
        if (speech.size) hear_visit(model, &people, speech, choice, lesson);
        learn(model, &people, lesson, choice);
        const spkr_mode mode = spkr_profile_mode(profile);
        const spkr_enrolment_options options = {mode, SPKR_RATE, 0, profile, choice.rate & 1};
        const take words = {NULL, mode == SPKR_CHALLENGE ? SPOKEN_PROMPT : NULL};
        if ((choice.habits & EXTENDS) == EXTENDS) free(enrol(model, &options, &speech, &words, 1).bytes);
    }
    for (int mode = 0; mode < SPKR_MODES; mode++) free(housemates_memory[mode]);
    free(memory);
}

static void use_calibration(blob file, int mode, header choice) {
    spkr_model *model = copy_of(pristine, spkr_model_size()).bytes;
    if (spkr_model_amend(model, file.bytes, file.size) == SPKR_OK)
        use_profile(model, profile_files[mode], speech_files[mode], choice, &(spkr_lesson){.speech_ms = 0});
    else CHECK(!memcmp(model, pristine, spkr_model_size()));
    free(model);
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
        use_profile(model, profile, speech, choice, &(spkr_lesson){.speech_ms = 0});
        free(profile.bytes);
    }
    free(memory);
}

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
    calibration_file = read_file(folder, "next-calibration");
    stranger = read_file(folder, "stranger-phrase");
    for (char prompt[SPKR_PROMPT_DIGITS + 1] = ""; strcmp(prompt, SPOKEN_PROMPT);)
        spkr_draw_prompt(++prompt_draw, prompt);
    use_profile(pristine, profile_files[SPKR_FREE], speech_files[SPKR_FREE], (header){0}, &owners_lesson);
    CHECK(owners_lesson.speech_ms);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
    header choice;
    if (size < sizeof choice) return -1;
    memcpy(&choice, input, sizeof choice);
    const int target = choice.target % TARGETS, mode = choice.mode % SPKR_MODES;
    const blob profile = profile_files[mode], speech = speech_files[mode], no_speech = {NULL, 0};
    const blob originals[TARGETS] = {
        model_file, calibration_file, profile, {&owners_lesson, sizeof owners_lesson}, speech};
    blob file = edited(originals[target], target <= EDIT_PROFILE, input + sizeof choice, size - sizeof choice);
    if (target == EDIT_MODEL) use_model(file, choice);
    if (target == EDIT_CALIBRATION) use_calibration(file, mode, choice);
    if (target == EDIT_PROFILE) use_profile(pristine, file, speech, choice, &(spkr_lesson){.speech_ms = 0});
    if (target == EDIT_LESSON) use_profile(pristine, profile, no_speech, choice, file.bytes);
    if (target == EDIT_SPEECH) use_profile(pristine, profile, file, choice, &(spkr_lesson){.speech_ms = 0});
    free(file.bytes);
    return 0;
}
