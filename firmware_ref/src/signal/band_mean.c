#include "band_mean.h"

#include <string.h>

#define INPUT_ZERO 64 /* the input of a band at its mean */

void spkr_band_mean_init(spkr_band_mean *mean, const spkr_band_mean_tables *tables) {
    mean->prior.frames = tables->prior_frames;
    memcpy(mean->prior.shape_q9, tables->shape_q9, sizeof tables->shape_q9);
    spkr_band_mean_forget(mean);
}

void spkr_band_mean_forget(spkr_band_mean *mean) {
    mean->frames = 0;
    memset(mean->sums_q9, 0, sizeof mean->sums_q9);
}

void spkr_band_mean_add(spkr_band_mean *mean, const spkr_band_mean_tables *tables, int32_t level_q9,
                        const spkr_frame *frame) {
    const int32_t bottom_q9 = level_q9 - SPKR_INPUT_RANGE_Q9;
    if (mean->frames >> tables->memory_shift)
        for (int b = 0; b < SPKR_BANDS; b++) mean->sums_q9[b] -= mean->sums_q9[b] >> tables->memory_shift;
    else mean->frames++;
    int32_t total_q9 = 0;
    for (int b = 0; b < SPKR_BANDS; b++)
        total_q9 += (mean->sums_q9[b] += spkr_max(frame->log_bands_q9[b], bottom_q9)) >> 6;
    /* The prior gives only a shape. Its height is that of the speech so far, so the level does not matter. */
    const int32_t height_q9 = total_q9 / mean->frames, inverse_q30 = (1 << 30) / (mean->frames + mean->prior.frames);
    for (int b = 0; b < SPKR_BANDS; b++) {
        int32_t sum_q9 = mean->sums_q9[b] + mean->prior.frames * (mean->prior.shape_q9[b] + height_q9);
        mean->mean_q9[b] = (int16_t)((int64_t)sum_q9 * inverse_q30 >> 30);
    }
}

void spkr_band_mean_subtract(const spkr_band_mean *mean, int32_t level_q9, spkr_frame *frame) {
    const int32_t bottom_q9 = level_q9 - SPKR_INPUT_RANGE_Q9, most_q9 = mean->frames ? SPKR_INPUT_RANGE_Q9 : 0;
    for (int b = 0; b < SPKR_BANDS; b++) {
        int32_t above_q9 = spkr_max(frame->log_bands_q9[b], bottom_q9) - mean->mean_q9[b] +
                           INPUT_ZERO * SPKR_INPUT_STEP_Q9 + SPKR_INPUT_STEP_Q9 / 2;
        frame->network_input[b] = (int8_t)((uint16_t)spkr_min(spkr_max(above_q9, 0), most_q9) / SPKR_INPUT_STEP_Q9);
    }
}

void spkr_band_mean_carry(const spkr_band_mean *mean, const spkr_band_mean_tables *tables, spkr_band_prior *next) {
    int32_t total_q9 = 0;
    *next = mean->prior;
    if (!mean->frames) return;
    for (int b = 0; b < SPKR_BANDS; b++) total_q9 += mean->mean_q9[b];
    for (int b = 0; b < SPKR_BANDS; b++) next->shape_q9[b] = spkr_saturate16(mean->mean_q9[b] - total_q9 / SPKR_BANDS);
    next->frames = spkr_min(mean->prior.frames + mean->frames, tables->carried_frames);
}
