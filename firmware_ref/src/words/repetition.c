#include "repetition.h"

/* The mean squared cosine between two frames, in 10 s of reading and in the ten digits. */
#define NATURAL_Q16 3400
#define REPETITIVE_Q16 4900

void spkr_sounds_add(spkr_sounds *sounds, const spkr_word_frame *frame) {
    if (frame->takeover) memset(sounds, 0, sizeof *sounds);
    if (!frame->foreground || frame->above_noise_q9 < SPKR_DB(5)) return;
    int32_t *product = sounds->products_q12;
    for (int i = 0; i < SPKR_WORD_FEATURES; i++)
        for (int j = 0; j <= i; j++) *product++ += frame->features_q14[i] * frame->features_q14[j] >> 16;
    sounds->frames++;
}

void spkr_sounds_merge(spkr_sounds *total, const spkr_sounds *more) {
    for (size_t i = 0; i < sizeof total->products_q12 / sizeof *total->products_q12; i++)
        total->products_q12[i] += more->products_q12[i];
    total->frames += more->frames;
}

int32_t spkr_repetition_q12(const spkr_sounds *sounds) {
    if (!sounds->frames) return 4096;
    const int32_t *product = sounds->products_q12;
    int64_t squares_q32 = 0;
    for (int i = 0; i < SPKR_WORD_FEATURES; i++) {
        for (int j = 0; j <= i; j++) {
            const int64_t mean_q16 = (int64_t)*product++ * 16 / sounds->frames;
            squares_q32 += mean_q16 * mean_q16 * (i == j ? 1 : 2);
        }
    }
    return spkr_clamp(((squares_q32 >> 16) - NATURAL_Q16) * 4096 / (REPETITIVE_Q16 - NATURAL_Q16), 0, 4096);
}
