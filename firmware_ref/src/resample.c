#include "resample.h"

#include "fixed.h"

/* Every common rate fits with exact phases. An odd one takes the phase just before, an error near -60 dB. */
#define MOST_COEFFICIENTS 32768

static int32_t greatest_common_divisor(int32_t a, int32_t b) { return b ? greatest_common_divisor(b, a % b) : a; }

static int32_t sinc_at(const int32_t *sinc_q30, int64_t position_q16) {
    int64_t index = position_q16 >> 16;
    if (index >= SPKR_SINC_CROSSINGS * SPKR_SINC_STEPS) return 0;
    return (int32_t)(sinc_q30[index] +
                     ((((int64_t)sinc_q30[index + 1] - sinc_q30[index]) * (position_q16 & 0xFFFF)) >> 16));
}

static void build_phase(const spkr_resampler *resampler, const int32_t *sinc_q30, int phase, int32_t *taps) {
    int32_t lower_rate = spkr_min(resampler->rate, SPKR_RATE);
    int64_t sum = 0;
    for (int i = 0; i < resampler->taps; i++) {
        int64_t distance = spkr_abs((i - (resampler->taps / 2 - 1)) * resampler->phases - phase);
        int64_t position_q16 =
            distance * lower_rate * SPKR_SINC_STEPS * 65536 / ((int64_t)resampler->rate * resampler->phases);
        taps[i] = (int32_t)((int64_t)sinc_at(sinc_q30, position_q16) * lower_rate / resampler->rate);
        sum += taps[i];
    }
    /* An exact gain of one in each phase, or a large DC offset would turn into a tone. */
    taps[resampler->taps / 2] = spkr_wrap_add(taps[resampler->taps / 2], (int32_t)((1 << 30) - sum));
}

void spkr_resampler_init(spkr_resampler *resampler, spkr_arena *arena, const spkr_model *model, int32_t rate) {
    resampler->kernels = model->kernels;
    resampler->rate = rate;
    resampler->taps = (2 * SPKR_SINC_CROSSINGS * spkr_max(rate, SPKR_RATE) / SPKR_RATE + 7) & ~7;
    resampler->phases =
        spkr_min(SPKR_RATE / greatest_common_divisor(rate, SPKR_RATE), MOST_COEFFICIENTS / resampler->taps);
    resampler->due = resampler->taps / 2 * SPKR_RATE;
    resampler->started = 0;
    spkr_ring_init(&resampler->history, arena, resampler->taps);
    resampler->bank_q30 = spkr_arena_take(arena, (size_t)(resampler->phases * resampler->taps) * sizeof(int32_t));
    for (int phase = 0; resampler->bank_q30 && phase < resampler->phases; phase++)
        build_phase(resampler, model->sinc_q30, phase, resampler->bank_q30 + phase * resampler->taps);
}

int spkr_resampler_push(spkr_resampler *resampler, int32_t sample, int32_t *out) {
    /* Starting from the first sample, not from zero, keeps a DC offset from sounding as a click. */
    for (int copies = resampler->started ? 1 : resampler->taps; copies > 0; copies--)
        spkr_ring_put(&resampler->history, sample);
    resampler->started = 1;
    int count = 0;
    for (; resampler->due < SPKR_RATE; resampler->due += resampler->rate) {
        const int32_t *taps = resampler->bank_q30 + resampler->due * resampler->phases / SPKR_RATE * resampler->taps;
        int64_t sum =
            resampler->kernels->dot32(spkr_ring_newest(&resampler->history, resampler->taps), taps, resampler->taps);
        out[count++] = spkr_clamp(sum >> 30, INT32_MIN, INT32_MAX);
    }
    resampler->due -= SPKR_RATE;
    return count;
}
