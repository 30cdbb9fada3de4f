/* Embeddings of each 1.6 s of an enrolment, which show if two people speak in it, even within one take. */
#ifndef SPKR_VOICE_PIECES_H
#define SPKR_VOICE_PIECES_H

#include "../voice/embedding.h"

typedef struct spkr_voice_pieces spkr_voice_pieces;

spkr_voice_pieces *spkr_voice_pieces_create(spkr_arena *arena, const spkr_model *model);
void spkr_voice_pieces_begin_take(spkr_voice_pieces *pieces);
void spkr_voice_pieces_add(spkr_voice_pieces *pieces, const int8_t *frame, const int8_t *attention);
void spkr_voice_pieces_keep_take(spkr_voice_pieces *pieces, int take);

/* The cosine between the two least alike parts, or 1 if the pieces are too few. `take` has most of the smaller part. */
int32_t spkr_voice_pieces_halves_q12(const spkr_voice_pieces *pieces, int *take);

#endif
