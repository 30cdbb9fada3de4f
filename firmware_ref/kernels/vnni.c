/* The network's layers on AVX-512 VNNI. The other kernels of this set are AVX2's. */
#include "kernels.h"

#ifdef SPKR_HAVE_X86
#include <immintrin.h>
#include <string.h>

#define KERNEL __attribute__((target("avx512f,avx512bw,avx512vnni")))
#define INLINE KERNEL static inline __attribute__((always_inline))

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
