/* Hands out pieces of the caller's memory. With no memory it only counts, so one function serves as
 * both the size query and the set-up. */
#ifndef SPKR_ARENA_H
#define SPKR_ARENA_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    uint8_t *memory;
    size_t used;
} spkr_arena;

static inline void *spkr_arena_take(spkr_arena *arena, size_t bytes) {
    size_t start = arena->used;
    arena->used += (bytes + 7) & ~(size_t)7;
    return arena->memory ? memset(arena->memory + start, 0, bytes) : NULL;
}

static inline int spkr_memory_fits(const void *memory, size_t size, size_t needed) {
    return memory && needed && size >= needed && (uintptr_t)memory % 8 == 0;
}

#endif
