/* From evidence to scores, thresholds and the verdict. */
#ifndef SPKR_DECISION_H
#define SPKR_DECISION_H

#include "../model/model.h"

#define SPKR_DEFAULT_ONE_IN 1000

/* What a claim must meet. */
typedef struct {
    const spkr_rule *rule;
    uint64_t one_in; /* its share of the false-accept rate */
    int has_words, is_in_visit;
} spkr_standard;

/* The score that strangers reach once in `one_in` attempts. */
int32_t spkr_threshold_q12(const spkr_rule *rule, uint64_t one_in);

int32_t spkr_fuse_q12(const int32_t *weights_q12, const int32_t *evidence_q12);

/* The one place where a verdict is made. It reads the result's evidence, which is all zeros if nothing could be
 * scored, its quality, its objection and its hindrance, and writes the rest. */
void spkr_decide(spkr_result *result, spkr_standard standard);

/* A search that never got to the end of the words, or heard far more than them, leaves its order at the worst. */
int spkr_words_were_reached(const spkr_rule *rule, const int32_t *evidence_q12);

#endif
