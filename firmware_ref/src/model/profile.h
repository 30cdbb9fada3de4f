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

struct spkr_profile {
    const spkr_model *model;
    const spkr_profile_header *header;
    uint32_t checksum;
    const spkr_conditions *conditions; /* NULL if it was enrolled before there were limits on them */
    int matchers;                      /* SPKR_USE_ bits */
    const int16_t *embedding_q14, *outside_q14;
    spkr_cohort_statistics cohort, outside_cohort;
    const spkr_speaker_codebook *codebook;
    const spkr_adapted_mixture *gmm, *svm_gmm;
    const spkr_svm *svm;
    spkr_word_models templates, hmms;
};

#endif
