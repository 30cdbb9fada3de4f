#include "gmm.h"

#include "../signal/fixed.h"

#define NEGLIGIBLE_Q9 (12 * 512) /* a mixture this far below the best is left out */
#define RESIDUAL_LIMIT_Q8 2047

static int32_t log2_sum_q9(const int32_t *logs_q9, int count) {
    int32_t highest = logs_q9[0], sum_q15 = 0;
    for (int i = 1; i < count; i++) highest = spkr_max(highest, logs_q9[i]);
    for (int i = 0; i < count; i++) sum_q15 += spkr_exp2_q15(logs_q9[i] - highest);
    return highest + spkr_log2_q9((uint64_t)sum_q15) - spkr_log2_q9(1 << 15);
}

static void choose_best(const int32_t *densities_q9, int mixtures, spkr_gmm_frame *frame) {
    int32_t *best = frame->log_posterior_q9, bar = INT32_MIN;
    for (int m = 0; m < mixtures; m++) bar = spkr_max(bar, densities_q9[m]);
    bar -= NEGLIGIBLE_Q9;
    frame->count = 0;
    for (int m = 0; m < mixtures; m++) {
        if (densities_q9[m] <= bar) continue;
        int place = frame->count < SPKR_TOP_MIXTURES ? frame->count++ : SPKR_TOP_MIXTURES - 1;
        for (; place > 0 && densities_q9[m] > best[place - 1]; place--) {
            best[place] = best[place - 1];
            frame->mixture[place] = frame->mixture[place - 1];
        }
        best[place] = densities_q9[m];
        frame->mixture[place] = m;
        if (frame->count == SPKR_TOP_MIXTURES) bar = best[SPKR_TOP_MIXTURES - 1];
    }
}

void spkr_gmm_analyse(const spkr_model *model, const spkr_gmm *gmm, const int16_t *cepstra_q8, spkr_gmm_frame *frame) {
    int16_t powers_q8[2 * SPKR_CEPSTRA];
    int32_t densities[SPKR_MOST_MIXTURES];
    const int mixtures = gmm->mixtures;
    for (int i = 0; i < SPKR_CEPSTRA; i++) {
        powers_q8[i] = cepstra_q8[i];
        powers_q8[SPKR_CEPSTRA + i] = (int16_t)((cepstra_q8[i] * cepstra_q8[i] + 128) >> 8);
    }
    model->kernels->matvec16(gmm->rows_q8, 2 * SPKR_CEPSTRA, mixtures, powers_q8, 2 * SPKR_CEPSTRA, densities);
    for (int m = 0; m < mixtures; m++) densities[m] = spkr_wrap_add(densities[m], gmm->constant_q16[m]) >> 7;
    choose_best(densities, mixtures, frame);

    int32_t total_q9 = log2_sum_q9(frame->log_posterior_q9, frame->count);
    for (int n = 0; n < frame->count; n++) {
        const int16_t *mean_q8 = gmm->mean_q8 + frame->mixture[n] * SPKR_CEPSTRA;
        const int16_t *scale_q8 = gmm->inverse_deviation_q8 + frame->mixture[n] * SPKR_CEPSTRA;
        frame->log_posterior_q9[n] -= total_q9;
        for (int i = 0; i < SPKR_CEPSTRA; i++) {
            int32_t residual = ((int16_t)(cepstra_q8[i] - mean_q8[i]) * scale_q8[i] + 128) >> 8;
            frame->residual_q8[n][i] = (int16_t)spkr_min(spkr_max(residual, -RESIDUAL_LIMIT_Q8), RESIDUAL_LIMIT_Q8);
        }
    }
}

int32_t spkr_gmm_log_ratio_q9(const spkr_model *model, const spkr_gmm_frame *frame,
                              const spkr_adapted_mixture *adapted) {
    int32_t logs_q9[SPKR_TOP_MIXTURES] = {0};
    for (int n = 0; n < frame->count; n++) {
        const spkr_adapted_mixture *mixture = adapted + frame->mixture[n];
        int32_t product_q14;
        model->kernels->matvec8(mixture->offset_q6, 1, frame->residual_q8[n], SPKR_CEPSTRA, &product_q14);
        int32_t nats_q8 = ((product_q14 + 32) >> 6) - mixture->half_energy_q8;
        logs_q9[n] = frame->log_posterior_q9[n] + ((nats_q8 * 2955) >> 10);
    }
    return log2_sum_q9(logs_q9, frame->count);
}

void spkr_gmm_accumulate(spkr_mixture_sums *sums, const spkr_gmm_frame *frame) {
    for (int n = 0; n < frame->count; n++) {
        spkr_mixture_sums *mixture = sums + frame->mixture[n];
        int16_t posterior_q8 = (int16_t)((spkr_exp2_q15(frame->log_posterior_q9[n]) + 64) >> 7);
        mixture->count_q8 += posterior_q8;
        for (int i = 0; i < SPKR_CEPSTRA; i++)
            mixture->sum_q8[i] += (posterior_q8 * frame->residual_q8[n][i] + 128) >> 8;
    }
}

void spkr_gmm_merge(const spkr_gmm *gmm, spkr_mixture_sums *total, const spkr_mixture_sums *more) {
    for (int m = 0; m < gmm->mixtures; m++) {
        total[m].count_q8 += more[m].count_q8;
        for (int i = 0; i < SPKR_CEPSTRA; i++) total[m].sum_q8[i] += more[m].sum_q8[i];
    }
}

void spkr_gmm_adapt(const spkr_gmm *gmm, const spkr_mixture_sums *sums, spkr_adapted_mixture *adapted) {
    for (int m = 0; m < gmm->mixtures; m++) {
        int64_t inverse_q32 = ((int64_t)1 << 32) / (sums[m].count_q8 + gmm->relevance * 256);
        int32_t energy_q12 = 0;
        for (int i = 0; i < SPKR_CEPSTRA; i++) {
            int8_t offset = adapted[m].offset_q6[i] =
                spkr_saturate8(spkr_round_shift(sums[m].sum_q8[i] * inverse_q32, 26));
            energy_q12 += offset * offset;
        }
        adapted[m].half_energy_q8 = (uint16_t)((energy_q12 + 16) >> 5);
        adapted[m].count_q4 = (uint16_t)spkr_min((sums[m].count_q8 + 8) >> 4, UINT16_MAX);
    }
}

void spkr_gmm_recover_sums(const spkr_gmm *gmm, const spkr_adapted_mixture *adapted, spkr_mixture_sums *sums) {
    for (int m = 0; m < gmm->mixtures; m++) {
        sums[m].count_q8 = adapted[m].count_q4 * 16;
        for (int i = 0; i < SPKR_CEPSTRA; i++)
            sums[m].sum_q8[i] = adapted[m].offset_q6[i] * (sums[m].count_q8 + gmm->relevance * 256) / 64;
    }
}
