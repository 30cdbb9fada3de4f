/* Weighs a visit's tries together. Noise pulls each try's embedding another way, so their sum points more nearly at
 * the voice than any one does. How much more follows from the cosines between the tries. */
#ifndef SPKR_VISIT_H
#define SPKR_VISIT_H

#include "../voice/listener.h"

/* What one try found for one claim. */
typedef struct {
    int32_t score_q12;    /* SPKR_LOWEST_SCORE_Q12 if it is not to help later tries */
    int32_t likeness_q12; /* the part of the score that grows as noise is averaged away */
} spkr_try;

struct spkr_visit {
    size_t claims;
    uint32_t roll; /* a digest of the claims' profiles */
    int tries, is_over;
    int32_t agreements_q12[SPKR_VISIT_TRIES]; /* tries i and j are at i + j - 1 */
    char prompts[SPKR_VISIT_TRIES][SPKR_PROMPT_DIGITS + 1];
    int16_t embeddings_q14[SPKR_VISIT_TRIES][SPKR_MOST_EMBEDDING];
    spkr_try found[][SPKR_VISIT_TRIES]; /* [claims] */
};

/* From a result that was judged alone. With the words left unchecked, this tells whether they are worth checking. */
spkr_try spkr_try_of(const spkr_result *alone, const spkr_rule *rule, uint64_t one_in);

/* Turns the result of try `number`, judged alone, into the visit's. */
void spkr_weigh_tries(spkr_result *result, const spkr_rule *rule, uint64_t one_in, const spkr_try *earlier, int number,
                      const int32_t *agreements_q12);

void spkr_visit_hear(spkr_visit *visit, int number, const spkr_model *model, const spkr_summary *heard);

#endif
