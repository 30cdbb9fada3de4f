/* The sizes of edge_spkr_build.h hold for this build, with the largest word models that a profile may have:
 *   test_sizes FIXTURES */
#include "../src/model/profile.h"
#include "support.h"

static int fits(const char *what, size_t needed, size_t promised) {
    printf("%s: %lu of %lu bytes\n", what, (unsigned long)needed, (unsigned long)promised);
    return needed && needed <= promised;
}

static size_t attempt_size(const spkr_model *model, const spkr_profile *profile, spkr_mode mode) {
    const int words = mode == SPKR_CHALLENGE ? 10 : 1;
    spkr_chain hmms[10], templates[3];
    for (int word = 0; word < words; word++)
        hmms[word] = (spkr_chain){(uint16_t)word, (uint16_t)(SPKR_MOST_HMM_STATES / words)};
    for (size_t i = 0; i < COUNT(templates); i++) templates[i] = (spkr_chain){0, SPKR_MOST_STATES / COUNT(templates)};
    spkr_profile_header header = *profile->header;
    header.mode = (int32_t)mode;
    spkr_profile largest = *profile;
    largest.header = &header;
    largest.hmms = (spkr_word_models){words, SPKR_MOST_HMM_STATES, 1, hmms, NULL, NULL, NULL};
    largest.templates = (spkr_word_models){COUNT(templates), SPKR_MOST_STATES, 0, templates, NULL, NULL, NULL};
    const spkr_claim claim = {&largest, mode == SPKR_CHALLENGE ? SPOKEN_PROMPT : NULL};
    const int needs_hmm = !SPKR_WITH_DTW && mode == SPKR_PHRASE;
    const spkr_attempt_options options = {.rate = SPKR_RATE,
                                          .backend = needs_hmm ? SPKR_BACKEND_HMM : SPKR_BACKEND_DEFAULT};
    return spkr_attempt_size(model, &options, &claim, 1);
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    spkr_model *model;
    spkr_profile *profile;
    void *memory;
    CHECK(open_model(read_file(arguments[1], "model"), &model, &memory) == SPKR_OK);
    CHECK(open_profile(model, read_file(arguments[1], mode_profiles[SPKR_CHALLENGE]), &profile, &memory) == SPKR_OK);
    size_t attempt_bytes = 0, enrolment_bytes = 0;
    for (spkr_mode mode = SPKR_FREE; mode < SPKR_MODES; mode++) {
        const spkr_enrolment_options options = {.mode = mode, .highest_rate = SPKR_RATE, .lean = 1};
        const size_t attempt = attempt_size(model, profile, mode), enrolment = spkr_enrolment_size(model, &options);
        CHECK(attempt && enrolment);
        if (attempt > attempt_bytes) attempt_bytes = attempt;
        if (enrolment > enrolment_bytes) enrolment_bytes = enrolment;
    }
    int all_fit = fits("model", spkr_model_size(), SPKR_MODEL_BYTES);
    all_fit &= fits("profile", spkr_profile_size(), SPKR_PROFILE_BYTES);
    all_fit &= fits("visit of one claim", spkr_visit_size(1), SPKR_VISIT_BYTES(1));
    all_fit &= fits("visit of 1,000", spkr_visit_size(1000), SPKR_VISIT_BYTES(1000));
    all_fit &= fits("attempt", attempt_bytes, SPKR_ATTEMPT_BYTES);
    all_fit &= fits("enrolment", enrolment_bytes, SPKR_ENROLMENT_BYTES);
    return !all_fit;
}
