/* Streaming search for the enrolled words. A DTW template and a left-to-right HMM are both a chain of
 * states, so one Viterbi search serves the two: a template has a state for each frame of one take, and an
 * HMM has states and transition costs learned from all takes. A cost of 256 is a right angle between a
 * frame and a state. Pauses and other sounds may come anywhere, at a cost that grows with their loudness. */
#ifndef SPKR_WORDS_H
#define SPKR_WORDS_H

#include "../voice/listener.h"

#define SPKR_MOST_CHAINS 30
#define SPKR_MOST_STATES 1060 /* with every other part at its largest, a profile is then 63,640 bytes */
#define SPKR_MOST_HMM_STATES 200
#define SPKR_FRAMES_A_STATE 2

typedef struct {
    uint16_t word, length;
} spkr_chain;

/* Stored as the two counts and then the four arrays. Chains are in the order of their words. */
typedef struct {
    int32_t chain_count, state_count;
    int is_hmm;
    const spkr_chain *chains;
    const int8_t *means_q7; /* [state][SPKR_WORD_FEATURES] */
    const uint8_t *stay_cost, *enter_cost;
} spkr_word_models;

static inline size_t spkr_word_models_size(int chains, int states) {
    return 2 * sizeof(int32_t) + (size_t)chains * sizeof(spkr_chain) + (size_t)states * (SPKR_WORD_FEATURES + 2);
}

int spkr_word_models_read(spkr_word_models *models, const spkr_container *file, int is_hmm, spkr_mode mode);

/* 0 unless the text is 1 to SPKR_MOST_TAKE_DIGITS digits. */
int spkr_count_digits(const char *text);

/* Shared by all searches of one attempt. */
typedef struct {
    spkr_moves moves;
    int16_t *spare, *costs;
} spkr_word_scratch;

static inline int spkr_slot_count(const spkr_word_models *models) {
    return models->state_count + SPKR_CHAIN_GUARD * models->chain_count;
}

spkr_word_scratch spkr_word_scratch_take(spkr_arena *arena, int slots);

typedef struct spkr_word_search spkr_word_search;

/* prompt is NULL for a phrase. Tracing gives the evidence of missing and extra parts, and doubles the work. */
spkr_word_search *spkr_word_search_create(spkr_arena *arena, const spkr_word_models *models, const char *prompt,
                                          int traced);
void spkr_word_search_step(spkr_word_search *search, const spkr_model *model, const spkr_word_frame *frame,
                           const spkr_word_scratch *scratch);

/* Whether the last word has plainly been heard, and no other prompt fits better. */
int spkr_word_search_complete(const spkr_word_search *search);

/* Whether as many words have been heard as the prompt has, right or wrong. */
int spkr_word_search_has_all_words(const spkr_word_search *search);

/* Writes the SPKR_E_DTW_ or SPKR_E_HMM_ terms. */
void spkr_word_search_evidence(const spkr_word_search *search, const spkr_model *model, int32_t *evidence_q12);

#endif
