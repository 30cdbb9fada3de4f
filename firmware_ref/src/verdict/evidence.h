/* The evidence that an attempt and an addition to a profile have in common. */
#ifndef SPKR_EVIDENCE_H
#define SPKR_EVIDENCE_H

#include "../model/profile.h"

/* Writes the terms that depend on how much speech there was on each side, and how good. */
void spkr_gather_conditions(const spkr_profile *profile, const spkr_summary *heard, int32_t *evidence_q12);

/* Writes the cosine of the embeddings, and how it compares with the cohort's. */
void spkr_gather_embedding(const spkr_profile *profile, const spkr_summary *heard, spkr_cohort_statistics cohort,
                           int32_t *evidence_q12);

/* Whether the rule needs a search of this kind to be traced. */
int spkr_weighs_parts(const spkr_rule *rule, int is_hmm);

#endif
