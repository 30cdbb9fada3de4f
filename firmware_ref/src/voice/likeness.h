/* What the network says of speech within one recording or enrolment: how much there is, and whether it is one voice. */
#ifndef SPKR_LIKENESS_H
#define SPKR_LIKENESS_H

#include "../signal/quality.h"
#include "embedding.h"

#define SPKR_POOLED_FRAME_MS 20
#define SPKR_SAME_VOICE_Q12 4096 /* the likeness where there is nothing to compare */

/* How surely a frame is speech, from 0 to 255. The first attention head was taught it. */
static inline int32_t spkr_speech_q8(const spkr_model *model, const int8_t *attention) {
    return model->projection.attention_weight[attention[0] & 127];
}

/* True up to 20 s, and at least 10 s after that. */
static inline int32_t spkr_spoken_frames(const spkr_pool *pool) { return (int32_t)(pool->weights[0] / 255); }

/* The likeness of two stretches of speech is their cosine, plus this allowance for being short, less their crowding. */
static inline int32_t spkr_allowance_q12(int32_t first_ms, int32_t second_ms) {
    return (spkr_shortness_q12(first_ms) + spkr_shortness_q12(second_ms)) / 8;
}

static inline int32_t spkr_shared_crowding_q12(const spkr_model *model, const int16_t *a_q14, const int16_t *b_q14) {
    return (spkr_crowding_q12(model, model->cohort, a_q14) + spkr_crowding_q12(model, model->cohort, b_q14)) / 3;
}

/* A model that was calibrated before it had these limits gets the usual ones. */
static inline const spkr_agreement_limits *spkr_limits(const spkr_model *model) {
    static const spkr_agreement_limits usual = {.least_likeness_q12 = {600, 0, 400},
                                                .least_piece_likeness_q12 = 400,
                                                .doubtful_likeness_q12 = 1000,
                                                .most_voice_distance_q12 = 7800,
                                                .doubtful_voice_distance_q12 = 5450,
                                                .least_word_fit_q12 = {600, -400},
                                                .least_word_lead_q12 = {-2048, -3000},
                                                .least_closest_fit_q12 = 2100,
                                                .least_stretch_likeness_q12 = 400};
    const spkr_agreement_limits *limits = &model->calibration.checks.agreement;
    return limits->most_voice_distance_q12 ? limits : &usual;
}

#endif
