#include "vq.h"

#include <string.h>

#include "../signal/fixed.h"

#define LLOYD_PASSES 5
#define SEED_COPIES 12

/* Returns the nearest codeword, and its squared distance less the frame's own energy. */
static int nearest(const spkr_model *model, spkr_codebook codebook, const int16_t *cepstra_q8, int32_t *distance_q8) {
    int32_t products_q12[SPKR_MOST_CODEWORDS], least = INT32_MAX;
    int best = 0;
    model->kernels->matvec8(codebook.words_q4, codebook.count, cepstra_q8, SPKR_CEPSTRA, products_q12);
    for (int i = 0; i < codebook.count; i++) {
        int32_t distance = spkr_wrap_sub(codebook.energy_q8[i], products_q12[i] >> 3);
        best = distance < least ? i : best;
        least = spkr_min(least, distance);
    }
    *distance_q8 = least;
    return best;
}

int32_t spkr_vq_log_distortion_q9(const spkr_model *model, spkr_codebook codebook, const int16_t *cepstra_q8) {
    int32_t distance_q8, energy_q16;
    nearest(model, codebook, cepstra_q8, &distance_q8);
    model->kernels->matvec16(cepstra_q8, 0, 1, cepstra_q8, SPKR_CEPSTRA, &energy_q16);
    return spkr_log2_q9((uint64_t)spkr_clamp((int64_t)distance_q8 + (energy_q16 >> 8), 256, INT32_MAX));
}

/* Drops every second frame from `first` on. */
static void thin(spkr_vq_trainer *trainer, int first) {
    int left = (trainer->count - first + 1) / 2;
    for (int i = 1; i < left; i++)
        memcpy(trainer->frames_q4[first + i], trainer->frames_q4[first + 2 * i], SPKR_CEPSTRA);
    trainer->count = first + left;
}

void spkr_vq_seed(spkr_vq_trainer *trainer, const spkr_speaker_codebook *earlier) {
    for (trainer->kept = 0; trainer->kept < SEED_COPIES * SPKR_CODEWORDS; trainer->kept++)
        memcpy(trainer->frames_q4[trainer->kept], earlier->words_q4[trainer->kept / SEED_COPIES], SPKR_CEPSTRA);
}

void spkr_vq_begin_take(spkr_vq_trainer *trainer) {
    trainer->count = trainer->kept;
    trainer->stride = 1;
    trainer->skipped = 0;
}

void spkr_vq_collect(spkr_vq_trainer *trainer, const int16_t *cepstra_q8) {
    if (++trainer->skipped < trainer->stride) return;
    trainer->skipped = 0;
    if (trainer->count == SPKR_VQ_FRAMES) {
        thin(trainer, trainer->kept);
        trainer->stride *= 2;
    }
    for (int i = 0; i < SPKR_CEPSTRA; i++) trainer->frames_q4[trainer->count][i] = (int8_t)((cepstra_q8[i] + 8) >> 4);
    trainer->count++;
}

void spkr_vq_keep_take(spkr_vq_trainer *trainer) {
    if (trainer->count > SPKR_VQ_FRAMES * 3 / 4) thin(trainer, 0);
    trainer->kept = trainer->count;
}

static void measure_energies(spkr_speaker_codebook *codebook, int count) {
    for (int word = 0; word < count; word++) {
        codebook->energy_q8[word] = 0;
        for (int i = 0; i < SPKR_CEPSTRA; i++)
            codebook->energy_q8[word] += codebook->words_q4[word][i] * codebook->words_q4[word][i];
    }
}

static void move_to_centroids(const spkr_model *model, spkr_vq_trainer *trainer, spkr_speaker_codebook *codebook,
                              int count) {
    int32_t members[SPKR_CODEWORDS] = {0}, distance_q8;
    memset(trainer->sums, 0, sizeof trainer->sums);
    measure_energies(codebook, count);
    for (int t = 0; t < trainer->kept; t++) {
        int16_t frame_q8[SPKR_CEPSTRA];
        for (int i = 0; i < SPKR_CEPSTRA; i++) frame_q8[i] = (int16_t)(trainer->frames_q4[t][i] * 16);
        int word = nearest(model, spkr_view_codebook(codebook, count), frame_q8, &distance_q8);
        members[word]++;
        for (int i = 0; i < SPKR_CEPSTRA; i++) trainer->sums[word][i] += trainer->frames_q4[t][i];
    }
    for (int word = 0; word < count; word++) {
        if (!members[word])
            memcpy(codebook->words_q4[word], trainer->frames_q4[word * trainer->kept / count], SPKR_CEPSTRA);
        for (int i = 0; members[word] && i < SPKR_CEPSTRA; i++)
            codebook->words_q4[word][i] = (int8_t)spkr_divide(trainer->sums[word][i], members[word]);
    }
}

void spkr_vq_train(const spkr_model *model, spkr_vq_trainer *trainer, spkr_speaker_codebook *codebook) {
    move_to_centroids(model, trainer, codebook, 1);
    for (int count = 1; count < SPKR_CODEWORDS; count *= 2) {
        for (int word = 0; word < count; word++) {
            for (int i = 0; i < SPKR_CEPSTRA; i++) {
                int nudge = i / count % 2 ? 1 : -1; /* another direction at each size */
                codebook->words_q4[count + word][i] = spkr_saturate8(codebook->words_q4[word][i] + nudge);
                codebook->words_q4[word][i] = spkr_saturate8(codebook->words_q4[word][i] - nudge);
            }
        }
        for (int pass = 0; pass < LLOYD_PASSES; pass++) move_to_centroids(model, trainer, codebook, 2 * count);
    }
    measure_energies(codebook, SPKR_CODEWORDS);
}
