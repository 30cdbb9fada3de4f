/* An utterance, pooled apart between its longest lulls, so that one voice can be cut from another. */
#ifndef SPKR_STRETCHES_H
#define SPKR_STRETCHES_H

#include "likeness.h"

#define SPKR_MOST_STRETCHES 10

/* Stretches in a row. */
typedef struct {
    int first, end;
} spkr_span;

typedef struct spkr_stretches spkr_stretches;

spkr_stretches *spkr_stretches_create(spkr_arena *arena, const spkr_model *model);
void spkr_stretches_clear(spkr_stretches *stretches);

/* Takes every output of the network. `frame` is NULL if it is not of the nearest voice. */
void spkr_stretches_add(spkr_stretches *stretches, uint32_t time, const int8_t *frame, const int8_t *attention,
                        int is_voiced);

spkr_span spkr_stretches_all(const spkr_stretches *stretches);

/* When the stretch begins; 0 for the first, and the end of time for the one past the last. */
uint32_t spkr_stretch_time(const spkr_stretches *stretches, int stretch);

/* It lasts until the next call on these stretches. */
const spkr_pool *spkr_stretches_pool(spkr_stretches *stretches, spkr_span span);

typedef struct {
    int at;       /* the stretch before which the voice changes most, or 0 if it is all one voice */
    int is_plain; /* a cut costs little, so a doubt is enough for one, but not for blaming other talk */
} spkr_change;

spkr_change spkr_find_change_of_voice(spkr_stretches *stretches, spkr_span span);

#endif
