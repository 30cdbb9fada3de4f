/* From evidence to scores, thresholds and the verdict. */
#ifndef SPKR_DECISION_H
#define SPKR_DECISION_H

#include "model.h"

#define SPKR_DEFAULT_ONE_IN 1000

/* NULL if the model was not calibrated for this. */
const spkr_rule *spkr_find_rule(const spkr_model *model, spkr_mode mode, spkr_backend backend);

/* The score that strangers reach once in `one_in` attempts. */
int32_t spkr_threshold_q12(const spkr_rule *rule, uint64_t one_in);

int32_t spkr_fuse_q12(const int32_t *weights_q12, const int32_t *evidence_q12);

/* Sets the verdict and reason from the scores. `objection` is what was wrong with the audio, or SPKR_MATCH. */
void spkr_decide(spkr_result *result, spkr_reason objection, int bandwidth_differs);

#endif
