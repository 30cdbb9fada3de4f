#include "voice_pieces.h"

#define MOST_PIECES 32
#define PIECE_FRAMES 80
#define LEAST_IN_A_PART 2
#define ROUNDS 3

struct spkr_voice_pieces {
    const spkr_model *model;
    spkr_pool pool;
    int frames, count, kept;
    uint8_t takes[MOST_PIECES];
    int16_t embeddings_q14[MOST_PIECES][SPKR_MOST_EMBEDDING];
};

spkr_voice_pieces *spkr_voice_pieces_create(spkr_arena *arena, const spkr_model *model) {
    spkr_voice_pieces *pieces = spkr_arena_take(arena, sizeof *pieces);
    spkr_pool pool;
    spkr_pool_init(&pool, arena, model);
    if (pieces) pieces->model = model, pieces->pool = pool;
    return pieces;
}

void spkr_voice_pieces_begin_take(spkr_voice_pieces *pieces) {
    spkr_pool_clear(&pieces->pool);
    pieces->frames = 0;
    pieces->count = pieces->kept;
}

void spkr_voice_pieces_add(spkr_voice_pieces *pieces, const int8_t *frame, const int8_t *attention) {
    if (pieces->count == MOST_PIECES) return;
    spkr_pool_add(&pieces->pool, pieces->model, frame, attention, 0);
    if (++pieces->frames < PIECE_FRAMES) return;
    spkr_conditions unused;
    pieces->count += spkr_pool_embed(&pieces->pool, pieces->model, pieces->embeddings_q14[pieces->count], &unused);
    spkr_pool_clear(&pieces->pool);
    pieces->frames = 0;
}

void spkr_voice_pieces_keep_take(spkr_voice_pieces *pieces, int take) {
    while (pieces->kept < pieces->count) pieces->takes[pieces->kept++] = (uint8_t)take;
}

static int32_t cosine_q12(const spkr_voice_pieces *pieces, const int16_t *a_q14, const int16_t *b_q14) {
    return spkr_cosine_q12(pieces->model, a_q14, b_q14, pieces->model->projection.length);
}

/* Two-means, from a pair of pieces. Returns the second part as a set of bits, and writes the parts' cosine. */
static uint32_t split(const spkr_voice_pieces *pieces, int first, int second, int32_t *between_q12) {
    int16_t centres_q14[2][SPKR_MOST_EMBEDDING];
    uint32_t part = 0;
    memcpy(centres_q14[0], pieces->embeddings_q14[first], sizeof *centres_q14);
    memcpy(centres_q14[1], pieces->embeddings_q14[second], sizeof *centres_q14);
    for (int round = 0; round < ROUNDS; round++) {
        int32_t sums[2][SPKR_MOST_EMBEDDING] = {{0}};
        part = 0;
        for (int n = 0; n < pieces->kept; n++) {
            const int16_t *piece_q14 = pieces->embeddings_q14[n];
            const int side =
                cosine_q12(pieces, piece_q14, centres_q14[1]) > cosine_q12(pieces, piece_q14, centres_q14[0]);
            part |= (uint32_t)side << n;
            for (int i = 0; i < pieces->model->projection.length; i++) sums[side][i] += piece_q14[i];
        }
        for (int side = 0; side < 2; side++)
            spkr_scale_to_length(sums[side], pieces->model->projection.length, SPKR_UNIT_Q14, centres_q14[side]);
    }
    *between_q12 = cosine_q12(pieces, centres_q14[0], centres_q14[1]);
    return part;
}

int32_t spkr_voice_pieces_halves_q12(const spkr_voice_pieces *pieces, int *take) {
    int32_t least_q12 = 4096;
    for (int first = 0; first < pieces->kept; first++) {
        int second = first;
        int32_t furthest_q12 = INT32_MAX, between_q12;
        for (int n = 0; n < pieces->kept; n++) {
            const int32_t each_q12 = cosine_q12(pieces, pieces->embeddings_q14[first], pieces->embeddings_q14[n]);
            if (each_q12 < furthest_q12) furthest_q12 = each_q12, second = n;
        }
        const uint32_t part = split(pieces, first, second, &between_q12);
        int size = 0, votes[SPKR_MOST_TAKES] = {0};
        for (int n = 0; n < pieces->kept; n++) size += (int)(part >> n & 1);
        if (spkr_min(size, pieces->kept - size) < LEAST_IN_A_PART || between_q12 >= least_q12) continue;
        least_q12 = between_q12;
        *take = 0;
        for (int n = 0; n < pieces->kept; n++)
            if ((part >> n & 1) == (2 * size <= pieces->kept) && ++votes[pieces->takes[n]] > votes[*take])
                *take = pieces->takes[n];
    }
    return least_q12;
}
