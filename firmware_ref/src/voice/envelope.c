#include "envelope.h"

#include <string.h>

#include "../signal/fixed.h"

#define ORDER SPKR_ENVELOPE_ORDER
#define STATICS SPKR_ENVELOPE_STATICS
#define ONE_Q22 (1 << 22)
#define MOST_Q22 (1 << 29)  /* far above any real coefficient; it keeps every sum within 64 bits */
#define WHITE_FLOOR_BITS 16 /* 48 dB down, so that an empty band cannot make the equations singular */
#define FEATURE_LIMIT_Q8 (6 * 256)

/* With lag 0 at about 2^28. */
static void autocorrelate(const spkr_model *model, const int16_t *log_bands_q9, int32_t lags[ORDER + 1]) {
    int32_t loudest_q9 = INT16_MIN, energies_q24[SPKR_BANDS];
    for (int b = 0; b < SPKR_BANDS; b++) loudest_q9 = spkr_max(loudest_q9, log_bands_q9[b]);
    for (int b = 0; b < SPKR_BANDS; b++) {
        int32_t below_q9 = loudest_q9 - log_bands_q9[b];
        energies_q24[b] = (spkr_exp2_q15(-(below_q9 & 511)) << 9) >> spkr_min(below_q9 >> 9, 31);
    }
    int64_t power = model->kernels->dot32(energies_q24, model->envelope->cosines_q24[0], SPKR_BANDS);
    int shift = power > 0 ? spkr_max(spkr_top_bit((uint64_t)power) - 27, 0) : 0;
    lags[0] = spkr_clamp(power >> shift, 1, 1 << 28);
    for (int k = 1; k <= ORDER; k++)
        lags[k] = spkr_clamp(model->kernels->dot32(energies_q24, model->envelope->cosines_q24[k], SPKR_BANDS) >> shift,
                             -lags[0], lags[0]);
    lags[0] += lags[0] >> WHITE_FLOOR_BITS;
}

static int32_t plus_product(int32_t a_q22, int32_t b_q22, int32_t c_q22) {
    return spkr_clamp(a_q22 + spkr_round_shift((int64_t)b_q22 * c_q22, 22), -MOST_Q22, MOST_Q22);
}

/* Levinson's recursion for the inverse filter 1 + a[1] / z + ... */
static void predict(const int32_t *lags, int32_t *a_q22) {
    int32_t error = lags[0];
    a_q22[0] = ONE_Q22;
    for (int n = 1; n <= ORDER; n++) {
        int64_t sum = 0;
        for (int i = 0; i < n; i++) sum += (int64_t)a_q22[i] * lags[n - i];
        const int32_t reflection_q22 = a_q22[n] = spkr_clamp(-sum / error, 1 - ONE_Q22, ONE_Q22 - 1);
        for (int i = 1; 2 * i <= n; i++) {
            int32_t low = a_q22[i], high = a_q22[n - i];
            a_q22[i] = plus_product(low, reflection_q22, high);
            a_q22[n - i] = plus_product(high, reflection_q22, low);
        }
        error = spkr_max(plus_product(error, -error, plus_product(0, reflection_q22, reflection_q22)), 1);
    }
}

static int16_t scaled(int64_t x, int32_t gain, int shift) {
    return (int16_t)spkr_clamp(spkr_round_shift(x * gain, shift), -FEATURE_LIMIT_Q8, FEATURE_LIMIT_Q8);
}

void spkr_envelope_push(spkr_envelope *envelope, const spkr_model *model, const spkr_frame *frame,
                        int16_t features_q8[SPKR_CEPSTRA]) {
    const spkr_envelope_tables *tables = model->envelope;
    int16_t (*recent)[STATICS] = envelope->recent_q8;
    int32_t lags[ORDER + 1], a_q22[STATICS + 1] = {0}, weighted_q22[STATICS + 1];
    autocorrelate(model, frame->log_bands_q9, lags);
    predict(lags, a_q22);

    /* The recursion gives n times the nth cepstrum, and the gains take that in. */
    memmove(recent[0], recent[1], 4 * sizeof *recent);
    for (int n = 1; n <= STATICS; n++) {
        int64_t sum_q44 = (int64_t)a_q22[n] * n * ONE_Q22;
        for (int k = 1; k < n; k++) sum_q44 += (int64_t)weighted_q22[k] * a_q22[n - k];
        weighted_q22[n] = spkr_clamp(-(sum_q44 >> 22), -ORDER * ONE_Q22, ORDER * ONE_Q22);
        recent[4][n - 1] =
            scaled((int64_t)weighted_q22[n] - tables->mean_q10[n - 1] * 4096, tables->gain_q10[n - 1], 24);
    }
    for (int age = 0; age < 4 && !envelope->started; age++) memcpy(recent[age], recent[4], sizeof *recent);
    envelope->started = 1;

    memcpy(features_q8, recent[2], sizeof *recent);
    for (int i = 0; i < SPKR_CEPSTRA - STATICS; i++)
        features_q8[STATICS + i] =
            scaled(recent[3][i] - recent[1][i] + 2 * (recent[4][i] - recent[0][i]), tables->gain_q10[STATICS + i], 10);
}

spkr_status spkr_envelope_features(const spkr_model *model, const spkr_frame *frames, size_t count,
                                   int16_t *features_q8) {
    spkr_envelope envelope = {.started = 0};
    if (!model->envelope) return SPKR_UNSUPPORTED;
    for (size_t t = 0; t < count; t++) spkr_envelope_push(&envelope, model, frames + t, features_q8 + t * SPKR_CEPSTRA);
    return SPKR_OK;
}
