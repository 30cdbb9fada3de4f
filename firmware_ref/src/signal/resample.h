/* Polyphase conversion to 16 kHz. The filter bank is built at set-up from the model's windowed sinc. Each block is
 * filtered in 16 bits, after its offset is taken off and it is scaled to fill them, so a quiet one loses nothing. */
#ifndef SPKR_RESAMPLE_H
#define SPKR_RESAMPLE_H

#include "../model/arena.h"
#include "../model/model.h"

typedef struct {
    const spkr_kernels *kernels;
    int32_t *held;
    int16_t *narrowed, *bank_q15; /* the bank is [phases][taps] */
    int32_t rate, taps, phases, count;
    int32_t due; /* how far the next output lies past the first held window's centre, in 1/16000 of an input sample */
    int32_t starts_due;
    spkr_filter_start *starts;
} spkr_resampler;

void spkr_resampler_init(spkr_resampler *resampler, spkr_arena *arena, const spkr_model *model, int32_t rate);

/* Takes samples until it has a block's worth, and returns how many it took. `count` is not 0. */
size_t spkr_resampler_take(spkr_resampler *resampler, const int32_t *samples, size_t count);

/* Writes SPKR_RESAMPLE_BLOCK samples and returns 1, if it holds enough for them. */
int spkr_resampler_give(spkr_resampler *resampler, int32_t *out);

#endif
