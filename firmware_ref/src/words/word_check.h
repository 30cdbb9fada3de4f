/* The searches for one claim's words; and word frames that are kept until it is known whose words to search for, and
 * where. */
#ifndef SPKR_WORD_CHECK_H
#define SPKR_WORD_CHECK_H

#include "../model/profile.h"

/* What to search for. */
typedef struct {
    const spkr_profile *profile;
    const spkr_rule *rule; /* with no matchers if nothing can be accepted */
    int matchers;
    char prompt[SPKR_PROMPT_DIGITS + 1]; /* empty for none */
} spkr_claimed;

/* A search that the claim does not need is NULL. */
typedef struct {
    spkr_word_search *dtw, *hmm;
} spkr_word_check;

spkr_word_check spkr_word_check_create(spkr_arena *arena, const spkr_claimed *claimed);
int spkr_word_check_slots(const spkr_claimed *claimed);
void spkr_word_check_step(spkr_word_check check, const spkr_model *model, const spkr_word_frame *frame,
                          const spkr_word_scratch *scratch);
void spkr_word_check_evidence(spkr_word_check check, const spkr_model *model, int32_t *evidence_q12);
int spkr_word_check_complete(spkr_word_check check);

typedef struct spkr_word_replay spkr_word_replay;

/* `check_size` is the most that spkr_word_check_create takes for any claim, and `room` counts frames. */
spkr_word_replay *spkr_word_replay_create(spkr_arena *arena, size_t check_size, int room);
void spkr_word_replay_keep(spkr_word_replay *replay, const spkr_word_frame *frame);

int spkr_word_replay_is_full(const spkr_word_replay *replay);

/* Searches will hear only the frames between these times. */
void spkr_word_replay_narrow(spkr_word_replay *replay, uint32_t from, uint32_t until);

/* The claim's searches, as of the last frame kept. They last until another claim's are asked for. */
spkr_word_check spkr_word_replay_for(spkr_word_replay *replay, const spkr_claimed *claimed,
                                     const spkr_word_scratch *scratch);

#endif
