#include "kernels.h"

#ifdef SPKR_HAVE_X86
#include <immintrin.h>
#include <string.h>

#define KERNEL __attribute__((target("avx2")))
#define LANES 8
typedef __m256i vec;

#define v_set _mm256_set1_epi32
#define v_add _mm256_add_epi32
#define v_sub _mm256_sub_epi32
#define v_min _mm256_min_epi32
#define v_max _mm256_max_epi32
#define v_left _mm256_slli_epi32
#define v_right _mm256_srai_epi32
KERNEL static inline vec v_load(const void *from) { return _mm256_loadu_si256(from); }
KERNEL static inline void v_store(void *to, vec a) { _mm256_storeu_si256(to, a); }
KERNEL static inline vec odd_lanes(vec a) { return _mm256_shuffle_epi32(a, 0xF5); }

KERNEL static inline vec v_mul_high(vec a, vec b) {
    return _mm256_blend_epi32(odd_lanes(_mm256_mul_epi32(a, b)), _mm256_mul_epi32(odd_lanes(a), odd_lanes(b)), 0xAA);
}

#define ALTERNATE(a, b, pick) \
    _mm256_permute4x64_epi64( \
        _mm256_castps_si256(_mm256_shuffle_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), pick)), 0xD8)
KERNEL static inline vec v_evens(vec a, vec b) { return ALTERNATE(a, b, 0x88); }
KERNEL static inline vec v_odds(vec a, vec b) { return ALTERNATE(a, b, 0xDD); }
KERNEL static inline vec v_reverse(vec a) {
    return _mm256_permutevar8x32_epi32(a, _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0));
}

KERNEL static inline void v_transpose(const int32_t *from, int32_t *to) {
    for (int half = 0; half < 2; half++, from += 4, to += 64) {
        vec r[4];
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            r[i] = _mm256_loadu2_m128i((const __m128i *)(from + 16 * (i + 4)), (const __m128i *)(from + 16 * i));
        vec a = _mm256_unpacklo_epi32(r[0], r[1]), b = _mm256_unpackhi_epi32(r[0], r[1]);
        vec c = _mm256_unpacklo_epi32(r[2], r[3]), d = _mm256_unpackhi_epi32(r[2], r[3]);
        v_store(to, _mm256_unpacklo_epi64(a, c));
        v_store(to + 16, _mm256_unpackhi_epi64(a, c));
        v_store(to + 32, _mm256_unpacklo_epi64(b, d));
        v_store(to + 48, _mm256_unpackhi_epi64(b, d));
    }
}

KERNEL static inline vec power_of_even_lanes(vec re, vec im) {
    return _mm256_srli_epi64(_mm256_add_epi64(_mm256_mul_epi32(re, re), _mm256_mul_epi32(im, im)), SPKR_POWER_SHIFT);
}

KERNEL static inline void v_store_power(uint64_t *to, vec re, vec im) {
    vec evens = power_of_even_lanes(re, im), odds = power_of_even_lanes(odd_lanes(re), odd_lanes(im));
    vec low = _mm256_unpacklo_epi64(evens, odds), high = _mm256_unpackhi_epi64(evens, odds);
    v_store(to, _mm256_permute2x128_si256(low, high, 0x20));
    v_store(to + 4, _mm256_permute2x128_si256(low, high, 0x31));
}

#include "spectrum.inc"

KERNEL static int64_t dot32(const int32_t *samples, const int32_t *taps, int count) {
    vec sums = v_set(0);
    for (int i = 0; i < count; i += 8) {
        vec x = v_load(samples + i), h = v_load(taps + i);
        sums = _mm256_add_epi64(sums,
                                _mm256_add_epi64(_mm256_mul_epi32(x, h), _mm256_mul_epi32(odd_lanes(x), odd_lanes(h))));
    }
    uint64_t lanes[4];
    v_store(lanes, sums);
    return (int64_t)(lanes[0] + lanes[1] + lanes[2] + lanes[3]);
}

INLINE __m128i sum_each(vec a, vec b, vec c, vec d) {
    vec ab = v_add(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
    vec cd = v_add(_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
    vec all = v_add(_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd));
    return _mm_add_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
}

INLINE vec row_piece(const void *rows, int width, ptrdiff_t at) {
    return width == 2 ? v_load((const int16_t *)rows + at)
                      : _mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)((const int8_t *)rows + at)));
}

INLINE __m128i dot_rows(const void *rows, int width, ptrdiff_t start, ptrdiff_t stride, int count,
                        const int16_t *vector, int length) {
    vec sums[4] = {v_set(0), v_set(0), v_set(0), v_set(0)};
    for (ptrdiff_t i = 0; i < length; i += 16) {
        vec x = v_load(vector + i);
#pragma GCC unroll 4
        for (int r = 0; r < count; r++)
            sums[r] = v_add(sums[r], _mm256_madd_epi16(x, row_piece(rows, width, start + r * stride + i)));
    }
    return sum_each(sums[0], sums[1], sums[2], sums[3]);
}

typedef __m128i four_sums;
#include "matvec.inc"

#define HAS_OWN_FILTER
KERNEL static void filter(const int16_t *samples, const int16_t *taps, const spkr_filter_start *starts, int length,
                          int32_t *out) {
    for (int n = 0; n < SPKR_RESAMPLE_BLOCK; n += 4, starts += 4) {
        vec sums[4] = {v_set(0), v_set(0), v_set(0), v_set(0)};
        const int is_one_phase =
            starts[0].tap == starts[1].tap && starts[0].tap == starts[2].tap && starts[0].tap == starts[3].tap;
        for (ptrdiff_t i = 0; is_one_phase && i < length; i += 16) {
            const vec shared = v_load(taps + starts->tap + i);
#pragma GCC unroll 4
            for (int r = 0; r < 4; r++)
                sums[r] = v_add(sums[r], _mm256_madd_epi16(shared, v_load(samples + starts[r].sample + i)));
        }
        for (ptrdiff_t i = 0; !is_one_phase && i < length; i += 16) {
#pragma GCC unroll 4
            for (int r = 0; r < 4; r++)
                sums[r] = v_add(sums[r], _mm256_madd_epi16(v_load(taps + starts[r].tap + i),
                                                           v_load(samples + starts[r].sample + i)));
        }
        _mm_storeu_si128((void *)(out + n), sum_each(sums[0], sums[1], sums[2], sums[3]));
    }
}

INLINE vec requantise(const spkr_dense *layer, int o, vec sum) {
    sum = v_add(_mm256_mullo_epi32(sum, v_load(layer->multiplier + o)), v_load(layer->offset + o));
    return _mm256_srav_epi32(sum, v_load(layer->shift + o));
}

INLINE void store_outputs(const spkr_dense *layer, int o, vec low, vec high, int8_t *out) {
    vec words =
        _mm256_permute4x64_epi64(_mm256_packs_epi32(requantise(layer, o, low), requantise(layer, o + 8, high)), 0xD8);
    __m128i bytes = _mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
    _mm_storeu_si128((void *)(out + o), _mm_max_epi8(bytes, _mm_setzero_si128()));
}

INLINE vec four_inputs(const int8_t *in) {
    int32_t four;
    memcpy(&four, in, 4);
    return v_set(four);
}

/* Adds the products of SPKR_RUN inputs to the sums of 16 outputs. Widening costs as much as multiplying, and light
 * groups need it a quarter as often. */
INLINE void multiply_add(const vec weights[8], const int8_t *in, int is_light, vec sums[2]) {
    vec groups[2] = {v_set(0), v_set(0)}, wide[2] = {sums[0], sums[1]};
#pragma GCC unroll 8
    for (int n = 0; n < 8; n++) {
        groups[n % 2] = _mm256_add_epi16(groups[n % 2], _mm256_maddubs_epi16(four_inputs(in + n / 2 * 4), weights[n]));
        if (is_light && n < 6) continue;
        wide[n % 2] = v_add(wide[n % 2], _mm256_madd_epi16(groups[n % 2], _mm256_set1_epi16(1)));
        groups[n % 2] = v_set(0);
    }
    sums[0] = wide[0];
    sums[1] = wide[1];
}

#define MOST_ROWS 16

/* 16 outputs of some patches. The weights stay in registers and the sums in memory, which takes the fewest loads. */
INLINE void tile(const spkr_dense *layer, int o, const spkr_patches *patches, int first, int is_light, int8_t *out) {
    const ptrdiff_t step = patches->step, rows = spkr_min(patches->count - first, MOST_ROWS);
    const int8_t *next = layer->weights + o * layer->inputs, *const end = next + 16 * layer->inputs;
    vec sums[MOST_ROWS][2];
#pragma GCC unroll 16
    for (int r = 0; r < MOST_ROWS; r++) sums[r][0] = sums[r][1] = v_set(0);
    for (ptrdiff_t run = first * step; next != end; run += patches->run_step) {
        for (const int8_t *x = patches->first + run, *last = x + patches->run; x != last; x += SPKR_RUN) {
            vec weights[8];
#pragma GCC unroll 8
            for (int n = 0; n < 8; n++, next += 32) weights[n] = v_load(next);
#pragma GCC unroll 1
            for (ptrdiff_t r = 0; r < rows; r++) multiply_add(weights, x + r * step, is_light, sums[r]);
        }
    }
    out += first * layer->outputs;
#pragma GCC unroll 1
    for (ptrdiff_t r = 0; r < rows; r++) store_outputs(layer, o, sums[r][0], sums[r][1], out + r * layer->outputs);
}

KERNEL static void dense(const spkr_dense *given, const spkr_patches *given_patches, int8_t *out) {
    const spkr_dense layer = *given; /* copies, which the outputs cannot overlap */
    const spkr_patches patches = *given_patches;
    for (int o = 0; o < layer.outputs; o += 16) {
        for (int first = 0; first < patches.count; first += MOST_ROWS) {
            if (layer.has_light_groups) tile(&layer, o, &patches, first, 1, out);
            else tile(&layer, o, &patches, first, 0, out);
        }
    }
}

#include "advance.inc"
#include "samples.inc"

const spkr_kernels spkr_kernels_avx2 = {"avx2", spectrum, dot32,   extremes, narrow,
                                        filter, matvec16, matvec8, dense,    advance};
const spkr_kernels spkr_kernels_vnni = {"avx2+vnni", spkr_spectrum_vnni, dot32,   extremes,        narrow,
                                        filter,      matvec16,           matvec8, spkr_dense_vnni, advance};
#endif
