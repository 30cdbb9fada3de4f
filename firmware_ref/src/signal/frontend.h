/* Turns blocks of samples at any rate into finished frames. */
#ifndef SPKR_FRONTEND_H
#define SPKR_FRONTEND_H

#include "band_mean.h"
#include "foreground.h"
#include "resample.h"
#include "ring.h"
#include "vad.h"

#define SPKR_HELD_FRAMES 16

typedef void spkr_frame_sink(void *receiver, const spkr_frame *frame);

struct spkr_frontend {
    const spkr_model *model;
    int32_t rate;
    spkr_resampler resampler;
    spkr_ring ring;
    int samples_wanted, started;
    int32_t level_q9;
    spkr_vad vad;
    spkr_frame held[SPKR_HELD_FRAMES];
    unsigned newest;        /* index into held */
    int waiting, delivered; /* frames not yet handed on, and (up to two) that were */
    int unlevelled;         /* frames that have only their log bands so far */
    int hangover, foreground_hangover;
    spkr_endpointer utterance; /* as of the newest frame, which is ahead of those delivered */
    int wants_cepstra;
    spkr_band_mean band_mean;
};

static inline int spkr_rate_supported(int32_t rate) {
    return SPKR_WITH_RESAMPLER ? rate >= SPKR_LOWEST_RATE && rate <= SPKR_HIGHEST_RATE : rate == SPKR_RATE;
}

spkr_frontend *spkr_frontend_create(spkr_arena *arena, const spkr_model *model, int32_t rate);
void spkr_frontend_feed(spkr_frontend *frontend, const int32_t *samples, size_t count, spkr_frame_sink *sink,
                        void *receiver);
void spkr_frontend_drain(spkr_frontend *frontend, spkr_frame_sink *sink, void *receiver);

#endif
