/* Judges the takes that would extend a profile, much as an attempt is judged: whoever adds to a profile then opens
 * with it. */
#ifndef SPKR_ADDITION_H
#define SPKR_ADDITION_H

#include "../model/profile.h"
#include "voice_split.h"

typedef struct spkr_addition spkr_addition;

spkr_addition *spkr_addition_create(spkr_arena *arena, const spkr_profile *profile);

/* A challenge take with no digits has only its voice checked. */
void spkr_addition_begin_take(spkr_addition *addition, const char *digits);
void spkr_addition_hear_words(spkr_addition *addition, const spkr_word_frame *frame);

/* Both return SPKR_MATCH if all is well. */
spkr_reason spkr_addition_check_take(const spkr_addition *addition, const spkr_summary *take, int shows_the_voice);
spkr_reason spkr_addition_check_all(const spkr_addition *addition, const spkr_summary *takes,
                                    const spkr_voice_pieces *pieces, uint64_t kept_takes);

#endif
