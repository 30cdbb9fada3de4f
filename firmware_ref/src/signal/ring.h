/* A ring of samples, each written twice so that the newest ones can always be read as one run. */
#ifndef SPKR_RING_H
#define SPKR_RING_H

#include "../model/arena.h"

typedef struct {
    int32_t *samples;
    int capacity, head;
} spkr_ring;

static inline void spkr_ring_init(spkr_ring *ring, spkr_arena *arena, int capacity) {
    ring->samples = spkr_arena_take(arena, 2 * (size_t)capacity * sizeof(int32_t));
    ring->capacity = capacity;
    ring->head = 0;
}

static inline void spkr_ring_put(spkr_ring *ring, int32_t sample) {
    ring->samples[ring->head] = ring->samples[ring->head + ring->capacity] = sample;
    if (++ring->head == ring->capacity) ring->head = 0;
}

/* count is at most the capacity. */
static inline void spkr_ring_write(spkr_ring *ring, const int32_t *samples, int count) {
    while (count > 0) {
        int room = ring->capacity - ring->head, run = count < room ? count : room;
        memcpy(ring->samples + ring->head, samples, (size_t)run * sizeof(int32_t));
        memcpy(ring->samples + ring->head + ring->capacity, samples, (size_t)run * sizeof(int32_t));
        ring->head = run == room ? 0 : ring->head + run;
        samples += run;
        count -= run;
    }
}

static inline const int32_t *spkr_ring_newest(const spkr_ring *ring, int count) {
    return ring->samples + ring->head + ring->capacity - count;
}

#endif
