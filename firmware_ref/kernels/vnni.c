/* The network's layers on AVX-512 VNNI. The other kernels of this set are AVX2's. */
#include "kernels.h"

#ifdef SPKR_HAVE_X86
#include <immintrin.h>
#include <string.h>

#define KERNEL __attribute__((target("avx512f,avx512bw,avx512vnni")))

/* Given the intrinsic, GCC 12 copies each sum twice around it, which halves the speed. */
KERNEL static inline __m512i multiply_add(__m512i sum, __m512i inputs, __m512i weights) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(inputs), "v"(weights));
    return sum;
}

/* rows x blocks of 16 outputs, at most 24 sums in all. */
KERNEL static inline __attribute__((always_inline)) void tile(const spkr_dense *layer, int o, int blocks,
                                                              const int8_t *in, int rows, int8_t *out) {
    const ptrdiff_t inputs = layer->inputs;
    const int8_t *weights = layer->weights + o * inputs;
    __m512i sums[24];
#pragma GCC unroll 24
    for (int n = 0; n < rows * blocks; n++) sums[n] = _mm512_setzero_si512();
    for (ptrdiff_t i = 0; i < inputs; i += 4) {
#pragma GCC unroll 24
        for (int n = 0; n < rows * blocks; n++) {
            int32_t four;
            memcpy(&four, in + n / blocks * inputs + i, 4);
            sums[n] = multiply_add(sums[n], _mm512_set1_epi32(four),
                                   _mm512_loadu_si512(weights + 16 * (n % blocks * inputs + i)));
        }
    }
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

KERNEL static inline __attribute__((always_inline)) void tiles(const spkr_dense *layer, int widest, const int8_t *in,
                                                               int rows, int8_t *out) {
    int o = 0;
    for (; o + 16 * widest <= layer->outputs; o += 16 * widest) tile(layer, o, widest, in, rows, out);
    for (; o + 32 <= layer->outputs; o += 32) tile(layer, o, 2, in, rows, out);
    if (o < layer->outputs) tile(layer, o, 1, in, rows, out);
}

KERNEL void spkr_dense_vnni(const spkr_dense *layer, const int8_t *in, int count, int8_t *out) {
    const spkr_dense own = *layer; /* a copy that the outputs cannot overlap */
    for (int rows; count > 0; count -= rows, in += rows * own.inputs, out += rows * own.outputs) {
        rows = count >= 8 ? 8 : count >= 4 ? 4 : 1;
        if (rows == 8) tiles(&own, 3, in, 8, out);
        if (rows == 4) tiles(&own, 4, in, 4, out);
        if (rows == 1) tiles(&own, 6, in, 1, out);
    }
}
#endif
