/* From what an attempt has heard to each claim's result. attempt.c does the hearing. */
#ifndef SPKR_JUDGING_H
#define SPKR_JUDGING_H

#include "../words/word_check.h"
#include "visit.h"

typedef struct {
    spkr_claimed claimed;
    int32_t vq_sum_q9, gmm_sum_q9;
    spkr_word_check words;            /* none if they are replayed */
    int32_t score_q12, threshold_q12; /* of the voice, when the claims were last compared */
    int is_ruled_out;
} spkr_claim_state;

/* One utterance, and the claims on it. */
typedef struct {
    const spkr_model *model;
    spkr_claim_state *claims;
    size_t count;
    uint64_t one_in; /* each claim's share of the false-accept rate */

    const spkr_meter *meter;
    spkr_summary heard;
    int32_t crowding_q12;
    const int16_t *outside_q14; /* NULL until there is such a vector */
    int32_t outside_crowding_q12;
    spkr_supervector *supervector;
    spkr_word_replay *replay;
    int is_a_part;    /* `heard` and the replay are of one voice among others */
    int has_voices;   /* more than one was heard */
    uint32_t chances; /* how many parts could have been chosen. They share the rate */
    spkr_word_scratch word_scratch;
    int audio_lost, prompt_expired;

    spkr_visit *visit;
    int try_number;
} spkr_hearing;

/* In a crowd or among other voices, this may run the claim's searches. */
spkr_word_check spkr_claim_words(const spkr_hearing *hearing, const spkr_claim_state *claim);

/* How far the word score is above its threshold, by the audio's quality in `heard`. */
int32_t spkr_claim_word_lead_q12(const spkr_hearing *hearing, const spkr_claim_state *claim);

/* Returns the visit's tries that were added up, as bits. */
unsigned spkr_judge_claim(const spkr_hearing *hearing, const spkr_claim_state *claim, spkr_result *result);

/* Sets each claim's score and threshold, and returns the claim whose voice leads. No search is run for it. */
size_t spkr_compare_voices(const spkr_hearing *hearing);

/* The same, but a claim that is accepted comes before any that is not. */
size_t spkr_find_best(const spkr_hearing *hearing);

/* The voice's lead over its threshold, for the best claim whose words pass; or INT32_MIN. */
int32_t spkr_best_lead_q12(const spkr_hearing *hearing);

/* How many of a crowd the speaker could pass as, going by their phrases. */
uint32_t spkr_count_rivals(const spkr_hearing *hearing, uint32_t crowd);

#endif
