#include "kernels.h"

#if defined(SPKR_HAVE_NEON) && defined(__linux__)
#include <sys/auxv.h>
#define CPU_HAS(hardware_capability_bit) (getauxval(AT_HWCAP) >> (hardware_capability_bit) & 1)
#else
#define CPU_HAS(hardware_capability_bit) 1 /* elsewhere, a set is only built if the compiler was told that it runs */
#endif

const spkr_kernels *spkr_kernels_at(int index) {
    const spkr_kernels *usable[3];
    int count = 0;
#ifdef SPKR_HAVE_X86
    if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw"))
        usable[count++] = &spkr_kernels_vnni;
    if (__builtin_cpu_supports("avx2")) usable[count++] = &spkr_kernels_avx2;
#endif
#ifdef SPKR_HAVE_DOTPROD
    if (CPU_HAS(20)) usable[count++] = &spkr_kernels_dotprod;
#endif
#if defined(SPKR_HAVE_NEON) && defined(__aarch64__)
    usable[count++] = &spkr_kernels_neon;
#elif defined(SPKR_HAVE_NEON)
    if (CPU_HAS(12)) usable[count++] = &spkr_kernels_neon;
#endif
#ifdef SPKR_HAVE_ARM_DSP
    usable[count++] = &spkr_kernels_arm_dsp;
#endif
#ifdef __wasm_simd128__
    usable[count++] = &spkr_kernels_wasm;
#endif
    usable[count++] = &spkr_kernels_scalar;
    return index >= 0 && index < count ? usable[index] : NULL;
}

int spkr_has_light_groups(const spkr_dense *layer) {
#if defined(SPKR_HAVE_X86) || defined(SPKR_HAVE_NEON)
    int16_t heaviest = 0;
    if (layer->inputs % 16) return 0;
    for (const int8_t *w = layer->weights; w < layer->weights + layer->inputs * layer->outputs; w += 256) {
        int16_t sums[64] = {0}, sizes[64] = {0};
        for (int q = 0; q < 256; q += 64)
            for (int i = 0; i < 64; i++) {
                sums[i] = (int16_t)(sums[i] + w[q + i]);
                sizes[i] = (int16_t)(sizes[i] + spkr_abs(w[q + i]));
            }
        for (int i = 0; i < 64; i += 2) {
            const int16_t twice_heavier_side = (int16_t)(sizes[i] + sizes[i + 1] + spkr_abs(sums[i] + sums[i + 1]));
            heaviest = twice_heavier_side > heaviest ? twice_heavier_side : heaviest;
        }
    }
    return heaviest <= 2 * SPKR_LIGHT_GROUP;
#else
    return (void)layer, 0;
#endif
}
