#include "repeats.h"

#define TAKE_FRAMES 600
#define LONGEST_PAUSE 30
#define FIRST_BAND 2
#define LOUD_STEPS 4 /* of 3 dB, below the take's peak: a television's repeats do no harm */
#define WINDOW 60
#define MOST_DIFFERING_BITS (WINDOW * SPKR_PRINT_BITS * 31 / 100) /* two sayings of a phrase differ in over a third */

void spkr_repeats_begin_take(spkr_repeats *repeats) { repeats->count = repeats->kept; }

void spkr_repeats_hear(spkr_repeats *repeats, const spkr_frame *frame, uint32_t time) {
    const int end = repeats->kept + TAKE_FRAMES;
    int16_t *earlier_q9 = repeats->slopes_q9[time % SPKR_PRINT_LAG];
    uint32_t print = (uint32_t)(frame->loudness_q9 / 512 + 128);
    for (int bit = 0; bit < SPKR_PRINT_BITS; bit++) {
        const int16_t *bands_q9 = frame->log_bands_q9 + FIRST_BAND + 2 * bit;
        const int16_t slope_q9 = spkr_saturate16(bands_q9[2] - bands_q9[0]);
        print = print << 1 | (slope_q9 > earlier_q9[bit]);
        earlier_q9[bit] = slope_q9;
    }
    for (int pause = 1; pause < spkr_clamp(time - repeats->time, 0, LONGEST_PAUSE) && repeats->count < end; pause++)
        repeats->prints[repeats->count++] = 0;
    if (repeats->count < end) repeats->prints[repeats->count++] = print;
    repeats->time = time;
}

static void drop_faint_frames(spkr_repeats *repeats) {
    uint32_t peak = 0;
    for (int t = repeats->kept; t < repeats->count; t++) peak = repeats->prints[t] > peak ? repeats->prints[t] : peak;
    for (int t = repeats->kept; t < repeats->count; t++)
        if ((repeats->prints[t] >> SPKR_PRINT_BITS) + LOUD_STEPS < peak >> SPKR_PRINT_BITS) repeats->prints[t] = 0;
}

/* The frame of the take at which it has matched what came `lag` frames before for a whole window; or 0. */
static int find_match(const spkr_repeats *repeats, int lag) {
    uint8_t window[WINDOW] = {0};
    int pairs = 0, differing = 0;
    for (int t = spkr_max(repeats->kept, lag); t < repeats->count; t++) {
        if (!repeats->prints[t] || !repeats->prints[t - lag]) continue;
        uint8_t *oldest = &window[pairs++ % WINDOW];
        differing -= *oldest;
        *oldest =
            (uint8_t)__builtin_popcount((repeats->prints[t] ^ repeats->prints[t - lag]) << (32 - SPKR_PRINT_BITS));
        differing += *oldest;
        if (pairs >= WINDOW && differing < MOST_DIFFERING_BITS) return t;
    }
    return 0;
}

spkr_repeat spkr_repeats_end_take(spkr_repeats *repeats) {
    drop_faint_frames(repeats);
    for (int lag = repeats->count - WINDOW; lag >= WINDOW; lag--) {
        const int t = find_match(repeats, lag);
        if (t) return t - lag < repeats->kept ? SPKR_REPEATS_A_TAKE : SPKR_REPEATS_ITSELF;
    }
    return SPKR_REPEATS_NOTHING;
}

void spkr_repeats_keep_take(spkr_repeats *repeats) {
    repeats->kept = spkr_min(repeats->count, SPKR_PRINTED_FRAMES - TAKE_FRAMES);
}
