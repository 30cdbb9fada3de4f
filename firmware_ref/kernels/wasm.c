#include "kernels.h"

#ifdef __wasm_simd128__
#include <wasm_simd128.h>

#define KERNEL
#define LANES 4
typedef v128_t vec;

#define v_load wasm_v128_load
#define v_store wasm_v128_store
#define v_set wasm_i32x4_splat
#define v_add wasm_i32x4_add
#define v_sub wasm_i32x4_sub
#define v_min wasm_i32x4_min
#define v_max wasm_i32x4_max
static inline vec v_left(vec a, int bits) { return wasm_i32x4_shl(a, (uint32_t)bits); }
static inline vec v_right(vec a, int bits) { return wasm_i32x4_shr(a, (uint32_t)bits); }
static inline vec v_evens(vec a, vec b) { return wasm_i32x4_shuffle(a, b, 0, 2, 4, 6); }
static inline vec v_odds(vec a, vec b) { return wasm_i32x4_shuffle(a, b, 1, 3, 5, 7); }
static inline vec v_reverse(vec a) { return wasm_i32x4_shuffle(a, a, 3, 2, 1, 0); }
static inline vec v_mul_high(vec a, vec b) {
    return v_odds(wasm_i64x2_extmul_low_i32x4(a, b), wasm_i64x2_extmul_high_i32x4(a, b));
}

static inline void v_transpose(const int32_t *from, int32_t *to) {
    vec a = v_load(from), b = v_load(from + 16), c = v_load(from + 32), d = v_load(from + 48);
    v_store(to, v_evens(v_evens(a, b), v_evens(c, d)));
    v_store(to + 16, v_evens(v_odds(a, b), v_odds(c, d)));
    v_store(to + 32, v_odds(v_evens(a, b), v_evens(c, d)));
    v_store(to + 48, v_odds(v_odds(a, b), v_odds(c, d)));
}

static inline void v_store_power(uint64_t *to, vec re, vec im) {
    v_store(to, wasm_u64x2_shr(wasm_i64x2_add(wasm_i64x2_extmul_low_i32x4(re, re), wasm_i64x2_extmul_low_i32x4(im, im)),
                               SPKR_POWER_SHIFT));
    v_store(to + 2,
            wasm_u64x2_shr(wasm_i64x2_add(wasm_i64x2_extmul_high_i32x4(re, re), wasm_i64x2_extmul_high_i32x4(im, im)),
                           SPKR_POWER_SHIFT));
}

#include "spectrum.inc"

INLINE vec add_pairs(vec a, vec b) { return v_add(v_evens(a, b), v_odds(a, b)); }

INLINE vec dot_rows(const void *rows, int width, ptrdiff_t start, ptrdiff_t stride, int count, const int16_t *vector,
                    int length) {
    vec sums[4] = {v_set(0), v_set(0), v_set(0), v_set(0)};
    for (ptrdiff_t i = 0; i < length; i += 8) {
        for (int r = 0; r < count; r++) {
            ptrdiff_t at = start + r * stride + i;
            vec piece = width == 2 ? v_load((const int16_t *)rows + at) : wasm_i16x8_load8x8((const int8_t *)rows + at);
            sums[r] = v_add(sums[r], wasm_i32x4_dot_i16x8(piece, v_load(vector + i)));
        }
    }
    return add_pairs(add_pairs(sums[0], sums[1]), add_pairs(sums[2], sums[3]));
}

typedef vec four_sums;
#include "matvec.inc"

#define MOST_ROWS 4

/* Every lane of a shift has the same count, so there are four, and each gives one lane. */
INLINE void requantise(const spkr_dense *layer, int o, vec sums, int8_t *out) {
    const int32_t *shift = layer->shift + o;
    const vec x = v_add(wasm_i32x4_mul(sums, v_load(layer->multiplier + o)), v_load(layer->offset + o));
    const vec low = wasm_i32x4_shuffle(v_right(x, shift[0]), v_right(x, shift[1]), 0, 5, 2, 3);
    const vec high = wasm_i32x4_shuffle(v_right(x, shift[2]), v_right(x, shift[3]), 0, 1, 2, 7);
    const vec shifted = v_max(wasm_i32x4_shuffle(low, high, 0, 1, 6, 7), v_set(0));
    const vec halves = wasm_i16x8_narrow_i32x4(shifted, shifted);
    wasm_v128_store32_lane(out + o, wasm_i8x16_narrow_i16x8(halves, halves), 0);
}

/* Four outputs of the widened patches, which are [inputs / 4][rows][4]. */
INLINE void tile(const spkr_dense *layer, int o, const int16_t *in, int rows, int8_t *out) {
    const int8_t *weights = layer->weights + (o & ~15) * layer->inputs + (o & 15) * 4;
    vec sums[MOST_ROWS][2] = {{{0}}};
    for (const int16_t *end = in + rows * layer->inputs; in != end; in += 4 * rows, weights += 64) {
        const vec low = wasm_i16x8_load8x8(weights), high = wasm_i16x8_load8x8(weights + 8);
#pragma GCC unroll 4
        for (int r = 0; r < rows; r++) {
            const vec four_twice = wasm_v128_load64_splat(in + 4 * r);
            sums[r][0] = v_add(sums[r][0], wasm_i32x4_dot_i16x8(low, four_twice));
            sums[r][1] = v_add(sums[r][1], wasm_i32x4_dot_i16x8(high, four_twice));
        }
    }
#pragma GCC unroll 4
    for (int r = 0; r < rows; r++) requantise(layer, o, add_pairs(sums[r][0], sums[r][1]), out + r * layer->outputs);
}

INLINE void tiles(const spkr_dense *layer, const spkr_patches *patches, int first, int rows, int16_t *widened,
                  int8_t *out) {
    for (int r = 0; r < rows; r++) {
        const int8_t *patch = patches->first + (first + r) * patches->step;
        int16_t *to = widened + 4 * r;
        for (int done = 0, at = 0; done < layer->inputs; done += patches->run, at += patches->run_step)
            for (int i = 0; i < patches->run; i += 4, to += 4 * rows)
                wasm_v128_store64_lane(to, wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(patch + at + i)), 0);
    }
    for (int o = 0; o < layer->outputs; o += 4) tile(layer, o, widened, rows, out + first * layer->outputs);
}

static void dense(const spkr_dense *given, const spkr_patches *patches, int8_t *out) {
    const spkr_dense layer = *given; /* a copy that the outputs cannot overlap */
    int16_t widened[MOST_ROWS * layer.inputs];
    int first = 0;
    for (; first + MOST_ROWS <= patches->count; first += MOST_ROWS)
        tiles(&layer, patches, first, MOST_ROWS, widened, out);
    for (; first < patches->count; first++) tiles(&layer, patches, first, 1, widened, out);
}

#include "advance.inc"
#include "samples.inc"

const spkr_kernels spkr_kernels_wasm = {"wasm-simd", spectrum, spkr_dot32_scalar, extremes, narrow,
                                        filter,      matvec16, matvec8,           dense,    advance};
#endif
