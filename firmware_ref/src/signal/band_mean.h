/* The running mean of each log band over speech. Taking it off removes the microphone's response and the level. */
#ifndef SPKR_BAND_MEAN_H
#define SPKR_BAND_MEAN_H

#include "filterbank.h"

/* What is assumed of the spectrum's shape before any speech, and how much speech that counts as. */
typedef struct {
    int32_t frames;
    int16_t shape_q9[SPKR_BANDS];
} spkr_band_prior;

typedef struct {
    spkr_band_prior prior;
    int32_t frames, sums_q9[SPKR_BANDS];
    int16_t mean_q9[SPKR_BANDS];
} spkr_band_mean;

void spkr_band_mean_init(spkr_band_mean *mean, const spkr_band_mean_tables *tables);
void spkr_band_mean_forget(spkr_band_mean *mean);
void spkr_band_mean_add(spkr_band_mean *mean, const spkr_band_mean_tables *tables, int32_t level_q9,
                        const spkr_frame *frame);

/* Writes the frame's network input. Until there has been speech, that is silence. */
void spkr_band_mean_subtract(const spkr_band_mean *mean, int32_t level_q9, spkr_frame *frame);

/* A prior for the next take on the same microphone. */
void spkr_band_mean_carry(const spkr_band_mean *mean, const spkr_band_mean_tables *tables, spkr_band_prior *next);

#endif
