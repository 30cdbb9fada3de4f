/* Makes HMMs and templates from an enrolment's takes, and checks that the takes agree. */
#ifndef SPKR_WORD_TRAINING_H
#define SPKR_WORD_TRAINING_H

#include "word_takes.h"

#define SPKR_MOST_STRING_STATES 200 /* a take's words in a row */

typedef struct {
    int words, first_state[11];
    int8_t means_q7[SPKR_MOST_HMM_STATES][SPKR_WORD_FEATURES];
    uint8_t stay_cost[SPKR_MOST_HMM_STATES], enter_cost[SPKR_MOST_HMM_STATES];
    uint8_t state_of_frame[SPKR_MOST_WORD_FRAMES];
    union {
        uint8_t moves[SPKR_MOST_TAKE_FRAMES][SPKR_MOST_STRING_STATES / 4]; /* two bits each */
        uint64_t comparing[1024];                                          /* a search of one take, and its scratch */
    } work;
} spkr_word_trainer;

/* Viterbi training, which also moves the boundaries between the words of a string. Every word has a segment. */
void spkr_train_hmms(spkr_word_trainer *trainer, const spkr_model *model, spkr_word_takes *takes, int words);

typedef struct {
    int32_t fit_q12, lead_q12; /* the worst of any word: as in spkr_progress */
    int32_t closest_q12;       /* the best fit of any word */
    int unfit_take, lagging_take;
} spkr_odd_words;

/* Compares each saying of a word with the others. */
spkr_odd_words spkr_find_odd_words(spkr_word_trainer *trainer, const spkr_model *model, const spkr_word_takes *takes);

void spkr_write_hmms(const spkr_word_trainer *trainer, spkr_container *profile);
void spkr_write_templates(const spkr_word_trainer *trainer, const spkr_word_takes *takes, spkr_container *profile);

#endif
