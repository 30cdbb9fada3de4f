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

/* The sums of 8 outputs of up to MOST_ROWS patches, which have two lanes each. multiply_add_run adds the products of
 * SPKR_RUN inputs. Two products always fit in 16 bits before they are widened, and four do if the groups are light. */
typedef vec lane_pairs[4];

#ifdef __aarch64__
#define MOST_ROWS 4
/* Assembly, because GCC spills this loop and copies the registers' high halves. */
#define MULTIPLY(operation, a, b, in)                                                                           \
    #operation " v24.8h, %" #a ".8b, " #in ".8b\n" #operation "2 v25.8h, %" #a ".16b, " #in ".16b\n" #operation \
               " v26.8h, %" #b ".8b, " #in ".8b\n" #operation "2 v27.8h, %" #b ".16b, " #in ".16b\n"
#define WIDEN "sadalp %0.4s, v24.8h\n sadalp %1.4s, v25.8h\n sadalp %2.4s, v26.8h\n sadalp %3.4s, v27.8h\n"
#define RUN(third_step)                                                                               \
    __asm__("ld4r {v28.4s-v31.4s}, %12\n" MULTIPLY(smull, 4, 5, v28) MULTIPLY(smlal, 6, 7, v29)       \
                third_step MULTIPLY(smlal, 10, 11, v31) WIDEN                                         \
            : "+w"(sums[0]), "+w"(sums[1]), "+w"(sums[2]), "+w"(sums[3])                              \
            : "w"(w[0]), "w"(w[1]), "w"(w[2]), "w"(w[3]), "w"(w[4]), "w"(w[5]), "w"(w[6]), "w"(w[7]), \
              "Q"(*(const int8_t (*)[SPKR_RUN])in)                                                    \
            : "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31")

INLINE void multiply_add_run(const int8x16_t w[8], const int8_t *in, int is_light, lane_pairs sums) {
    if (is_light) RUN(MULTIPLY(smlal, 8, 9, v30));
    else RUN(WIDEN MULTIPLY(smull, 8, 9, v30));
}
#else
#define MOST_ROWS 1 /* it has half as many registers */

INLINE void multiply_add_run(const int8x16_t w[8], const int8_t *in, int is_light, lane_pairs sums) {
    const int32x2x4_t fours = vld4_dup_s32(__builtin_assume_aligned(in, 4));
    const int together = is_light ? 4 : 2;
    int16x8_t groups[4];
#pragma GCC unroll 16
    for (int n = 0; n < 16; n++) {
        const int q = n / 4, pair = n % 4;
        const int8x8_t weights = n % 2 ? vget_high_s8(w[n / 2]) : vget_low_s8(w[n / 2]);
        const int8x8_t four = vreinterpret_s8_s32(fours.val[q]);
        groups[pair] = q % together ? vmlal_s8(groups[pair], weights, four) : vmull_s8(weights, four);
        if ((q + 1) % together == 0) sums[pair] = vpadalq_s16(sums[pair], groups[pair]);
    }
}
#endif

/* The 8 outputs whose weights begin at `next`. */
INLINE void half_tile(const int8_t *next, int inputs, const spkr_patches *patches, int first, int rows, int is_light,
                      vec (*totals)[2]) {
    const ptrdiff_t step = patches->step;
    lane_pairs sums[MOST_ROWS];
#pragma GCC unroll 16
    for (int n = 0; n < 4 * rows; n++) sums[n / 4][n % 4] = v_set(0);
    ptrdiff_t run = first * step;
    do {
        const int8_t *x = patches->first + run, *const last = x + patches->run;
        do {
            int8x16_t weights[8];
#pragma GCC unroll 8
            for (int n = 0; n < 8; n++) weights[n] = vld1q_s8(next + n / 2 * 64 + n % 2 * 16);
#pragma GCC unroll 4
            for (int r = 0; r < rows; r++) multiply_add_run(weights, x + r * step, is_light, sums[r]);
            next += 16 * SPKR_RUN;
        } while ((x += SPKR_RUN) != last);
        run += patches->run_step;
    } while (inputs -= patches->run);
#pragma GCC unroll 8
    for (int n = 0; n < 2 * rows; n++)
        totals[n / 2][n % 2] = add_pairs(sums[n / 2][n % 2 * 2], sums[n / 2][n % 2 * 2 + 1]);
}

INLINE void tile(const spkr_dense *layer, int o, const spkr_patches *patches, int first, int rows, int is_light,
                 int8_t *out) {
    vec totals[2][MOST_ROWS][2];
#pragma GCC unroll 1
    for (int half = 0; half < 2; half++)
        half_tile(layer->weights + o * layer->inputs + 32 * half, layer->inputs, patches, first, rows, is_light,
                  totals[half]);
#pragma GCC unroll 4
    for (int r = 0; r < rows; r++) {
        const vec sums[4] = {totals[0][r][0], totals[0][r][1], totals[1][r][0], totals[1][r][1]};
        spkr_requantise_neon(layer, o, sums, out + (first + r) * layer->outputs + o);
    }
}

#include "dense.inc"

#include "advance.inc"
#include "samples.inc"

const spkr_kernels spkr_kernels_neon = {"neon", spectrum, dot32,   extremes, narrow,
                                        filter, matvec16, matvec8, dense,    advance};
#ifdef SPKR_HAVE_DOTPROD
const spkr_kernels spkr_kernels_dotprod = {"neon+dotprod", spectrum, dot32,   extremes,           narrow,
                                           filter,         matvec16, matvec8, spkr_dense_dotprod, advance};
#endif
#endif
