/* An attempt's state. attempt.c sets it up and hears the utterance, and judging.c weighs what was heard. */
#ifndef SPKR_ATTEMPT_H
#define SPKR_ATTEMPT_H

#include "../voice/envelope.h"
#include "visit.h"
#include "../words/word_check.h"

typedef struct {
    spkr_claimed claimed;
    int32_t vq_sum_q9, gmm_sum_q9;
    spkr_word_check words;            /* none in a crowd whose words are replayed */
    int32_t score_q12, threshold_q12; /* of the voice, when the claims were last compared */
    int is_ruled_out;
} spkr_claim_state;

struct spkr_attempt {
    const spkr_model *model;
    spkr_listener *listener;
    spkr_claim_state *claims;
    size_t count, best;
    int matchers, all_free;
    uint64_t one_in_overall, one_in; /* the second is each claim's share */
    uint32_t crowd;
    spkr_envelope envelope;
    spkr_mixture_sums *svm_sums;
    spkr_supervector *supervector;
    int16_t *outside_q14;
    spkr_cohort_statistics outside_cohort;
    spkr_word_scratch word_scratch;
    spkr_word_replay *replay;
    spkr_rule rules[SPKR_MODES];
    spkr_summary heard;
    spkr_cohort_statistics cohort;
    spkr_visit *visit;
    int try_number;
    size_t looks;
    int has_outside, enough, gave_up, audio_lost, prompt_is_stale, was_pausing, has_all_words, finished;
};

void spkr_attempt_summarise(spkr_attempt *attempt);

/* In a crowd, this runs the claim's searches. */
spkr_word_check spkr_claim_words(const spkr_attempt *attempt, const spkr_claim_state *claim);

/* By the audio's quality so far, which the caller puts in `heard`. */
int32_t spkr_claim_word_lead_q12(const spkr_attempt *attempt, const spkr_claim_state *claim);

/* Sets each claim's score and threshold, and returns the claim whose voice leads. No search is run for it. */
size_t spkr_compare_voices(spkr_attempt *attempt);

void spkr_judge_claim(const spkr_attempt *attempt, const spkr_claim_state *claim, spkr_result *result);

#endif
