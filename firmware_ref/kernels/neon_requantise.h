#ifndef SPKR_NEON_REQUANTISE_H
#define SPKR_NEON_REQUANTISE_H

#include <arm_neon.h>

#include "kernels.h"

/* From the sums of the 16 outputs that start at `first` to their bytes. */
static inline __attribute__((always_inline)) void spkr_requantise_neon(const spkr_dense *layer, int first,
                                                                       const int32x4_t sums[4], int8_t *out) {
    int16x4_t words[4];
#pragma GCC unroll 4
    for (int q = 0; q < 4; q++) {
        const int o = first + 4 * q;
        int32x4_t scaled = vmlaq_s32(vld1q_s32(layer->offset + o), sums[q], vld1q_s32(layer->multiplier + o));
        words[q] = vqmovn_s32(vshlq_s32(scaled, vnegq_s32(vld1q_s32(layer->shift + o))));
    }
    int8x16_t bytes =
        vcombine_s8(vqmovn_s16(vcombine_s16(words[0], words[1])), vqmovn_s16(vcombine_s16(words[2], words[3])));
    vst1q_s8(out, vmaxq_s8(bytes, vdupq_n_s8(0)));
}

#endif
