/* The network's layers on the dot-product instructions of ARMv8.2. The other kernels of this set are NEON's. */
#include "kernels.h"

#ifdef SPKR_HAVE_DOTPROD
#if !defined(__ARM_FEATURE_DOTPROD) && !defined(__clang__)
#pragma GCC target("arch=armv8.2-a+dotprod")
#endif
#include "neon_requantise.h"

/* Before version 16, Clang offers the intrinsic only if the whole build may use it. */
#if !defined(__ARM_FEATURE_DOTPROD) && defined(__clang__)
#define DOTPROD __attribute__((target("dotprod")))
#undef vdotq_lane_s32
#define vdotq_lane_s32(sum, weights, eight, lane)                                                 \
    __extension__({                                                                               \
        int32x4_t total = sum;                                                                    \
        __asm__("sdot %0.4s, %1.16b, %2.4b[" #lane "]" : "+w"(total) : "w"(weights), "w"(eight)); \
        total;                                                                                    \
    })
#else
#define DOTPROD
#endif

DOTPROD static inline __attribute__((always_inline)) void tile(const spkr_dense *layer, int o, const int8_t *in,
                                                               int rows, int8_t *out) {
    const ptrdiff_t inputs = layer->inputs;
    const int8_t *weights = layer->weights + o * inputs;
    int32x4_t sums[4][4];
#pragma GCC unroll 16
    for (int n = 0; n < 4 * rows; n++) sums[n / 4][n % 4] = vdupq_n_s32(0);
    for (ptrdiff_t i = 0; i < inputs; i += 8, weights += 128) {
#pragma GCC unroll 16
        for (int n = 0; n < 4 * rows; n++) {
            int8x8_t eight = vld1_s8(in + n / 4 * inputs + i);
            int32x4_t sum = vdotq_lane_s32(sums[n / 4][n % 4], vld1q_s8(weights + n % 4 * 16), eight, 0);
            sums[n / 4][n % 4] = vdotq_lane_s32(sum, vld1q_s8(weights + 64 + n % 4 * 16), eight, 1);
        }
    }
#pragma GCC unroll 4
    for (int r = 0; r < rows; r++) spkr_requantise_neon(layer, o, sums[r], out + r * layer->outputs + o);
}

DOTPROD void spkr_dense_dotprod(const spkr_dense *layer, const int8_t *in, int count, int8_t *out) {
    for (int o = 0; o < layer->outputs; o += 16) {
        int r = 0;
        for (; r + 4 <= count; r += 4) tile(layer, o, in + r * layer->inputs, 4, out + r * layer->outputs);
        for (; r < count; r++) tile(layer, o, in + r * layer->inputs, 1, out + r * layer->outputs);
    }
}
#endif
