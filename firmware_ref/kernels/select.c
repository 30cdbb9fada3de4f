#include "kernels.h"

const spkr_kernels *spkr_kernels_at(int index) {
    const spkr_kernels *usable[4];
    int count = 0;
#ifdef SPKR_HAVE_X86
    if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw")) usable[count++] = &spkr_kernels_vnni;
    if (__builtin_cpu_supports("avx2")) usable[count++] = &spkr_kernels_avx2;
#endif
    usable[count++] = &spkr_kernels_scalar;
    return index >= 0 && index < count ? usable[index] : NULL;
}
