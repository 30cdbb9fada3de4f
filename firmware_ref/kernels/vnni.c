/* The network's layers on AVX-512 VNNI. The other kernels of this set are AVX2's. */
#include "kernels.h"

#ifdef SPKR_HAVE_X86
#include <immintrin.h>
#include <string.h>

#define KERNEL __attribute__((target("avx512f,avx512bw,avx512vnni")))

/* rows x blocks of 16 outputs, at most eight sums in all. */
KERNEL static inline __attribute__((always_inline)) void tile(const spkr_dense *layer, int o, int blocks, const int8_t *in, int rows, int8_t *out) {
    const ptrdiff_t inputs = layer->inputs;
    const int8_t *weights = layer->weights + o * inputs;
    __m512i sums[8];
#pragma GCC unroll 8
    for (int n = 0; n < rows * blocks; n++) sums[n] = _mm512_setzero_si512();
    for (ptrdiff_t i = 0; i < inputs; i += 4) {
#pragma GCC unroll 8
        for (int n = 0; n < rows * blocks; n++) {
            int32_t four;
            memcpy(&four, in + n / blocks * inputs + i, 4);
            sums[n] = _mm512_dpbusd_epi32(sums[n], _mm512_set1_epi32(four), _mm512_loadu_si512(weights + 16 * (n % blocks * inputs + i)));
        }
    }
#pragma GCC unroll 8
    for (int n = 0; n < rows * blocks; n++) {
        int at = o + n % blocks * 16;
        __m512i x = _mm512_mullo_epi32(sums[n], _mm512_loadu_si512(layer->multiplier + at));
        x = _mm512_srav_epi32(_mm512_add_epi32(x, _mm512_loadu_si512(layer->offset + at)), _mm512_loadu_si512(layer->shift + at));
        _mm_storeu_si128((void *)(out + n / blocks * layer->outputs + at), _mm512_cvtsepi32_epi8(_mm512_max_epi32(x, _mm512_setzero_si512())));
    }
}

KERNEL void spkr_dense_vnni(const spkr_dense *layer, const int8_t *in, int count, int8_t *out) {
    for (; count >= 8; count -= 8, in += 8 * layer->inputs, out += 8 * layer->outputs)
        for (int o = 0; o < layer->outputs; o += 16) tile(layer, o, 1, in, 8, out);
    for (; count > 0; count--, in += layer->inputs, out += layer->outputs) {
        int o = 0;
        for (; o + 96 <= layer->outputs; o += 96) tile(layer, o, 6, in, 1, out);
        for (; o < layer->outputs; o += 16) tile(layer, o, 1, in, 1, out);
    }
}
#endif
