/* Finds whether an enrolment has two voices in it: among its takes, or among pieces of them of a second or two. */
#ifndef SPKR_VOICE_SPLIT_H
#define SPKR_VOICE_SPLIT_H

#include "../voice/likeness.h"

/* A take, or a piece of one. */
typedef struct {
    const int16_t *embedding_q14;
    int16_t tenths; /* of a second of speech */
    int16_t take;
    uint16_t digit; /* as a bit, if the take says one alone */
} spkr_voice_part;

typedef struct {
    int32_t likeness_q12; /* of the two sides */
    uint64_t takes;       /* a bit for each that has a part on the shorter side */
} spkr_voice_split;

/* The two sides that are least alike. There are at most 64 parts. */
spkr_voice_split spkr_split_voices(const spkr_model *model, const spkr_voice_part *parts, int count);

typedef struct spkr_voice_pieces spkr_voice_pieces;

spkr_voice_pieces *spkr_voice_pieces_create(spkr_arena *arena, const spkr_model *model);

/* Forgets the pieces of any earlier try at this take. */
void spkr_voice_pieces_begin_take(spkr_voice_pieces *pieces, int take);
void spkr_voice_pieces_add(spkr_voice_pieces *pieces, const int8_t *frame, const int8_t *attention);
void spkr_voice_pieces_end_take(spkr_voice_pieces *pieces);

/* Lists the pieces of the takes whose bits are set, and returns how many. */
int spkr_voice_pieces_list(const spkr_voice_pieces *pieces, uint64_t takes, spkr_voice_part *parts);

#endif
