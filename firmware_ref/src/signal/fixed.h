/* Rounding, saturation, logarithms and roots. Right shifts of negative numbers are assumed arithmetic. */
#ifndef SPKR_FIXED_H
#define SPKR_FIXED_H

#include <stdint.h>

/* Levels are log2 of energy in Q9. */
#define SPKR_DB(decibels) ((decibels) * 170)

static inline int32_t spkr_min(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t spkr_max(int32_t a, int32_t b) { return a > b ? a : b; }
static inline int32_t spkr_abs(int32_t a) { return a < 0 ? -a : a; }

static inline int spkr_within(int32_t x, int32_t low, int32_t high) { return x >= low && x <= high; }

static inline int32_t spkr_clamp(int64_t x, int32_t low, int32_t high) {
    return x < low ? low : x > high ? high : (int32_t)x;
}

static inline int16_t spkr_saturate16(int64_t x) { return (int16_t)spkr_clamp(x, -INT16_MAX, INT16_MAX); }
static inline int8_t spkr_saturate8(int64_t x) { return (int8_t)spkr_clamp(x, -INT8_MAX, INT8_MAX); }

static inline int64_t spkr_round_shift(int64_t x, int shift) { return (x + ((int64_t)1 << (shift - 1))) >> shift; }

/* To nearest; the divisor is positive. */
static inline int64_t spkr_divide(int64_t x, int64_t divisor) {
    return (x + (x < 0 ? -divisor : divisor) / 2) / divisor;
}

/* These wrap as SIMD lanes do, so that no table in a model file can cause undefined behaviour. */
static inline int32_t spkr_wrap_add(int32_t a, int32_t b) { return (int32_t)((uint32_t)a + (uint32_t)b); }
static inline int32_t spkr_wrap_sub(int32_t a, int32_t b) { return (int32_t)((uint32_t)a - (uint32_t)b); }
static inline int32_t spkr_wrap_mul(int32_t a, int32_t b) { return (int32_t)((uint32_t)a * (uint32_t)b); }

/* Position of the highest set bit of x > 0. */
static inline int spkr_top_bit(uint64_t x) { return 63 - __builtin_clzll(x); }

extern const uint16_t spkr_log2_fraction_q9[256];

/* Within 0.01 dB. Zero is taken as one. */
static inline int32_t spkr_log2_q9(uint64_t x) {
    int top = spkr_top_bit(x | 1);
    return top * 512 + spkr_log2_fraction_q9[(x << (63 - top)) >> 55 & 255];
}

/* 2^x for x <= 0, to one part in 5,000. Larger x gives one. */
int32_t spkr_exp2_q15(int32_t x_q9);

uint32_t spkr_sqrt(uint64_t x);

/* Scales a vector to the given length, at most 2^14. Returns 0, and zeros, for a zero vector. */
int spkr_scale_to_length(const int32_t *vector, int count, int32_t length, int16_t *scaled);

#endif
