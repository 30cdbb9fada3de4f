/* The evidence of a voice, which an attempt, an addition and a lesson all gather in this one way. */
#ifndef SPKR_EVIDENCE_H
#define SPKR_EVIDENCE_H

#include "../model/profile.h"

/* Strangers score higher the more they say. */
int32_t spkr_length_q12(int32_t speech_ms);

/* Writes the terms that depend on how much speech there was on each side, and how good. */
void spkr_gather_conditions(const spkr_profile *profile, const spkr_summary *heard, int32_t *evidence_q12);

/* Writes those, and the cosine and each side's crowding. */
void spkr_gather_voice(const spkr_profile *profile, const spkr_summary *heard, int32_t crowding_q12,
                       int32_t *evidence_q12);

/* Whether the rule needs a search of this kind to be traced. */
int spkr_weighs_parts(const spkr_rule *rule, int is_hmm);

#endif
