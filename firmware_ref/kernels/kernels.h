/* The hot loops. scalar.c is the specification: every other set gives the same bits, including where
 * a 32-bit sum wraps. No pointer needs more than its type's alignment. */
#ifndef SPKR_KERNELS_H
#define SPKR_KERNELS_H

#include <stddef.h>

#include "../src/signal/fixed.h"

#define SPKR_WINDOW 400
#define SPKR_FFT 512
#define SPKR_BINS 256 /* the bin at 8 kHz is left out */
#define SPKR_POWER_SHIFT 14

/* Every entry is even, so a doubling high multiply by half of it (NEON) equals the plain high multiply. */
typedef struct {
    int32_t preemphasis_q31;
    int32_t window_q23[SPKR_WINDOW];
    int32_t twiddle_cos_q31[256], twiddle_sin_q31[256]; /* at 16 r + c: the angle 2 pi r c / 256 */
    int32_t split_cos_q31[128], split_sin_q31[128];     /* at k: the angle 2 pi (k + 1) / 512 */
} spkr_spectrum_tables;

/* One int8 layer as a matrix product. Inputs and outputs lie in 0..127, so the sum of two products
 * fits in 16 bits. output = clamp((sum * multiplier + offset) >> shift, 0, 127). */
typedef struct {
    int inputs;                                 /* a multiple of 8 */
    int outputs;                                /* a multiple of 16 */
    const int8_t *weights;                      /* [outputs / 16][inputs / 4][16][4] */
    const int32_t *multiplier, *offset, *shift; /* [outputs]; shift is 0..31 */
    int has_light_groups;
} spkr_dense;

/* A layer's inputs, read where they lie. Each patch gives one row of outputs. It is in runs of equal length, one for
 * each moment that the layer sees. */
typedef struct {
    const int8_t *first;
    int count, step;   /* from one patch to the next */
    int run, run_step; /* a multiple of SPKR_RUN; the scalar set takes any multiple of 4 */
} spkr_patches;

#define SPKR_RUN 16

/* A group is the first two, or the last two, of each four weights in a run of sixteen. It is light if its positive
 * weights, and its negative ones, each sum to at most this: then its eight products fit in 16 bits together. */
#define SPKR_LIGHT_GROUP 258

/* Whether every group is light. Only a build with a kernel that gains by it looks. */
int spkr_has_light_groups(const spkr_dense *layer);

#define SPKR_RESAMPLE_BLOCK 80 /* outputs; the window and the hop are multiples of it */

/* Where one output's samples and taps begin. */
typedef struct {
    uint16_t sample, tap;
} spkr_filter_start;

#define SPKR_UNREACHED 28000 /* the highest cost of a path through the words */
#define SPKR_CHAIN_GUARD 3   /* slots before each chain of states, as far back as a move can reach */

/* For each slot of the word search, what it costs to stay in it, to enter it and to pass over it. */
typedef struct {
    int16_t *stay, *enter, *pass;
} spkr_moves;

typedef struct {
    const char *name;

    /* DC removal, pre-emphasis, window, FFT and squaring of SPKR_WINDOW full-scale samples; frame[-1]
     * must be readable. Returns the left shift that was applied to make a quiet frame loud. */
    int (*spectrum)(const spkr_spectrum_tables *tables, const int32_t *frame, uint64_t power[SPKR_BINS]);

    /* The sum of a[i] * b[i], modulo 2^64. count is a multiple of 8. */
    int64_t (*dot32)(const int32_t *a, const int32_t *b, int count);

    /* Widens `range`, which is the lowest and the highest value so far, to take in the samples. */
    void (*extremes)(const int32_t *samples, int count, int32_t range[2]);

    /* out = (samples >> shift) - centre, in 16 bits. */
    void (*narrow)(const int32_t *samples, int count, int shift, int32_t centre, int16_t *out);

    /* SPKR_RESAMPLE_BLOCK dot products of `length`, which is a multiple of 16. No sample is -32768. */
    void (*filter)(const int16_t *samples, const int16_t *taps, const spkr_filter_start *starts, int length,
                   int32_t *out);

    /* out[r] = the dot product of vector and the row at rows + r * stride. length is a multiple of 16.
     * No element of vector is -32768. */
    void (*matvec16)(const int16_t *rows, int stride, int count, const int16_t *vector, int length, int32_t *out);

    /* The same for packed int8 rows. */
    void (*matvec8)(const int8_t *rows, int count, const int16_t *vector, int length, int32_t *out);

    /* out is [patch][outputs]. It and every run start on a multiple of 4. */
    void (*dense)(const spkr_dense *layer, const spkr_patches *patches, int8_t *out);

    /* One frame of the word search: each path stays, or moves on by up to three slots and pays for those that it
     * passes. slots[0] goes with the moves at `first`, and the guard at the start is left alone. spare has room for
     * count. */
    void (*advance)(const spkr_moves *moves, int first, int count, int16_t *slots, int16_t *spare);
} spkr_kernels;

/* The sets that this CPU can run, fastest first; NULL past the last, which is the scalar set. */
const spkr_kernels *spkr_kernels_at(int index);

static inline int8_t spkr_requantise(const spkr_dense *layer, int output, int32_t sum) {
    sum = spkr_wrap_add(spkr_wrap_mul(sum, layer->multiplier[output]), layer->offset[output]) >> layer->shift[output];
    return (int8_t)spkr_min(spkr_max(sum, 0), 127);
}

extern const spkr_kernels spkr_kernels_scalar, spkr_kernels_avx2, spkr_kernels_vnni, spkr_kernels_neon,
    spkr_kernels_dotprod, spkr_kernels_arm_dsp, spkr_kernels_wasm;

/* Kernels that one set borrows from another file. */
int spkr_spectrum_scalar(const spkr_spectrum_tables *tables, const int32_t *frame, uint64_t power[SPKR_BINS]);
int64_t spkr_dot32_scalar(const int32_t *a, const int32_t *b, int count);
int spkr_spectrum_vnni(const spkr_spectrum_tables *tables, const int32_t *frame, uint64_t power[SPKR_BINS]);
void spkr_dense_vnni(const spkr_dense *layer, const spkr_patches *patches, int8_t *out);
void spkr_dense_dotprod(const spkr_dense *layer, const spkr_patches *patches, int8_t *out);

#if defined(__linux__) && defined(__GNUC__) && !defined(__clang__)
#define SPKR_CAN_TARGET_BEYOND_FLAGS 1
#endif

#if defined(__x86_64__) && defined(__GNUC__)
#define SPKR_HAVE_X86 1
#endif
#if defined(__ARM_NEON) || (defined(__ARM_PCS_VFP) && defined(SPKR_CAN_TARGET_BEYOND_FLAGS))
#define SPKR_HAVE_NEON 1
#endif
#if defined(__aarch64__) && (defined(__ARM_FEATURE_DOTPROD) || defined(__linux__))
#define SPKR_HAVE_DOTPROD 1
#endif
/* Its assembly needs the registers that an unoptimised build keeps for itself. */
#if defined(__ARM_FEATURE_SIMD32) && defined(__OPTIMIZE__) && !defined(__ARM_NEON)
#define SPKR_HAVE_ARM_DSP 1
#endif

#endif
