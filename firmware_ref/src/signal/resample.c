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

static void build_bank(const spkr_resampler *resampler, const int32_t *sinc_q30) {
    const int32_t taps = resampler->taps, phases = resampler->phases, lower_rate = spkr_min(resampler->rate, SPKR_RATE);
    const int64_t step_q32 = ((int64_t)lower_rate * SPKR_SINC_STEPS << 32) / ((int64_t)resampler->rate * phases),
                  gain_q16 = ((int64_t)lower_rate << 16) / resampler->rate;
    for (int phase = 0; 2 * phase <= phases; phase++) {
        int16_t *row = resampler->bank_q15 + phase * taps;
        int64_t sum = 0;
        for (int i = 0; i < taps; i++) {
            const int64_t distance = spkr_abs((i - (taps / 2 - 1)) * phases - phase);
            const int64_t tap_q46 = sinc_at(sinc_q30, distance * step_q32 >> 16) * gain_q16;
            sum += row[i] = spkr_saturate16(spkr_round_shift(tap_q46, 31));
        }
        /* An exact gain of one in each phase, or a slow drift would turn into a tone. */
        row[taps / 2] = spkr_saturate16(row[taps / 2] + (1 << 15) - sum);
        for (int i = 0; phase && 2 * phase < phases && i < taps; i++)
            resampler->bank_q15[(phases - phase + 1) * taps - 1 - i] = row[i];
    }
}

static int32_t samples_needed(const spkr_resampler *resampler, int32_t due) {
    return (due + (SPKR_RESAMPLE_BLOCK - 1) * resampler->rate) / SPKR_RATE + resampler->taps;
}

void spkr_resampler_init(spkr_resampler *resampler, spkr_arena *arena, const spkr_model *model, int32_t rate) {
    *resampler = (spkr_resampler){.kernels = model->kernels, .rate = rate, .starts_due = -1};
    resampler->taps = (2 * SPKR_SINC_CROSSINGS * spkr_max(rate, SPKR_RATE) / SPKR_RATE + 15) & ~15;
    resampler->phases =
        spkr_min(SPKR_RATE / greatest_common_divisor(rate, SPKR_RATE), MOST_COEFFICIENTS / resampler->taps);
    const size_t most_held = (size_t)samples_needed(resampler, SPKR_RATE);
    resampler->held = spkr_arena_take(arena, most_held * sizeof(int32_t));
    resampler->narrowed = spkr_arena_take(arena, most_held * sizeof(int16_t));
    resampler->starts = spkr_arena_take(arena, SPKR_RESAMPLE_BLOCK * sizeof(spkr_filter_start));
    /* Wide loads of taps are twice as fast if none straddles two cache lines. */
    uint8_t *bank = spkr_arena_take(arena, (size_t)(resampler->phases * resampler->taps) * sizeof(int16_t) + 32);
    if (!bank) return;
    resampler->bank_q15 = (int16_t *)(void *)(bank + (0 - (uintptr_t)bank) % 32);
    build_bank(resampler, model->sinc_q30);
}

size_t spkr_resampler_take(spkr_resampler *resampler, const int32_t *samples, size_t count) {
    /* Starting from the first sample, not from zero, keeps a DC offset from sounding as a click. */
    if (!resampler->count)
        while (resampler->count < resampler->taps / 2 - 1) resampler->held[resampler->count++] = samples[0];
    const size_t room = (size_t)(samples_needed(resampler, resampler->due) - resampler->count),
                 taken = count < room ? count : room;
    memcpy(resampler->held + resampler->count, samples, taken * sizeof *samples);
    resampler->count += (int32_t)taken;
    return taken;
}

static void find_starts(spkr_resampler *resampler) {
    const uint32_t rate = (uint32_t)resampler->rate, phases = (uint32_t)resampler->phases,
                   taps = (uint32_t)resampler->taps;
    resampler->starts_due = resampler->due;
    for (uint32_t n = 0, at = (uint32_t)resampler->due; n < SPKR_RESAMPLE_BLOCK; n++, at += rate)
        resampler->starts[n] =
            (spkr_filter_start){(uint16_t)(at / SPKR_RATE), (uint16_t)(at % SPKR_RATE * phases / SPKR_RATE * taps)};
}

int spkr_resampler_give(spkr_resampler *resampler, int32_t *out) {
    if (resampler->count < samples_needed(resampler, resampler->due)) return 0;
    if (resampler->starts_due != resampler->due) find_starts(resampler);
    int32_t range[2] = {INT32_MAX, INT32_MIN};
    resampler->kernels->extremes(resampler->held, resampler->count, range);
    /* Fifteen bits, so that no sum of products overflows. */
    const int shift = spkr_max(spkr_top_bit((uint64_t)((int64_t)range[1] - range[0]) | 1) - 14, 0);
    const int32_t centre = (int32_t)(((int64_t)range[0] + range[1]) >> (shift + 1));
    resampler->kernels->narrow(resampler->held, resampler->count, shift, centre, resampler->narrowed);
    resampler->kernels->filter(resampler->narrowed, resampler->bank_q15, resampler->starts, resampler->taps, out);
    const int up = spkr_max(shift - 15, 0), down = spkr_max(15 - shift, 0), kept = shift - up;
    const int32_t offset = (int32_t)((int64_t)centre * (1 << kept)), most = INT32_MAX >> up;
    const int32_t lowest = offset < 0 ? -most - offset : -most, highest = offset > 0 ? most - offset : most;
    for (int n = 0; n < SPKR_RESAMPLE_BLOCK; n++)
        out[n] = (spkr_min(spkr_max(out[n] >> down, lowest), highest) + offset) * (1 << up);
    const int32_t next = resampler->due + SPKR_RESAMPLE_BLOCK * resampler->rate;
    resampler->due = next % SPKR_RATE;
    resampler->count -= next / SPKR_RATE;
    memmove(resampler->held, resampler->held + next / SPKR_RATE, (size_t)resampler->count * sizeof(int32_t));
    return 1;
}
