/* Sample conversion for the Python binding: on a 20 ms block, NumPy's overhead would cost more than the core. The
 * samples need no alignment. */
#include <string.h>

#include "edge_spkr_tools.h"

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define FOR_EACH_CPU __attribute__((target_clones("avx2", "default")))
#else
#define FOR_EACH_CPU
#endif

#define FOUR_BITS 0x40800000 /* of the float 4. Those of infinity and NaN are higher */
#define BELOW_ONE_BITS 0x3F7FFFFF
#define ONE_BITS 0x3F800000

/* Each returns 0 if a sample is not sound. */

FOR_EACH_CPU static int widen_int16(const void *samples, size_t count, int32_t *out) {
    for (size_t i = 0; i < count; i++) {
        int16_t x;
        memcpy(&x, (const char *)samples + i * sizeof x, sizeof x);
        out[i] = x * 65536;
    }
    return 1;
}

static int widen_int32(const void *samples, size_t count, int32_t *out) {
    memcpy(out, samples, count * sizeof *out);
    return 1;
}

/* It limits the floats by their bits, as compilers will not vectorise a comparison that may meet NaN. */
FOR_EACH_CPU static int widen_float32(const void *samples, size_t count, int32_t *out) {
    int32_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t bits;
        float x;
        memcpy(&bits, (const char *)samples + i * sizeof x, sizeof x);
        const int32_t size = bits & INT32_MAX, most = bits < 0 ? ONE_BITS : BELOW_ONE_BITS;
        largest = size > largest ? size : largest;
        bits = (bits & INT32_MIN) | (size < most ? size : most);
        memcpy(&x, &bits, sizeof x);
        out[i] = (int32_t)(x * 2147483648.0f);
    }
    return largest <= FOUR_BITS;
}

/* Returns what spkr_attempt_push does, or -1 if a sample is not sound. */
static int push(spkr_attempt *attempt, int (*widen)(const void *, size_t, int32_t *), size_t width, const char *samples,
                size_t count) {
    enum { CHUNK = 1024 };
    int32_t pcm[CHUNK];
    for (; count > CHUNK; count -= CHUNK, samples += CHUNK * width) {
        if (!widen(samples, CHUNK, pcm)) return -1;
        spkr_attempt_push(attempt, pcm, CHUNK);
    }
    return widen(samples, count, pcm) ? spkr_attempt_push(attempt, pcm, count) : -1;
}

static int push_int16(spkr_attempt *attempt, const void *samples, size_t count) {
    return push(attempt, widen_int16, 2, samples, count);
}
static int push_int32(spkr_attempt *attempt, const void *samples, size_t count) {
    return push(attempt, widen_int32, 4, samples, count);
}
static int push_float32(spkr_attempt *attempt, const void *samples, size_t count) {
    return push(attempt, widen_float32, 4, samples, count);
}
