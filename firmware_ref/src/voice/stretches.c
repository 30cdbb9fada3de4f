#include "stretches.h"

#define LEAST_LULL 4 /* frames */
#define LEAST_VOICE_MS 600
#define MOST_CROWDING_Q12 2200 /* spares one clear voice the cohort's work */

typedef struct {
    spkr_pool pool;
    uint32_t time;
    int32_t lull; /* before it */
} stretch;

struct spkr_stretches {
    const spkr_model *model;
    stretch all[SPKR_MOST_STRETCHES + 1];
    spkr_pool merged;
    int count;
    int32_t lull;
};

spkr_stretches *spkr_stretches_create(spkr_arena *arena, const spkr_model *model) {
    spkr_stretches *stretches = spkr_arena_take(arena, sizeof *stretches);
    spkr_stretches made = {.model = model, .count = 1};
    for (int n = 0; n <= SPKR_MOST_STRETCHES; n++) spkr_pool_init(&made.all[n].pool, arena, model);
    spkr_pool_init(&made.merged, arena, model);
    if (stretches) *stretches = made;
    return stretches;
}

void spkr_stretches_clear(spkr_stretches *stretches) {
    spkr_pool_clear(&stretches->all[0].pool);
    stretches->count = 1;
    stretches->lull = 0;
}

static void close_shortest_lull(spkr_stretches *stretches) {
    stretch *all = stretches->all;
    int shortest = 1;
    for (int n = 2; n < stretches->count; n++)
        if (all[n].lull < all[shortest].lull) shortest = n;
    const stretch closed = all[shortest];
    spkr_pool_merge(&all[shortest - 1].pool, &closed.pool);
    stretches->count--;
    memmove(all + shortest, all + shortest + 1, (size_t)(stretches->count - shortest) * sizeof *all);
    all[stretches->count] = closed; /* for its memory */
}

void spkr_stretches_add(spkr_stretches *stretches, uint32_t time, const int8_t *frame, const int8_t *attention,
                        int is_voiced) {
    const int is_speech = frame && spkr_speech_q8(stretches->model, attention) >= 128;
    const int has_speech = spkr_spoken_frames(&stretches->all[stretches->count - 1].pool) >= LEAST_LULL;
    if (is_speech && stretches->lull >= LEAST_LULL && has_speech) {
        stretch *next = &stretches->all[stretches->count++];
        spkr_pool_clear(&next->pool);
        next->time = time - LEAST_LULL; /* a word's soft start is taken for the lull */
        next->lull = stretches->lull;
        if (stretches->count > SPKR_MOST_STRETCHES) close_shortest_lull(stretches);
    }
    stretches->lull = is_speech ? 0 : spkr_min(stretches->lull + 1, INT16_MAX);
    if (frame) spkr_pool_add(&stretches->all[stretches->count - 1].pool, stretches->model, frame, attention, is_voiced);
}

spkr_span spkr_stretches_all(const spkr_stretches *stretches) { return (spkr_span){0, stretches->count}; }

uint32_t spkr_stretch_time(const spkr_stretches *stretches, int index) {
    return index < stretches->count ? stretches->all[index].time : UINT32_MAX;
}

const spkr_pool *spkr_stretches_pool(spkr_stretches *stretches, spkr_span span) {
    spkr_pool_clear(&stretches->merged);
    for (int n = span.first; n < span.end; n++) spkr_pool_merge(&stretches->merged, &stretches->all[n].pool);
    return &stretches->merged;
}

static int32_t spoken_ms(const spkr_stretches *stretches, spkr_span span) {
    int32_t frames = 0;
    for (int n = span.first; n < span.end; n++) frames += spkr_spoken_frames(&stretches->all[n].pool);
    return frames * SPKR_POOLED_FRAME_MS;
}

spkr_change spkr_find_change_of_voice(spkr_stretches *stretches, spkr_span span) {
    const spkr_model *model = stretches->model;
    const spkr_agreement_limits *limits = spkr_limits(model);
    int16_t sides_q14[2][SPKR_MOST_EMBEDDING], worst_q14[2][SPKR_MOST_EMBEDDING];
    int32_t least_q12 = INT32_MAX;
    int change = 0;
    for (int at = span.first + 1; at < span.end; at++) {
        const spkr_span before = {span.first, at}, after = {at, span.end};
        const int32_t before_ms = spoken_ms(stretches, before), after_ms = spoken_ms(stretches, after);
        if (spkr_min(before_ms, after_ms) < LEAST_VOICE_MS) continue;
        spkr_conditions unused;
        spkr_pool_embed(spkr_stretches_pool(stretches, before), model, sides_q14[0], &unused);
        spkr_pool_embed(spkr_stretches_pool(stretches, after), model, sides_q14[1], &unused);
        const int32_t rough_q12 = spkr_cosine_q12(model, sides_q14[0], sides_q14[1], model->projection.length) +
                                  spkr_allowance_q12(before_ms, after_ms);
        if (rough_q12 >= least_q12) continue;
        least_q12 = rough_q12;
        change = at;
        memcpy(worst_q14, sides_q14, sizeof worst_q14);
    }
    if (!change || least_q12 - MOST_CROWDING_Q12 >= limits->least_stretch_likeness_q12) return (spkr_change){0, 0};
    const int32_t likeness_q12 = least_q12 - spkr_shared_crowding_q12(model, worst_q14[0], worst_q14[1]);
    return (spkr_change){likeness_q12 < limits->least_stretch_likeness_q12 ? change : 0,
                         likeness_q12 < limits->least_piece_likeness_q12};
}
