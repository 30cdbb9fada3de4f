/* A profile after checking: pointers into its bytes. A matcher that it lacks is NULL. */
#ifndef SPKR_PROFILE_H
#define SPKR_PROFILE_H

#include "../voice/embedding.h"
#include "../voice/svm.h"
#include "../voice/vq.h"
#include "../words/words.h"

typedef struct {
    uint32_t model_identity[2];
    int32_t mode;
    spkr_quality quality;
} spkr_profile_header;

#define SPKR_MOST_LESSONS 6

typedef struct {
    int32_t count;
    uint32_t vouched;       /* as bits, from the newest lesson */
    int16_t enrolled_q14[]; /* the embedding before any lesson; then each lesson's, as int8_t in Q8 */
} spkr_learned;

static inline size_t spkr_learned_size(int length, int count) {
    return sizeof(spkr_learned) + (size_t)length * (sizeof(int16_t) + (size_t)count);
}

struct spkr_profile {
    const spkr_model *model;
    const spkr_profile_header *header;
    const spkr_container *file;
    const spkr_conditions *conditions; /* NULL if it was enrolled before there were limits on them */
    int matchers;                      /* SPKR_USE_ bits */
    const int16_t *embedding_q14, *outside_q14;
    const spkr_learned *learned; /* NULL if it has learned nothing */
    const int16_t *enrolled_q14;
    int32_t crowding_q12, outside_crowding_q12, repetition_q12;
    const spkr_speaker_codebook *codebook;
    const spkr_adapted_mixture *gmm, *svm_gmm;
    const spkr_svm *svm;
    spkr_word_models templates, hmms;
};

/* A copy without what it has learned. */
spkr_profile spkr_profile_as_enrolled(const spkr_profile *profile);

#endif
