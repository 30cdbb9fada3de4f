/* How few different sounds an enrolment has. One made of digits or of a repeated sentence leans towards those words,
 * and so towards any stranger who says them. */
#ifndef SPKR_REPETITION_H
#define SPKR_REPETITION_H

#include "../voice/listener.h"

/* Zeroed, it is empty. */
typedef struct {
    int32_t frames;
    int32_t sums_q12[SPKR_WORD_FEATURES];
    int32_t products_q12[SPKR_WORD_FEATURES * (SPKR_WORD_FEATURES + 1) / 2];
} spkr_sounds;

void spkr_sounds_add(spkr_sounds *sounds, const spkr_word_frame *frame);
void spkr_sounds_merge(spkr_sounds *total, const spkr_sounds *more);

/* 0 for natural speech, up to 1 for a dozen words or fewer. */
int32_t spkr_repetition_q12(const spkr_sounds *sounds);

#endif
