/* From evidence to scores, thresholds and the verdict. */
#ifndef SPKR_DECISION_H
#define SPKR_DECISION_H

#include "../model/model.h"

#define SPKR_DEFAULT_ONE_IN 1000

/* The score that strangers reach once in `one_in` attempts. */
int32_t spkr_threshold_q12(const spkr_rule *rule, uint64_t one_in);

int32_t spkr_fuse_q12(const int32_t *weights_q12, const int32_t *evidence_q12);

/* Sets the scores, thresholds and verdict from the result's evidence, which is all zeros if nothing could be scored.
 * `objection` is what was wrong with the audio, or SPKR_MATCH. */
void spkr_decide(spkr_result *result, const spkr_rule *rule, uint64_t one_in, int has_words, spkr_reason objection);

/* Sets the verdict and its reason from the scores, the thresholds and the objection. */
void spkr_conclude(spkr_result *result);

#endif
