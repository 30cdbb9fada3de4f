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
        struct {
            spkr_word_scratch scratch;
            uint64_t search[128 + SPKR_MOST_SLOTS / 4];
        } comparing;
    } work;
} spkr_word_trainer;

/* Viterbi training, which also moves the boundaries between the words of a string. Every word has a segment. */
void spkr_train_hmms(spkr_word_trainer *trainer, const spkr_model *model, spkr_word_takes *takes, int words);

/* The take with the word that is least like the other sayings of it, and that word's SPKR_E_DTW_FIT. */
int spkr_find_odd_words(spkr_word_trainer *trainer, const spkr_model *model, const spkr_word_takes *takes,
                        int32_t *fit_q12);

void spkr_write_word_models(const spkr_word_trainer *trainer, const spkr_word_takes *takes, spkr_container *profile);

#endif
