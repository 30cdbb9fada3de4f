/* Each hot kernel's speed at the default model's sizes, against a loop of nothing but its multiply instruction. */
#include <time.h>

#include "../kernels/kernels.h"
#include "support.h"

#define ALIGNED __attribute__((aligned(64)))
#define BEST_SECONDS(best, statement)                                    \
    for (int round = 0; round < 40; round++) {                           \
        clock_t start = clock();                                         \
        for (int call = 0; call < 1000; call++) statement;               \
        double each = (double)(clock() - start) / CLOCKS_PER_SEC / 1000; \
        best = !round || each < best ? each : best;                      \
    }

static ALIGNED int8_t weights[576 * 192], in[8 * 576], out[8 * 192];
static ALIGNED int16_t rows[256 * 96], vector[128];
static ALIGNED int32_t words[1024], sums[640];
static ALIGNED spkr_spectrum_tables tables;
static ALIGNED uint64_t power[SPKR_BINS];

typedef struct {
    double bytes, halves, words; /* products a second, by the width of their factors */
} peaks;

#ifdef SPKR_HAVE_X86
/* Into twelve registers in turn, 100 times. */
#define REPEAT(instruction, r)                                                                                      \
    __asm__ volatile(".rept 100\n.irp n,0,1,2,3,4,5,6,7,8,9,10,11\n" instruction " %%" r "14,%%" r "15,%%" r        \
                     "\\n\n.endr\n.endr\nvzeroupper" ::                                                             \
                         : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
                           "xmm11")

static peaks measure_peaks(const spkr_kernels *kernels) {
    double bytes = 0, halves = 0, wide = 0;
    if (kernels == &spkr_kernels_scalar) return (peaks){0, 0, 0};
    if (kernels == &spkr_kernels_vnni) {
        BEST_SECONDS(bytes, REPEAT("vpdpbusd", "zmm"))
    } else {
        BEST_SECONDS(bytes, REPEAT("vpmaddubsw", "ymm"))
    }
    BEST_SECONDS(halves, REPEAT("vpmaddwd", "ymm"))
    BEST_SECONDS(wide, REPEAT("vpmuldq", "ymm"))
    return (peaks){1200 * (kernels == &spkr_kernels_vnni ? 64 : 32) / bytes, 1200 * 16 / halves, 1200 * 4 / wide};
}
#else
static peaks measure_peaks(const spkr_kernels *kernels) { return (void)kernels, (peaks){0, 0, 0}; }
#endif

static void show(const spkr_kernels *kernels, const char *what, double products, double seconds, double peak) {
    printf("%-10s %-34s %7.1f G products/s", kernels->name, what, products / seconds / 1e9);
    if (peak > 0) printf(", %.0f%% of peak", 100 * products / seconds / peak);
    puts("");
}

int main(void) {
    const spkr_kernels *kernels;
    const spkr_dense layer = {576, 192, weights, words, words, words, 1};
    const spkr_patches patches = {in, 8, 192, 192, 192};
    spkr_filter_start starts[SPKR_RESAMPLE_BLOCK];
    for (int n = 0; n < SPKR_RESAMPLE_BLOCK; n++) starts[n] = (spkr_filter_start){(uint16_t)(3 * n), 0};
    for (int index = 0; (kernels = spkr_kernels_at(index)) != NULL; index++) {
        const peaks peak = measure_peaks(kernels);
        double seconds = 0;
        BEST_SECONDS(seconds, kernels->dense(&layer, &patches, out))
        show(kernels, "dense: 8 rows of 576 x 192", 8 * 576 * 192, seconds, peak.bytes);
        BEST_SECONDS(seconds, kernels->matvec16(rows, 96, 256, vector, 96, sums))
        show(kernels, "matvec16: the GMM, 256 x 96", 256 * 96, seconds, peak.halves);
        BEST_SECONDS(seconds, kernels->matvec8(weights, 640, vector, 128, sums))
        show(kernels, "matvec8: the cohort, 640 x 128", 640 * 128, seconds, peak.halves);
        BEST_SECONDS(seconds, kernels->filter(rows, rows + 1024, starts, 144, sums))
        show(kernels, "filter: 5 ms from 48 kHz", SPKR_RESAMPLE_BLOCK * 144, seconds, peak.halves);
        /* Emphasis and window, 32 transforms of 16 points, twiddles, the real split, and squares. */
        BEST_SECONDS(seconds, kernels->spectrum(&tables, words + 1, power))
        show(kernels, "spectrum: a frame", 800 + 32 * 24 + 240 * 4 + 128 * 4 + 512, seconds, peak.words);
    }
    return 0;
}
