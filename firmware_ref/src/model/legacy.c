#include "legacy.h"

const int32_t spkr_first_counts[4] = {7, 23, 8, 1};

const spkr_settings spkr_first_settings = {.level_decay_q9 = 17,
                                           .active_above_floor_q9 = SPKR_DB(5),
                                           .active_below_peak_q9 = SPKR_DB(45),
                                           .least_movement_q9 = SPKR_DB(2),
                                           .least_peakiness_q9 = SPKR_DB(2),
                                           .least_periodicity_q6 = 23,
                                           .vowel_frames = 3,
                                           .knock_step_q9 = SPKR_DB(2),
                                           .knock_falls = 5,
                                           .hangover_frames = 20,
                                           .quiet_filler_cost = 77,
                                           .loud_filler_cost = 205,
                                           .skip_cost = 20,
                                           .word_peak_decay_q9 = 8,
                                           .clean_snr_db = 30,
                                           .noisy_snr_db = 5,
                                           .wide_treble_db = 20,
                                           .narrow_treble_db = 30};

/* Only the thresholds of 0.1.0 rest on the terms that are gone. */
#define GONE SPKR_EVIDENCE_COUNT
static const uint8_t old_order[] = {SPKR_E_ONE,
                                    SPKR_E_SHORTNESS,
                                    SPKR_E_ENROLLED_SHORTNESS,
                                    SPKR_E_NOISINESS,
                                    SPKR_E_ENROLLED_NOISINESS,
                                    SPKR_E_NARROWBAND,
                                    SPKR_E_CLARITY,
                                    SPKR_E_COSINE,
                                    SPKR_E_CROWDING,
                                    GONE,
                                    SPKR_E_OUTSIDE_COSINE,
                                    SPKR_E_OUTSIDE_CROWDING,
                                    GONE,
                                    SPKR_E_VQ,
                                    SPKR_E_GMM,
                                    SPKR_E_SVM,
                                    SPKR_E_CLEAR_VQ,
                                    SPKR_E_DTW_FIT,
                                    SPKR_E_DTW_ORDER,
                                    SPKR_E_DTW_MARGIN,
                                    SPKR_E_HMM_FIT,
                                    SPKR_E_HMM_ORDER,
                                    SPKR_E_HMM_MARGIN,
                                    SPKR_E_DTW_MISSING,
                                    SPKR_E_DTW_EXTRA,
                                    SPKR_E_HMM_MISSING,
                                    SPKR_E_HMM_EXTRA,
                                    SPKR_E_NOT_SPEECH,
                                    SPKR_E_ODD_SPEED,
                                    SPKR_E_LOST_BANDS,
                                    SPKR_E_STEADY_SOUND,
                                    GONE,
                                    GONE,
                                    SPKR_E_OTHER_TALK};

void spkr_reorder_weights(const int32_t *old_q12, int count, int32_t *weights_q12) {
    for (int i = 0; i < spkr_min(count, (int)sizeof old_order); i++)
        if (old_order[i] != GONE) weights_q12[old_order[i]] = old_q12[i];
    /* One term was the mean of both sides' crowding. */
    weights_q12[SPKR_E_CROWDING] /= 2;
    weights_q12[SPKR_E_ENROLLED_CROWDING] = weights_q12[SPKR_E_CROWDING];
}

/* Release 0.2.0 rewrote such a model as version 2, but gave speed probes only to those that it calibrated. */
int spkr_has_first_thresholds(const spkr_container *file) {
    size_t size;
    return file->version < 3 && !spkr_container_find(file, "rate", &size);
}
