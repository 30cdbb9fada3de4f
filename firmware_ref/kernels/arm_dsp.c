/* The DSP instructions of Cortex-M4, M7 and M33, and of the first Raspberry Pis' ARMv6: two 16-bit products at a time.
 */
#include "kernels.h"

#ifdef SPKR_HAVE_ARM_DSP
#include <arm_acle.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

INLINE int32_t word_at(const void *from) {
    int32_t word;
    memcpy(&word, from, 4);
    return word;
}

INLINE int32_t odd_bytes(int32_t word) {
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(word) : "r"(word));
    return word;
}

static void matvec16(const int16_t *rows, int stride, int count, const int16_t *vector, int length, int32_t *out) {
    for (int r = 0; r < count; r += 2, rows += 2 * stride) {
        const int16_t *first = rows, *second = r + 1 < count ? rows + stride : rows;
        int32_t sums[2] = {0, 0};
        for (const int16_t *x = vector; x != vector + length; x += 16, first += 16, second += 16) {
#pragma GCC unroll 8
            for (int i = 0; i < 16; i += 2) {
                sums[0] = __smlad(word_at(first + i), word_at(x + i), sums[0]);
                sums[1] = __smlad(word_at(second + i), word_at(x + i), sums[1]);
            }
        }
        out[r] = sums[0];
        if (r + 1 < count) out[r + 1] = sums[1];
    }
}

INLINE int32_t dot_sixteen(const int8_t *row, const int32_t *paired, int32_t sum) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        int32_t four = word_at(row + 4 * i);
        sum = __smlad(odd_bytes(four), paired[2 * i + 1], __smlad(__sxtb16(four), paired[2 * i], sum));
    }
    return sum;
}

/* Widening bytes pairs the first with the third, so the vector is paired that way once for all rows. */
static void matvec8(const int8_t *rows, int count, const int16_t *vector, int length, int32_t *out) {
    memset(out, 0, (size_t)count * sizeof *out);
    for (int start = 0; start < length; start += 16) {
        int32_t paired[8];
        for (int i = 0; i < 8; i++) {
            const int16_t *x = vector + start + i / 2 * 4 + i % 2;
            paired[i] = (int32_t)((uint16_t)x[0] | (uint32_t)x[2] << 16);
        }
        const int8_t *row = rows + start;
#pragma GCC unroll 2
        for (int32_t *sum = out; sum != out + count; sum++, row += length) *sum = dot_sixteen(row, paired, *sum);
    }
}

/* Assembly, because compilers spill these loops and split the paired loads. Each step takes four inputs. */
#define MULTIPLY(weights, sum)                                              \
    "sxtb16 %[even], %[" #weights "]\n sxtb16 %[" #weights "], %[" #weights \
    "], ror #8\n"                                                           \
    "smlad %[" #sum "], %[even], %[x0], %[" #sum "]\n smlad %[" #sum "], %[" #weights "], %[x1], %[" #sum "]\n"
#ifdef __thumb2__
#define LOAD_AT_8(a, b, from) "ldrd %[" #a "], %[" #b "], [%[" #from "], #8]\n"
#define LOAD_AND_STEP(a, b, from, step) "ldrd %[" #a "], %[" #b "], [%[" #from "]], #" #step "\n"
#else /* a paired load would need neighbouring registers */
#define LOAD_AT_8(a, b, from) "ldr %[" #a "], [%[" #from "], #8]\n ldr %[" #b "], [%[" #from "], #12]\n"
#define LOAD_AND_STEP(a, b, from, step) \
    "ldr %[" #b "], [%[" #from "], #4]\n ldr %[" #a "], [%[" #from "]], #" #step "\n"
#endif
/* clang-format off */
#define ONE_ROW_STEP                                       \
    LOAD_AND_STEP(x0, x1, in, 8)                           \
    LOAD_AT_8(w0, w1, weights) MULTIPLY(w0, c) MULTIPLY(w1, d) \
    LOAD_AND_STEP(w0, w1, weights, 64) MULTIPLY(w0, a) MULTIPLY(w1, b)
#define TWO_ROW_STEP                                                                \
    LOAD_AND_STEP(w0, w1, weights, 64) LOAD_AND_STEP(x0, x1, in, 8) MULTIPLY(w0, a) \
    "sxtb16 %[other], %[w1]\n sxtb16 %[w1], %[w1], ror #8\n"                        \
    "smlad %[b], %[other], %[x0], %[b]\n smlad %[b], %[w1], %[x1], %[b]\n"          \
    LOAD_AND_STEP(x0, x1, in, 8)                                                    \
    "smlad %[c], %[even], %[x0], %[c]\n smlad %[c], %[w0], %[x1], %[c]\n"           \
    "smlad %[d], %[other], %[x0], %[d]\n smlad %[d], %[w1], %[x1], %[d]\n"
/* clang-format on */
#define RUN(step)                                                                                                      \
    __asm__("1:\n" step step step step "cmp %[in], %[end]\n bne 1b"                                                    \
            : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d), [in] "+r"(in), [weights] "+r"(weights),              \
              [x0] "=&r"(x0), [x1] "=&r"(x1), [w0] "=&r"(w0), [w1] "=&r"(w1), [even] "=&r"(even), [other] "=&r"(other) \
            : [end] "r"(end)                                                                                           \
            : "cc", "memory")

/* Four outputs of one row, or two outputs of two rows. */
INLINE void tile(const spkr_dense *layer, int o, const int32_t *in, int rows, int8_t *out) {
    const int8_t *weights = layer->weights + (o & ~15) * layer->inputs + (o & 15) * 4;
    const int32_t *end = in + rows * layer->inputs / 2;
    int32_t a = 0, b = 0, c = 0, d = 0, x0, x1, w0, w1, even, other;
    if (rows == 1) RUN(ONE_ROW_STEP);
    else RUN(TWO_ROW_STEP);
    const int step = rows == 1 ? 2 : 0, below = rows == 1 ? 2 : layer->outputs;
    int8_t first = spkr_requantise(layer, o, a), second = spkr_requantise(layer, o + 1, b);
    int8_t third = spkr_requantise(layer, o + step, c), fourth = spkr_requantise(layer, o + step + 1, d);
    out[o] = first, out[o + 1] = second, out[o + below] = third, out[o + below + 1] = fourth;
}

/* To [inputs / 4][rows], with the even inputs in one word and the odd ones in the next. */
INLINE void widen(const spkr_patches *patches, int inputs, int first, int rows, int32_t *widened) {
    for (int r = 0; r < rows; r++) {
        const int8_t *patch = patches->first + (first + r) * patches->step;
        int32_t *to = widened + 2 * r;
        for (int done = 0, at = 0; done < inputs; done += patches->run, at += patches->run_step) {
            for (int i = 0; i < patches->run; i += 4, to += 2 * rows) {
                const int32_t four = word_at(patch + at + i);
                to[0] = __sxtb16(four);
                to[1] = odd_bytes(four);
            }
        }
    }
}

/* Not inlined, as the caller's array costs it a register that the assembly needs. */
static __attribute__((noinline)) void tiles(const spkr_dense *given, const int32_t *widened, int rows, int8_t *out) {
    const spkr_dense layer = *given; /* a copy that the outputs cannot overlap */
    for (int o = 0; rows == 1 && o < layer.outputs; o += 4) tile(&layer, o, widened, 1, out);
    for (int o = 0; rows == 2 && o < layer.outputs; o += 2) tile(&layer, o, widened, 2, out);
}

static void dense(const spkr_dense *layer, const spkr_patches *patches, int8_t *out) {
    int32_t widened[layer->inputs]; /* two patches */
    for (int first = 0; first < patches->count; first += 2) {
        const int rows = spkr_min(patches->count - first, 2);
        widen(patches, layer->inputs, first, rows, widened);
        tiles(layer, widened, rows, out + first * layer->outputs);
    }
}

INLINE int32_t lesser(int32_t a, int32_t b) {
    int32_t least;
    __asm__("ssub16 %0, %1, %2\n sel %0, %2, %1" : "=&r"(least) : "r"(a), "r"(b) : "cc");
    return least;
}

/* Both halves of the result, or with `width` 1 only the low one. */
INLINE void advance_slots(const spkr_moves *moves, int at, int16_t *slot, size_t width) {
    int32_t here = 0, stay = 0, enter = 0;
    memcpy(&here, slot, 2 * width), memcpy(&stay, moves->stay + at, 2 * width),
        memcpy(&enter, moves->enter + at, 2 * width);
    int32_t two_back = lesser(word_at(slot - 2), __sadd16(word_at(slot - 3), word_at(moves->pass + at - 2)));
    int32_t one_back = lesser(word_at(slot - 1), __sadd16(two_back, word_at(moves->pass + at - 1)));
    int32_t best = lesser(lesser(__sadd16(here, stay), __sadd16(one_back, enter)), SPKR_UNREACHED * 0x10001);
    memcpy(slot, &best, 2 * width);
}

/* In place, from the last slot down, so that each reads only what has not yet moved. */
static void advance(const spkr_moves *moves, int first, int count, int16_t *slots, int16_t *spare) {
    (void)spare;
#pragma GCC unroll 4
    for (; count >= SPKR_CHAIN_GUARD + 2; count -= 2) advance_slots(moves, first + count - 2, slots + count - 2, 2);
    if (count > SPKR_CHAIN_GUARD) advance_slots(moves, first + count - 1, slots + count - 1, 1);
}

#define KERNEL
#include "samples.inc"

const spkr_kernels spkr_kernels_arm_dsp = {
    "arm-dsp", spkr_spectrum_scalar, spkr_dot32_scalar, extremes, narrow, filter, matvec16, matvec8, dense, advance};
#endif
