/* Polyphase conversion to 16 kHz. The filter bank is built at set-up from the model's windowed sinc. */
#ifndef SPKR_RESAMPLE_H
#define SPKR_RESAMPLE_H

#include "model.h"
#include "ring.h"

#define SPKR_RESAMPLE_MOST_OUT 2 /* outputs for one input, at 8 kHz */

typedef struct {
    const spkr_kernels *kernels;
    spkr_ring history;
    int32_t *bank_q30; /* [phases][taps] */
    int32_t rate, taps, phases;
    int32_t due; /* how far the next output lies past the filter's centre, in 1/16000 of an input sample */
    int started;
} spkr_resampler;

void spkr_resampler_init(spkr_resampler *resampler, spkr_arena *arena, const spkr_model *model, int32_t rate);

/* Takes one sample and returns how many it wrote. */
int spkr_resampler_push(spkr_resampler *resampler, int32_t sample, int32_t *out);

#endif
