#include "kernels.h"

#ifdef SPKR_HAVE_NEON
#ifndef __ARM_NEON /* 32-bit Raspberry Pi OS compiles for ARMv6; only this file may go further */
#pragma GCC target("arch=armv7-a+simd,fpu=neon")
#endif
#include <arm_neon.h>

#include "neon_requantise.h"

#define KERNEL
#define LANES 4
typedef int32x4_t vec;

#define v_load vld1q_s32
#define v_store vst1q_s32
#define v_set vdupq_n_s32
#define v_min vminq_s32
#define v_max vmaxq_s32
#define v_right vshrq_n_s32
#define UNSIGNED(operation, a, b) vreinterpretq_s32_u32(operation(vreinterpretq_u32_s32(a), vreinterpretq_u32_s32(b)))
static inline vec v_add(vec a, vec b) { return UNSIGNED(vaddq_u32, a, b); }
static inline vec v_sub(vec a, vec b) { return UNSIGNED(vsubq_u32, a, b); }
static inline vec v_left(vec a, int bits) { return vshlq_s32(a, v_set(bits)); }
static inline vec v_mul_high(vec a, vec b) { return vqdmulhq_s32(a, vshrq_n_s32(b, 1)); }
static inline vec v_evens(vec a, vec b) { return vuzpq_s32(a, b).val[0]; }
static inline vec v_odds(vec a, vec b) { return vuzpq_s32(a, b).val[1]; }
static inline vec v_reverse(vec a) { return vrev64q_s32(vextq_s32(a, a, 2)); }

static inline void v_transpose(const int32_t *from, int32_t *to) {
    int32x4x2_t even_rows = vzipq_s32(v_load(from), v_load(from + 32)),
                odd_rows = vzipq_s32(v_load(from + 16), v_load(from + 48));
    for (int half = 0; half < 2; half++) {
        int32x4x2_t columns = vzipq_s32(even_rows.val[half], odd_rows.val[half]);
        v_store(to + 32 * half, columns.val[0]);
        v_store(to + 32 * half + 16, columns.val[1]);
    }
}

static inline uint64x2_t power_of(int32x2_t re, int32x2_t im) {
    return vshrq_n_u64(vreinterpretq_u64_s64(vmlal_s32(vmull_s32(re, re), im, im)), SPKR_POWER_SHIFT);
}

static inline void v_store_power(uint64_t *to, vec re, vec im) {
    vst1q_u64(to, power_of(vget_low_s32(re), vget_low_s32(im)));
    vst1q_u64(to + 2, power_of(vget_high_s32(re), vget_high_s32(im)));
}

#include "spectrum.inc"

static int64_t dot32(const int32_t *samples, const int32_t *taps, int count) {
    int64x2_t low = vdupq_n_s64(0), high = low;
#pragma GCC unroll 2
    for (int i = 0; i < count; i += 4) {
        vec x = v_load(samples + i), h = v_load(taps + i);
        low = vmlal_s32(low, vget_low_s32(x), vget_low_s32(h));
        high = vmlal_s32(high, vget_high_s32(x), vget_high_s32(h));
    }
    uint64x2_t sums = vaddq_u64(vreinterpretq_u64_s64(low), vreinterpretq_u64_s64(high));
    return (int64_t)(vgetq_lane_u64(sums, 0) + vgetq_lane_u64(sums, 1));
}

INLINE vec add_pairs(vec a, vec b) {
#ifdef __aarch64__
    return vpaddq_s32(a, b);
#else
    return vcombine_s32(vpadd_s32(vget_low_s32(a), vget_high_s32(a)), vpadd_s32(vget_low_s32(b), vget_high_s32(b)));
#endif
}

INLINE vec multiply_add(vec sum, int16x8_t a, int16x8_t b) {
    return vmlal_s16(vmlal_s16(sum, vget_low_s16(a), vget_low_s16(b)), vget_high_s16(a), vget_high_s16(b));
}

INLINE int16x8_t row_piece(const void *rows, int width, ptrdiff_t at) {
    return width == 2 ? vld1q_s16((const int16_t *)rows + at) : vmovl_s8(vld1_s8((const int8_t *)rows + at));
}

INLINE vec dot_rows(const void *rows, int width, ptrdiff_t start, ptrdiff_t stride, int count, const int16_t *vector,
                    int length) {
    vec sums[4] = {v_set(0), v_set(0), v_set(0), v_set(0)};
    for (ptrdiff_t i = 0; i < length; i += 16) {
        int16x8_t low = vld1q_s16(vector + i), high = vld1q_s16(vector + i + 8);
#pragma GCC unroll 4
        for (int r = 0; r < count; r++) {
            ptrdiff_t at = start + r * stride + i;
            sums[r] = multiply_add(multiply_add(sums[r], low, row_piece(rows, width, at)), high,
                                   row_piece(rows, width, at + 8));
        }
    }
    return add_pairs(add_pairs(sums[0], sums[1]), add_pairs(sums[2], sums[3]));
}

typedef vec four_sums;
#include "matvec.inc"

/* Two products are summed in 16 bits before widening, which 7-bit inputs make safe. */
static void dense(const spkr_dense *layer, const int8_t *in, int count, int8_t *out) {
    for (; count > 0; count--, in += layer->inputs) {
        const int8_t *weights = layer->weights;
        for (int o = 0; o < layer->outputs; o += 16, out += 16) {
            vec sums[8] = {v_set(0), v_set(0), v_set(0), v_set(0), v_set(0), v_set(0), v_set(0), v_set(0)};
            for (const int8_t *x = in, *end = in + layer->inputs; x != end; x += 8, weights += 128) {
                int32x2_t eight = vreinterpret_s32_s8(vld1_s8(x));
                int8x16_t first = vreinterpretq_s8_s32(vdupq_lane_s32(eight, 0)),
                          second = vreinterpretq_s8_s32(vdupq_lane_s32(eight, 1));
#pragma GCC unroll 4
                for (int q = 0; q < 4; q++) {
                    int8x16_t a = vld1q_s8(weights + 16 * q), b = vld1q_s8(weights + 64 + 16 * q);
                    sums[2 * q] = vpadalq_s16(sums[2 * q], vmlal_s8(vmull_s8(vget_low_s8(a), vget_low_s8(first)),
                                                                    vget_low_s8(b), vget_low_s8(second)));
                    sums[2 * q + 1] =
                        vpadalq_s16(sums[2 * q + 1], vmlal_s8(vmull_s8(vget_high_s8(a), vget_high_s8(first)),
                                                              vget_high_s8(b), vget_high_s8(second)));
                }
            }
            vec totals[4] = {add_pairs(sums[0], sums[1]), add_pairs(sums[2], sums[3]), add_pairs(sums[4], sums[5]),
                             add_pairs(sums[6], sums[7])};
            spkr_requantise_neon(layer, o, totals, out);
        }
    }
}

#include "advance.inc"
#include "samples.inc"

const spkr_kernels spkr_kernels_neon = {"neon", spectrum, dot32,   extremes, narrow,
                                        filter, matvec16, matvec8, dense,    advance};
#ifdef SPKR_HAVE_DOTPROD
const spkr_kernels spkr_kernels_dotprod = {"neon+dotprod", spectrum, dot32,   extremes,           narrow,
                                           filter,         matvec16, matvec8, spkr_dense_dotprod, advance};
#endif
#endif
