/* Turns what an enrolment has gathered into a profile's bytes. */
#ifndef SPKR_PROFILE_WRITER_H
#define SPKR_PROFILE_WRITER_H

#include "../words/repetition.h"
#include "../words/word_training.h"
#include "classic.h"

/* A matcher that the profile is not to have is NULL. */
typedef struct {
    const spkr_profile *extend;
    spkr_mode mode;
    int matchers;
    spkr_summary summary;
    int32_t *outside_sum; /* weighted by tenths of a second */
    uint64_t voice_takes; /* a bit for each take whose voice counts */
    spkr_classic *classic;
    spkr_sounds *sounds; /* only for free speech */
    spkr_word_takes *words;
    spkr_word_trainer *word_trainer;
} spkr_gathered;

/* Returns the profile's size. */
size_t spkr_write_profile(const spkr_model *model, spkr_gathered *gathered, spkr_container *file);

#endif
