/* The costliest kernels on AVX-512 with VNNI. The other kernels of this set are AVX2's. */
#include "kernels.h"

#ifdef SPKR_HAVE_X86
#include <immintrin.h>
#include <string.h>

#define KERNEL __attribute__((target("avx512f,avx512bw,avx512vnni")))
#define LANES 16
typedef __m512i vec;

#define v_load _mm512_loadu_si512
#define v_store _mm512_storeu_si512
#define v_set _mm512_set1_epi32
#define v_add _mm512_add_epi32
#define v_sub _mm512_sub_epi32
#define v_min _mm512_min_epi32
#define v_max _mm512_max_epi32
#define v_right _mm512_srai_epi32
#define LANE_NUMBERS _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
KERNEL static inline vec v_left(vec a, int bits) { return _mm512_sllv_epi32(a, v_set(bits)); }
KERNEL static inline vec odd_lanes(vec a) { return _mm512_shuffle_epi32(a, _MM_PERM_DDBB); }
KERNEL static inline vec v_reverse(vec a) { return _mm512_permutexvar_epi32(v_sub(v_set(15), LANE_NUMBERS), a); }

KERNEL static inline vec v_mul_high(vec a, vec b) {
    const vec odds = _mm512_mul_epi32(odd_lanes(a), odd_lanes(b));
    return _mm512_mask_shuffle_epi32(odds, 0x5555, _mm512_mul_epi32(a, b), _MM_PERM_DDBB);
}

KERNEL static inline vec alternate_lanes(vec a, vec b, int first) {
    return _mm512_permutex2var_epi32(a, v_add(v_add(LANE_NUMBERS, LANE_NUMBERS), v_set(first)), b);
}
KERNEL static inline vec v_evens(vec a, vec b) { return alternate_lanes(a, b, 0); }
KERNEL static inline vec v_odds(vec a, vec b) { return alternate_lanes(a, b, 1); }

/* Each round turns the eight bits of an element's index by one. */
KERNEL static inline void v_transpose(const int32_t *from, int32_t *to) {
    vec rows[5][16];
#pragma GCC unroll 16
    for (int i = 0; i < 16; i++) rows[0][i] = v_load(from + 16 * i);
#pragma GCC unroll 64
    for (int n = 0; n < 64; n++) {
        const vec *pair = rows[n / 16] + n % 8 * 2;
        rows[n / 16 + 1][n % 16] = alternate_lanes(pair[0], pair[1], n % 16 / 8);
    }
#pragma GCC unroll 16
    for (int i = 0; i < 16; i++) v_store(to + 16 * i, rows[4][i]);
}

KERNEL static inline vec power_of(__m256i re, __m256i im) {
    const vec x = _mm512_cvtepu32_epi64(re), y = _mm512_cvtepu32_epi64(im);
    return _mm512_srli_epi64(_mm512_add_epi64(_mm512_mul_epi32(x, x), _mm512_mul_epi32(y, y)), SPKR_POWER_SHIFT);
}

KERNEL static inline void v_store_power(uint64_t *to, vec re, vec im) {
    v_store(to, power_of(_mm512_castsi512_si256(re), _mm512_castsi512_si256(im)));
    v_store(to + 8, power_of(_mm512_extracti64x4_epi64(re, 1), _mm512_extracti64x4_epi64(im, 1)));
}

#include "spectrum.inc"

KERNEL int spkr_spectrum_vnni(const spkr_spectrum_tables *tables, const int32_t *frame, uint64_t power[SPKR_BINS]) {
    return spectrum(tables, frame, power);
}

/* Given the intrinsic, GCC 12 copies each sum twice around it, which halves the speed. */
KERNEL static inline __m512i multiply_add(__m512i sum, __m512i inputs, __m512i weights) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(inputs), "v"(weights));
    return sum;
}

/* rows x blocks of 16 outputs, at most 24 sums in all. */
INLINE void tile(const spkr_dense *layer, int o, int blocks, const spkr_patches *patches, int first, int rows,
                 int8_t *out) {
    const ptrdiff_t inputs = layer->inputs, step = patches->step;
    const int8_t *weights = layer->weights + o * inputs, *const end = weights + 16 * inputs;
    __m512i sums[24];
#pragma GCC unroll 24
    for (int n = 0; n < rows * blocks; n++) sums[n] = _mm512_setzero_si512();
    for (ptrdiff_t run = first * step; weights != end; run += patches->run_step) {
        for (const int8_t *x = patches->first + run, *last = x + patches->run; x != last; x += 4, weights += 64) {
#pragma GCC unroll 24
            for (int n = 0; n < rows * blocks; n++) {
                int32_t four;
                memcpy(&four, x + n / blocks * step, 4);
                sums[n] = multiply_add(sums[n], _mm512_set1_epi32(four),
                                       _mm512_loadu_si512(weights + n % blocks * 16 * inputs));
            }
        }
    }
    out += first * layer->outputs;
#pragma GCC unroll 24
    for (int n = 0; n < rows * blocks; n++) {
        int at = o + n % blocks * 16;
        __m512i x = _mm512_mullo_epi32(sums[n], _mm512_loadu_si512(layer->multiplier + at));
        x = _mm512_srav_epi32(_mm512_add_epi32(x, _mm512_loadu_si512(layer->offset + at)),
                              _mm512_loadu_si512(layer->shift + at));
        _mm_storeu_si128((void *)(out + n / blocks * layer->outputs + at),
                         _mm512_cvtsepi32_epi8(_mm512_max_epi32(x, _mm512_setzero_si512())));
    }
}

/* These outputs of every patch, while their weights are in the cache. */
INLINE void tiles(const spkr_dense *layer, int o, int blocks, const spkr_patches *patches, int8_t *out) {
    int first = 0;
    for (; first + 8 <= patches->count; first += 8) tile(layer, o, blocks, patches, first, 8, out);
#pragma GCC unroll 3
    for (int rows = 4; rows; rows /= 2) {
        if (!(patches->count & rows)) continue;
        tile(layer, o, blocks, patches, first, rows, out);
        first += rows;
    }
}

KERNEL void spkr_dense_vnni(const spkr_dense *given, const spkr_patches *given_patches, int8_t *out) {
    const spkr_dense layer = *given; /* copies, which the outputs cannot overlap */
    const spkr_patches patches = *given_patches;
    int o = 0;
    for (; layer.outputs - o >= 48 && layer.outputs - o != 64; o += 48) tiles(&layer, o, 3, &patches, out);
    for (; layer.outputs - o >= 32; o += 32) tiles(&layer, o, 2, &patches, out);
    if (o < layer.outputs) tiles(&layer, o, 1, &patches, out);
}
#endif
