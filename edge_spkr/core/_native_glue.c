/* Sample conversion for the Python binding: on a 20 ms block, NumPy's overhead would cost more than the core.
 * Each returns 0 if a sample is not sound. */
#include "edge_spkr.h"

static int widen_int16(const int16_t *samples, size_t count, int32_t *out) {
    for (size_t i = 0; i < count; i++) out[i] = samples[i] * 65536;
    return 1;
}

static int widen_float32(const float *samples, size_t count, int32_t *out) {
    int sound = 1;
    for (size_t i = 0; i < count; i++) {
        float x = samples[i];
        sound &= (x >= -4.0f) & (x <= 4.0f); /* false for NaN too */
        x = x > -1.0f ? x : -1.0f;
        x = x < 0.99999994f ? x : 0.99999994f;
        out[i] = (int32_t)(x * 2147483648.0f);
    }
    return sound;
}
