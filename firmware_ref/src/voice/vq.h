/* Vector quantisation: a codebook for each speaker, grown by LBG splitting. */
#ifndef SPKR_VQ_H
#define SPKR_VQ_H

#include "../model/model.h"

#define SPKR_CODEWORDS 64
#define SPKR_VQ_FRAMES 2048

/* As stored in a profile. */
typedef struct {
    int32_t energy_q8[SPKR_CODEWORDS];
    int8_t words_q4[SPKR_CODEWORDS][SPKR_CEPSTRA];
} spkr_speaker_codebook;

/* An even sample of an enrolment's frames. */
typedef struct {
    int kept, count; /* frames of good takes, and with the current take's */
    int stride, skipped;
    int8_t frames_q4[SPKR_VQ_FRAMES][SPKR_CEPSTRA];
    int32_t sums[SPKR_CODEWORDS][SPKR_CEPSTRA];
} spkr_vq_trainer;

static inline spkr_codebook spkr_view_codebook(const spkr_speaker_codebook *codebook, int count) {
    return (spkr_codebook){count, codebook->energy_q8, codebook->words_q4[0]};
}

/* log2 of the squared distance to the nearest codeword. */
int32_t spkr_vq_log_distortion_q9(const spkr_model *model, spkr_codebook codebook, const int16_t *cepstra_q8);

void spkr_vq_seed(spkr_vq_trainer *trainer, const spkr_speaker_codebook *earlier);
void spkr_vq_begin_take(spkr_vq_trainer *trainer);
void spkr_vq_collect(spkr_vq_trainer *trainer, const int16_t *cepstra_q8);
void spkr_vq_keep_take(spkr_vq_trainer *trainer);
void spkr_vq_train(const spkr_model *model, spkr_vq_trainer *trainer, spkr_speaker_codebook *codebook);

#endif
