/* The network's layers on the dot-product instructions of ARMv8.2. The other kernels of this set are NEON's. */
#include "kernels.h"

#ifdef SPKR_HAVE_DOTPROD
#if !defined(__ARM_FEATURE_DOTPROD) && !defined(__clang__)
#pragma GCC target("arch=armv8.2-a+dotprod")
#endif
#include "neon_requantise.h"

/* Before version 16, Clang offers the intrinsic only if the whole build may use it. */
#if !defined(__ARM_FEATURE_DOTPROD) && defined(__clang__)
#define KERNEL __attribute__((target("dotprod")))
#undef vdotq_laneq_s32
#define vdotq_laneq_s32(sum, weights, in, lane)                                                \
    __extension__({                                                                            \
        int32x4_t total = sum;                                                                 \
        __asm__("sdot %0.4s, %1.16b, %2.4b[" #lane "]" : "+w"(total) : "w"(weights), "w"(in)); \
        total;                                                                                 \
    })
#else
#define KERNEL
#endif

#define INLINE KERNEL static inline __attribute__((always_inline))
#define MOST_ROWS 4

INLINE void tile(const spkr_dense *layer, int o, const spkr_patches *patches, int first, int rows, int is_light,
                 int8_t *out) {
    const ptrdiff_t step = patches->step;
    const int8_t *weights = layer->weights + o * layer->inputs, *const end = weights + 16 * layer->inputs;
    int32x4_t sums[MOST_ROWS][4];
    (void)is_light;
#pragma GCC unroll 16
    for (int n = 0; n < 4 * rows; n++) sums[n / 4][n % 4] = vdupq_n_s32(0);
    for (ptrdiff_t run = first * step; weights != end; run += patches->run_step) {
        const int8_t *x = patches->first + run, *const last = x + patches->run;
        do {
#pragma GCC unroll 16
            for (int n = 0; n < 4 * rows; n++) {
                const int r = n % rows, q = n / rows;
                const int8x16_t in = vld1q_s8(x + r * step);
                sums[r][q] = vdotq_laneq_s32(sums[r][q], vld1q_s8(weights + 16 * q), in, 0);
                sums[r][q] = vdotq_laneq_s32(sums[r][q], vld1q_s8(weights + 16 * q + 64), in, 1);
                sums[r][q] = vdotq_laneq_s32(sums[r][q], vld1q_s8(weights + 16 * q + 128), in, 2);
                sums[r][q] = vdotq_laneq_s32(sums[r][q], vld1q_s8(weights + 16 * q + 192), in, 3);
            }
            weights += 16 * SPKR_RUN;
        } while ((x += SPKR_RUN) != last);
    }
#pragma GCC unroll 4
    for (int r = 0; r < rows; r++) spkr_requantise_neon(layer, o, sums[r], out + (first + r) * layer->outputs + o);
}

#include "dense.inc"

KERNEL void spkr_dense_dotprod(const spkr_dense *layer, const spkr_patches *patches, int8_t *out) {
    dense(layer, patches, out);
}
#endif
