#include "kernels.h"

#define KERNEL
#define LANES 1
typedef int32_t vec;

#define v_add spkr_wrap_add
#define v_sub spkr_wrap_sub
#define v_min spkr_min
#define v_max spkr_max
static inline vec v_load(const int32_t *from) { return *from; }
static inline void v_store(int32_t *to, vec a) { *to = a; }
static inline vec v_set(int32_t a) { return a; }
static inline vec v_left(vec a, int bits) { return (int32_t)((uint32_t)a << bits); }
static inline vec v_right(vec a, int bits) { return a >> bits; }
static inline vec v_mul_high(vec a, vec b) { return (int32_t)(((int64_t)a * b) >> 32); }
static inline vec v_evens(vec a, vec b) { return (void)b, a; }
static inline vec v_odds(vec a, vec b) { return (void)a, b; }
static inline vec v_reverse(vec a) { return a; }
static inline void v_transpose(const int32_t *from, int32_t *to) { *to = *from; }

static inline void v_store_power(uint64_t *to, vec re, vec im) {
    *to = ((uint64_t)((int64_t)re * re) + (uint64_t)((int64_t)im * im)) >> SPKR_POWER_SHIFT;
}

#include "spectrum.inc"

int spkr_spectrum_scalar(const spkr_spectrum_tables *tables, const int32_t *frame, uint64_t power[SPKR_BINS]) {
    return spectrum(tables, frame, power);
}

int64_t spkr_dot32_scalar(const int32_t *samples, const int32_t *taps, int count) {
    uint64_t sum = 0;
    for (const int32_t *end = samples + count; samples != end; samples += 8, taps += 8) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) sum += (uint64_t)((int64_t)samples[i] * taps[i]);
    }
    return (int64_t)sum;
}

static void matvec16(const int16_t *rows, int stride, int count, const int16_t *vector, int length, int32_t *out) {
    for (int r = 0; r < count; r++) {
        int32_t sum = 0;
        for (int i = 0; i < length; i++) sum = spkr_wrap_add(sum, rows[r * stride + i] * vector[i]);
        out[r] = sum;
    }
}

static void matvec8(const int8_t *rows, int count, const int16_t *vector, int length, int32_t *out) {
    for (int r = 0; r < count; r++) {
        int32_t sum = 0;
        for (int i = 0; i < length; i++) sum = spkr_wrap_add(sum, rows[r * length + i] * vector[i]);
        out[r] = sum;
    }
}

/* Four outputs at a time, which share each load of the inputs. */
static void dense(const spkr_dense *layer, const spkr_patches *patches, int8_t *out) {
    for (int patch = 0; patch < patches->count; patch++) {
        for (int o = 0; o < layer->outputs; o += 4) {
            const int8_t *w = layer->weights + (o / 16) * 16 * layer->inputs + o % 16 * 4;
            const int8_t *run = patches->first + patch * patches->step;
            int32_t sums[4] = {0};
            for (int done = 0, at = 0; done < layer->inputs; done += patches->run, at += patches->run_step) {
                for (const int8_t *x = run + at, *end = x + patches->run; x != end; x += 4, w += 64) {
#pragma GCC unroll 16
                    for (int n = 0; n < 16; n++) sums[n / 4] += w[n] * x[n % 4];
                }
            }
            for (int n = 0; n < 4; n++) *out++ = spkr_requantise(layer, o + n, sums[n]);
        }
    }
}

#include "advance.inc"
#include "samples.inc"

const spkr_kernels spkr_kernels_scalar = {
    "scalar", spkr_spectrum_scalar, spkr_dot32_scalar, extremes, narrow, filter, matvec16, matvec8, dense, advance};
