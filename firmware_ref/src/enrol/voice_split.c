#include "voice_split.h"

#define MOST_PIECES 32
#define ROUNDS 3
/* In frames of speech. A piece ends at the first lull after its usual length. */
#define LEAST_PIECE 35
#define USUAL_PIECE 55
#define LONGEST_PIECE 80

struct spkr_voice_pieces {
    const spkr_model *model;
    spkr_pool pool;
    int count, take;
    spkr_voice_part parts[MOST_PIECES];
    int16_t *embeddings_q14;
};

spkr_voice_pieces *spkr_voice_pieces_create(spkr_arena *arena, const spkr_model *model) {
    spkr_voice_pieces *pieces = spkr_arena_take(arena, sizeof *pieces);
    spkr_voice_pieces made = {.model = model};
    spkr_pool_init(&made.pool, arena, model);
    made.embeddings_q14 = spkr_arena_take(arena, MOST_PIECES * (size_t)model->projection.length * sizeof(int16_t));
    if (pieces) *pieces = made;
    return pieces;
}

void spkr_voice_pieces_begin_take(spkr_voice_pieces *pieces, int take) {
    spkr_pool_clear(&pieces->pool);
    while (pieces->count && pieces->parts[pieces->count - 1].take == take) pieces->count--;
    pieces->take = take;
}

static void end_piece(spkr_voice_pieces *pieces) {
    int16_t *embedding_q14 = pieces->embeddings_q14 + pieces->count * pieces->model->projection.length;
    spkr_conditions unused;
    if (spkr_pool_embed(&pieces->pool, pieces->model, embedding_q14, &unused))
        pieces->parts[pieces->count++] = (spkr_voice_part){
            embedding_q14, (int16_t)(spkr_spoken_frames(&pieces->pool) / 5), (int16_t)pieces->take, 0};
    spkr_pool_clear(&pieces->pool);
}

void spkr_voice_pieces_add(spkr_voice_pieces *pieces, const int8_t *frame, const int8_t *attention) {
    if (pieces->count == MOST_PIECES) return;
    spkr_pool_add(&pieces->pool, pieces->model, frame, attention, 0);
    const int is_lull = spkr_speech_q8(pieces->model, attention) < 128;
    if (spkr_spoken_frames(&pieces->pool) >= (is_lull ? USUAL_PIECE : LONGEST_PIECE)) end_piece(pieces);
}

void spkr_voice_pieces_end_take(spkr_voice_pieces *pieces) {
    if (spkr_spoken_frames(&pieces->pool) >= LEAST_PIECE) end_piece(pieces);
}

int spkr_voice_pieces_list(const spkr_voice_pieces *pieces, uint64_t takes, spkr_voice_part *parts) {
    int count = 0;
    for (int n = 0; n < pieces->count; n++)
        if (takes >> pieces->parts[n].take & 1) parts[count++] = pieces->parts[n];
    return count;
}

typedef struct {
    uint64_t second; /* a bit for each part on the second side */
    int16_t centres_q14[2][SPKR_MOST_EMBEDDING];
    int32_t tenths[2];
    unsigned digits[2];
} sides;

static void find_centres(sides *split, const spkr_voice_part *parts, int count, int length) {
    int32_t sums[2][SPKR_MOST_EMBEDDING] = {{0}};
    split->tenths[0] = split->tenths[1] = 0;
    split->digits[0] = split->digits[1] = 0;
    for (int n = 0; n < count; n++) {
        const int side = split->second >> n & 1;
        split->digits[side] |= parts[n].digit;
        split->tenths[side] += parts[n].tenths;
        for (int i = 0; i < length; i++) sums[side][i] += parts[n].embedding_q14[i] * parts[n].tenths;
    }
    for (int side = 0; side < 2; side++)
        spkr_scale_to_length(sums[side], length, SPKR_UNIT_Q14, split->centres_q14[side]);
}

static void join_nearer_centres(sides *split, const spkr_model *model, const spkr_voice_part *parts, int count) {
    const int length = model->projection.length;
    split->second = 0;
    for (int n = 0; n < count; n++) {
        const int side = spkr_cosine_q12(model, parts[n].embedding_q14, split->centres_q14[1], length) >
                         spkr_cosine_q12(model, parts[n].embedding_q14, split->centres_q14[0], length);
        split->second |= (uint64_t)side << n;
    }
}

/* The takes of one digit are as unlike the rest as another voice is. */
static int is_by_digit(const sides *split) {
    const int shorter = split->tenths[1] <= split->tenths[0];
    return (split->digits[shorter] & ~split->digits[!shorter]) != 0;
}

/* Two-means, from each part against all the others. */
spkr_voice_split spkr_split_voices(const spkr_model *model, const spkr_voice_part *parts, int count) {
    const int length = model->projection.length;
    int32_t least_q12 = INT32_MAX;
    sides worst = {0};
    for (int seed = 0; seed < count; seed++) {
        sides split = {.second = (uint64_t)1 << seed};
        for (int round = 0; round < ROUNDS; round++) {
            find_centres(&split, parts, count, length);
            if (!split.tenths[0] || !split.tenths[1]) break;
            const int32_t rough_q12 = spkr_cosine_q12(model, split.centres_q14[0], split.centres_q14[1], length) +
                                      spkr_allowance_q12(100 * split.tenths[0], 100 * split.tenths[1]);
            if (rough_q12 < least_q12 && !is_by_digit(&split)) {
                least_q12 = rough_q12;
                worst = split;
            }
            join_nearer_centres(&split, model, parts, count);
        }
    }
    if (!worst.second) return (spkr_voice_split){SPKR_SAME_VOICE_Q12, 0};
    spkr_voice_split found = {least_q12 - spkr_shared_crowding_q12(model, worst.centres_q14[0], worst.centres_q14[1]),
                              0};
    const uint64_t shorter = worst.tenths[1] <= worst.tenths[0] ? worst.second : ~worst.second;
    for (int n = 0; n < count; n++) found.takes |= (shorter >> n & 1) << parts[n].take;
    return found;
}
