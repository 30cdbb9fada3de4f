/* GMM-UBM: the few best mixtures of each frame, MAP adaptation of the means, and likelihood ratios. */
#ifndef SPKR_GMM_H
#define SPKR_GMM_H

#include "../model/arena.h"
#include "../model/model.h"

#define SPKR_TOP_MIXTURES 5

/* One frame against the background model; shared by every profile. */
typedef struct {
    int count, mixture[SPKR_TOP_MIXTURES];
    int32_t log_posterior_q9[SPKR_TOP_MIXTURES];
    int16_t residual_q8[SPKR_TOP_MIXTURES][SPKR_CEPSTRA]; /* from the mixture's mean, in its deviations */
} spkr_gmm_frame;

typedef struct {
    int32_t count_q8, sum_q8[SPKR_CEPSTRA];
} spkr_mixture_sums;

/* As stored in a profile. */
typedef struct {
    int8_t offset_q6[SPKR_CEPSTRA]; /* of the adapted mean, in deviations */
    uint16_t half_energy_q8;        /* half the offset's squared length */
    uint16_t count_q4;              /* the frames behind it, so that the profile can be extended */
} spkr_adapted_mixture;

void spkr_gmm_analyse(const spkr_model *model, const spkr_gmm *gmm, const int16_t *cepstra_q8, spkr_gmm_frame *frame);
int32_t spkr_gmm_log_ratio_q9(const spkr_model *model, const spkr_gmm_frame *frame,
                              const spkr_adapted_mixture *adapted);

void spkr_gmm_accumulate(spkr_mixture_sums *sums, const spkr_gmm_frame *frame);
void spkr_gmm_merge(const spkr_gmm *gmm, spkr_mixture_sums *total, const spkr_mixture_sums *more);
void spkr_gmm_adapt(const spkr_gmm *gmm, const spkr_mixture_sums *sums, spkr_adapted_mixture *adapted);
void spkr_gmm_recover_sums(const spkr_gmm *gmm, const spkr_adapted_mixture *adapted, spkr_mixture_sums *sums);

#endif
