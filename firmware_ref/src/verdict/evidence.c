#include "evidence.h"

#include "../signal/fixed.h"

#define USUAL_MS 2500

/* Each measure of oddness is 0 at the first of these, and 1 at the second. */
#define PLAIN_SPEED_Q12 (-8 * 4096)
#define ODD_SPEED_Q12 0
#define PLAIN_STEADY_Q8 (30 * 256)
#define ODD_STEADY_Q8 (5 * 256)

static int32_t between_q12(int64_t x, int32_t plain, int32_t odd) {
    return spkr_clamp((x - plain) * 4096 / (odd - plain), 0, 2 * 4096);
}

int32_t spkr_length_q12(int32_t speech_ms) {
    return 8 * (spkr_log2_q9((uint64_t)spkr_clamp(speech_ms, USUAL_MS, 4 * USUAL_MS)) - spkr_log2_q9(USUAL_MS));
}

void spkr_gather_conditions(const spkr_profile *profile, const spkr_summary *heard, int32_t *evidence) {
    const spkr_settings *settings = &profile->model->settings;
    const spkr_quality *enrolled = &profile->header->quality;
    const spkr_conditions *conditions = &heard->conditions;
    evidence[SPKR_E_ONE] = 4096;
    evidence[SPKR_E_SHORTNESS] = spkr_shortness_q12(heard->quality.speech_ms);
    evidence[SPKR_E_LENGTH] = spkr_length_q12(heard->quality.speech_ms);
    evidence[SPKR_E_ENROLLED_SHORTNESS] = spkr_shortness_q12(enrolled->speech_ms);
    evidence[SPKR_E_NOISINESS] = spkr_noisiness_q12(settings, &heard->quality);
    evidence[SPKR_E_ENROLLED_NOISINESS] = spkr_noisiness_q12(settings, enrolled);
    evidence[SPKR_E_NARROWBAND] =
        spkr_min(spkr_narrowness_q12(settings, &heard->quality), spkr_narrowness_q12(settings, enrolled));
    int32_t noisier_q12 = spkr_max(evidence[SPKR_E_NOISINESS], evidence[SPKR_E_ENROLLED_NOISINESS]);
    evidence[SPKR_E_CLARITY] = spkr_max(4096 - 2 * noisier_q12, 0) * (4096 - evidence[SPKR_E_NARROWBAND]) >> 12;
    evidence[SPKR_E_NOT_SPEECH] = 4096 - conditions->speech_share_q12;
    evidence[SPKR_E_ODD_SPEED] =
        between_q12(spkr_max(conditions->slowed_q12, conditions->sped_up_q12), PLAIN_SPEED_Q12, ODD_SPEED_Q12);
    evidence[SPKR_E_LOST_BANDS] = 4096 - conditions->live_bands_q12;
    evidence[SPKR_E_STEADY_SOUND] = between_q12(conditions->steady_db_q8, PLAIN_STEADY_Q8, ODD_STEADY_Q8);
    evidence[SPKR_E_OTHER_TALK] = conditions->other_talk_q12 +
                                  (profile->conditions ? spkr_clamp(profile->conditions->other_talk_q12, 0, 4096) : 0);
}

void spkr_gather_voice(const spkr_profile *profile, const spkr_summary *heard, int32_t crowding_q12,
                       int32_t *evidence) {
    const spkr_model *model = profile->model;
    spkr_gather_conditions(profile, heard, evidence);
    evidence[SPKR_E_COSINE] =
        spkr_cosine_q12(model, profile->embedding_q14, heard->embedding_q14, model->projection.length);
    evidence[SPKR_E_CROWDING] = crowding_q12;
    evidence[SPKR_E_ENROLLED_CROWDING] = profile->crowding_q12;
    evidence[SPKR_E_REPETITION] = profile->repetition_q12;
    /* In free speech nothing stops a stranger from going through all the enrolled words, again and again. */
    if (spkr_profile_mode(profile) == SPKR_FREE)
        evidence[SPKR_E_REPETITION] += profile->repetition_q12 * evidence[SPKR_E_LENGTH] / (4 * 4096);
    evidence[SPKR_E_LEARNED] = profile->learned ? (profile->learned->count - 1) * 4096 / (SPKR_MOST_LESSONS - 1) : 0;
}

int spkr_weighs_parts(const spkr_rule *rule, int is_hmm) {
    const int32_t *worst_q12 = rule->word_weights_q12 + (is_hmm ? SPKR_E_HMM_MISSING : SPKR_E_DTW_MISSING);
    const int32_t *mean_q12 = rule->word_weights_q12 + (is_hmm ? SPKR_E_HMM_MEAN : SPKR_E_DTW_MEAN);
    return !rule->matchers || worst_q12[0] || worst_q12[1] || mean_q12[0] || mean_q12[1];
}
