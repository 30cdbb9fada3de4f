/* Damaged files and calls out of order must give errors, and never an accept: test_interface FIXTURES */
#include <string.h>

#include "../src/model/profile.h"
#include "support.h"

static uint64_t work[100000];
static uint32_t room[SPKR_MOST_PROFILE_BYTES / 4];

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

static void check_bad_attempts(const spkr_model *model, const spkr_profile *profile) {
    const spkr_attempt_options good = {.rate = SPKR_RATE};
    const spkr_claim claim = {profile, SPOKEN_PROMPT};
    const size_t size = spkr_attempt_size(model, &good, &claim, 1);
    const struct {
        spkr_status status;
        void *memory;
        size_t size;
        spkr_attempt_options options;
        spkr_claim claim;
    } cases[] = {
        {SPKR_BAD_MEMORY, work, size - 1, good, claim},
        {SPKR_BAD_MEMORY, (uint8_t *)work + 4, size, good, claim},
        {SPKR_BAD_MEMORY, NULL, size, good, claim},
        {SPKR_BAD_RATE, work, size, {.rate = 7999}, claim},
        {SPKR_UNSUPPORTED, work, size, {.rate = SPKR_RATE, .backend = (spkr_backend)99}, claim},
        {SPKR_BAD_ARGUMENT, work, size, {.rate = SPKR_RATE, .false_accept_one_in = 2}, claim},
        {SPKR_UNSUPPORTED_RATE, work, size, {.rate = SPKR_RATE, .false_accept_one_in = 1000000}, claim},
        {SPKR_BAD_ARGUMENT, work, size, {.rate = SPKR_RATE, .crowd = 1000000}, claim},
        {SPKR_BAD_ARGUMENT, work, size, good, {NULL, SPOKEN_PROMPT}},
        {SPKR_BAD_PROMPT, work, size, good, {profile, NULL}},
        {SPKR_BAD_PROMPT, work, size, good, {profile, "4091"}},
        {SPKR_BAD_PROMPT, work, size, good, {profile, "409173"}},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        spkr_attempt *made = (spkr_attempt *)work;
        CHECK(spkr_attempt_init(cases[i].memory, cases[i].size, model, &cases[i].options, &cases[i].claim, 1, &made) ==
              cases[i].status);
        CHECK(!made);
    }
}

static void check_attempt_out_of_order(const spkr_model *model, const spkr_profile *profile, blob speech) {
    const spkr_attempt_options options = {.rate = SPKR_RATE};
    const spkr_claim claim = {profile, SPOKEN_PROMPT};
    const size_t count = speech.size / sizeof(int32_t);
    spkr_attempt *made;
    spkr_result result;
    CHECK(spkr_attempt_init(work, sizeof work, model, &options, &claim, 1, &made) == SPKR_OK);
    spkr_attempt_push(made, speech.bytes, count);
    CHECK(spkr_attempt_result(made, 0, &result) == SPKR_WRONG_STATE && result.verdict == SPKR_REJECT);
    CHECK(spkr_attempt_result(made, spkr_attempt_finish(made), &result) == SPKR_OK && result.verdict == SPKR_ACCEPT);
    CHECK(spkr_attempt_result(made, 1, &result) == SPKR_BAD_ARGUMENT && result.verdict == SPKR_REJECT);
    spkr_attempt_audio_lost(made);
    CHECK(spkr_attempt_result(made, spkr_attempt_finish(made), &result) == SPKR_OK && result.verdict == SPKR_RETRY);

    CHECK(spkr_attempt_init(work, sizeof work, model, &options, &claim, 1, &made) == SPKR_OK);
    spkr_attempt_finish(made);
    spkr_attempt_push(made, speech.bytes, count);
    CHECK(spkr_attempt_result(made, spkr_attempt_finish(made), &result) == SPKR_OK && result.verdict == SPKR_RETRY);
}

static void check_enrolment_out_of_order(const spkr_model *model) {
    spkr_enrolment_options options = {.mode = (spkr_mode)3, .highest_rate = SPKR_RATE};
    spkr_enrolment *made;
    spkr_progress progress;
    size_t size = 1;
    CHECK(spkr_enrolment_init(work, sizeof work, model, &options, &made) == SPKR_BAD_ARGUMENT);
    options.mode = SPKR_CHALLENGE;
    CHECK(spkr_enrolment_init(work, sizeof work, model, &options, &made) == SPKR_OK);
    CHECK(spkr_enrolment_end_take(made, &progress) == SPKR_WRONG_STATE && progress.reason != SPKR_MATCH);
    CHECK(spkr_enrolment_begin_take(made, SPKR_RATE, NULL) == SPKR_BAD_TEXT);
    CHECK(spkr_enrolment_begin_take(made, SPKR_RATE, "01234567890") == SPKR_BAD_TEXT);
    CHECK(spkr_enrolment_begin_take(made, 95999, "0") == SPKR_BAD_MEMORY);
    CHECK(spkr_enrolment_finish(made, (uint8_t *)room + 1, &size, &progress) == SPKR_BAD_MEMORY && !size);
    CHECK(spkr_enrolment_finish(made, room, &size, &progress) == SPKR_OK && !size &&
          progress.reason == SPKR_TOO_FEW_TAKES);
    CHECK(spkr_enrolment_finish(made, room, &size, &progress) == SPKR_WRONG_STATE);
    CHECK(spkr_enrolment_begin_take(made, SPKR_RATE, "0") == SPKR_WRONG_STATE);
}

static spkr_status try_in(spkr_visit *visit, const spkr_model *model, spkr_claim claim, blob speech,
                          spkr_result *result) {
    spkr_attempt *made;
    CHECK(spkr_attempt_init(work, sizeof work, model, &(spkr_attempt_options){.rate = SPKR_RATE}, &claim, 1, &made) ==
          SPKR_OK);
    const spkr_status status = spkr_visit_add(visit, made);
    if (status != SPKR_OK) return status;
    CHECK(spkr_visit_add(visit, made) == SPKR_WRONG_STATE);
    spkr_attempt_push(made, speech.bytes, speech.size / sizeof(int32_t));
    return spkr_attempt_result(made, spkr_attempt_finish(made), result);
}

static void check_visits(const spkr_model *model, const spkr_profile *profile, blob speech) {
    SPKR_MEMORY(memory, SPKR_VISIT_BYTES(2));
    const spkr_claim right = {profile, SPOKEN_PROMPT}, wrong = {profile, "12345"};
    spkr_visit *visit;
    spkr_result result;
    CHECK(spkr_visit_init(memory, spkr_visit_size(1) - 1, 1, &visit) == SPKR_BAD_MEMORY && !visit);
    CHECK(spkr_visit_init(memory, sizeof memory, 2, &visit) == SPKR_OK);
    CHECK(try_in(visit, model, right, speech, &result) == SPKR_BAD_ARGUMENT);
    CHECK(spkr_visit_init(memory, sizeof memory, 1, &visit) == SPKR_OK);
    CHECK(try_in(visit, model, wrong, (blob){speech.bytes, 0}, &result) == SPKR_OK && !result.is_guess);
    CHECK(try_in(visit, model, wrong, speech, &result) == SPKR_OK && result.is_guess && result.verdict == SPKR_REJECT);
    CHECK(try_in(visit, model, wrong, speech, &result) == SPKR_OK && result.reason == SPKR_PROMPT_EXPIRED);
    CHECK(try_in(visit, model, right, speech, &result) == SPKR_OK && result.verdict == SPKR_ACCEPT);
    CHECK(try_in(visit, model, right, speech, &result) == SPKR_WRONG_STATE);
}

static void check_learning(const spkr_model *model, const spkr_profile *profile, blob kept, blob speech) {
    static uint32_t forgotten[COUNT(room)];
    SPKR_MEMORY(memory, SPKR_VISIT_BYTES(1));
    spkr_visit *visit;
    spkr_result result;
    spkr_lesson lesson;
    size_t size = 1;
    CHECK(spkr_visit_init(memory, sizeof memory, 1, &visit) == SPKR_OK && !spkr_visit_lesson(visit, &lesson));
    CHECK(spkr_profile_learn(profile, &lesson, NULL, room, &size) != SPKR_OK && !size);
    CHECK(try_in(visit, model, (spkr_claim){profile, SPOKEN_PROMPT}, speech, &result) == SPKR_OK);
    CHECK(spkr_visit_lesson(visit, &lesson));
    CHECK(spkr_profile_learn(profile, &lesson, NULL, (uint8_t *)room + 1, &size) == SPKR_BAD_MEMORY && !size);
    CHECK(spkr_profile_learn(profile, &lesson, NULL, room, &size) == SPKR_OK && size > kept.size);
    spkr_profile *taught;
    void *taught_memory;
    CHECK(open_profile(model, (blob){room, size}, &taught, &taught_memory) == SPKR_OK);
    CHECK(spkr_profile_learn(taught, NULL, NULL, forgotten, &size) == SPKR_OK);
    free(taught_memory);
    CHECK(open_profile(model, (blob){forgotten, size}, &taught, &taught_memory) == SPKR_OK);
    CHECK(!taught->learned);
    free(taught_memory);
}

static void check_prompts_and_names(void) {
    static char seen[100000];
    char prompt[SPKR_PROMPT_DIGITS + 1];
    for (uint32_t random = 0; random < 30240; random++) {
        spkr_draw_prompt(random, prompt);
        CHECK(!seen[atoi(prompt)]++ && strlen(prompt) == SPKR_PROMPT_DIGITS);
        for (const char *digit = prompt; *digit; digit++) CHECK(!strchr(digit + 1, *digit));
    }
    CHECK(!strcmp(spkr_status_name(SPKR_WRONG_STATE), "wrong_state") &&
          !strcmp(spkr_status_name((spkr_status)99), "unknown"));
    CHECK(!strcmp(spkr_reason_name(SPKR_PROMPT_EXPIRED), "prompt_expired") &&
          !strcmp(spkr_verdict_name(SPKR_RETRY), "retry"));
}

/* The model and a profile of 0.1.0 open as they are, but accept only once amended. No other model takes that amendment.
 */
static void check_the_first_release(const char *folder, spkr_model *newest, blob speech) {
    blob file = read_file(folder, "model-0.1.0"), kept = read_file(folder, "profile-0.1.0"),
         amendment = read_file(folder, "amendment");
    const spkr_attempt_options options = {.rate = SPKR_RATE};
    spkr_model *model;
    spkr_profile *profile;
    spkr_result results[2];
    void *memory, *profile_memory;
    CHECK(open_model(file, &model, &memory) == SPKR_OK);
    for (int amended = 0; amended < 2; amended++) {
        CHECK(!amended || spkr_model_amend(model, amendment.bytes, amendment.size) == SPKR_OK);
        CHECK(open_profile(model, kept, &profile, &profile_memory) == SPKR_OK);
        CHECK(attempt(model, &options, (spkr_claim){profile, SPOKEN_PROMPT}, speech, 320, &results[amended]) ==
              SPKR_OK);
        CHECK((results[amended].verdict == SPKR_ACCEPT) == amended);
        CHECK(attempt(newest, &options, (spkr_claim){profile, SPOKEN_PROMPT}, speech, 320, &(spkr_result){0}) ==
              SPKR_OTHER_MODEL);
        free(profile_memory);
    }
    CHECK(results[0].evidence_q12[SPKR_E_COSINE] > 2048 && results[0].threshold_q12 > results[1].threshold_q12);
    CHECK(spkr_model_amend(newest, amendment.bytes, amendment.size) == SPKR_OTHER_MODEL);
    CHECK(spkr_model_amend(model, amendment.bytes, amendment.size - 4) == SPKR_TRUNCATED);
    free(file.bytes);
    free(kept.bytes);
    free(amendment.bytes);
    free(memory);
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    blob model_file = read_file(arguments[1], "model"), kept = read_file(arguments[1], mode_profiles[SPKR_CHALLENGE]),
         speech = read_file(arguments[1], mode_attempts[SPKR_CHALLENGE]);
    spkr_model *model;
    spkr_profile *profile;
    void *memory, *profile_memory;
    CHECK(open_model(model_file, &model, &memory) == SPKR_OK);
    CHECK(open_profile(model, kept, &profile, &profile_memory) == SPKR_OK);
    check_plain_damage(model_file, NULL);
    check_plain_damage(kept, model);
    check_bad_attempts(model, profile);
    check_attempt_out_of_order(model, profile, speech);
    check_enrolment_out_of_order(model);
    check_visits(model, profile, speech);
    check_learning(model, profile, kept, speech);
    check_prompts_and_names();
    check_the_first_release(arguments[1], model, speech);
    free(model_file.bytes);
    free(kept.bytes);
    free(speech.bytes);
    free(memory);
    free(profile_memory);
    puts("Damaged files and misuse give errors.");
    return 0;
}
