#include "repetition.h"

/* The mean squared cosine between two frames, about their mean, which is the voice: in 10 s of reading and in the ten
 * digits. */
#define NATURAL_Q16 3400
#define REPETITIVE_Q16 4900

void spkr_sounds_add(spkr_sounds *sounds, const spkr_word_frame *frame) {
    if (frame->takeover) memset(sounds, 0, sizeof *sounds);
    if (!frame->foreground || frame->above_noise_q9 < SPKR_DB(5)) return;
    int32_t *product = sounds->products_q12;
    for (int i = 0; i < SPKR_WORD_FEATURES; i++)
        for (int j = 0; j <= i; j++) *product++ += frame->features_q14[i] * frame->features_q14[j] >> 16;
    for (int i = 0; i < SPKR_WORD_FEATURES; i++) sounds->sums_q12[i] += frame->features_q14[i] >> 2;
    sounds->frames++;
}

void spkr_sounds_merge(spkr_sounds *total, const spkr_sounds *more) {
    for (size_t i = 0; i < sizeof total->products_q12 / sizeof *total->products_q12; i++)
        total->products_q12[i] += more->products_q12[i];
    for (int i = 0; i < SPKR_WORD_FEATURES; i++) total->sums_q12[i] += more->sums_q12[i];
    total->frames += more->frames;
}

int32_t spkr_repetition_q12(const spkr_sounds *sounds) {
    if (!sounds->frames) return 4096;
    const int32_t *product = sounds->products_q12;
    int64_t squares_q32 = 0, spread_q16 = 0;
    for (int i = 0; i < SPKR_WORD_FEATURES; i++) {
        for (int j = 0; j <= i; j++) {
            const int64_t centre_q16 =
                (int64_t)(sounds->sums_q12[i] / sounds->frames) * (sounds->sums_q12[j] / sounds->frames) >> 8;
            const int64_t covariance_q16 = (int64_t)*product++ * 16 / sounds->frames - centre_q16;
            squares_q32 += covariance_q16 * covariance_q16 * (i == j ? 1 : 2);
            spread_q16 += i == j ? covariance_q16 : 0;
        }
    }
    const int64_t likeness_q16 = (squares_q32 << 16) / (spread_q16 * spread_q16 + 1);
    return spkr_clamp((likeness_q16 - NATURAL_Q16) * 4096 / (REPETITIVE_Q16 - NATURAL_Q16), 0, 4096);
}
