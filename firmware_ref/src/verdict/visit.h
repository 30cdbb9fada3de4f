/* A visit's tries, added up. Noise pulls each try's embedding another way, so their sum points more nearly at the
 * voice than any one does. */
#ifndef SPKR_VISIT_H
#define SPKR_VISIT_H

#include "../model/profile.h"

/* What a try found for one claim. */
typedef struct {
    int32_t cosine_q12, crowding_q12;
    int32_t speech_ms; /* 0 if it could not be judged, or is forgotten */
} spkr_try;

struct spkr_visit {
    const spkr_model *model; /* NULL before the first try */
    size_t claims;
    uint32_t roll; /* a digest of the claims' profiles */
    int tries, requests, was_answered, has_opened, is_hopeless;
    unsigned one_speakers; /* as bits, the tries that the latest was added up from */
    char prompts[SPKR_VISIT_TRIES][SPKR_PROMPT_DIGITS + 1];
    int32_t crowdings_q12[SPKR_VISIT_TRIES], speech_ms[SPKR_VISIT_TRIES];
    int32_t agreements_q12[SPKR_VISIT_TRIES]; /* the cosine of tries i and j is at i + j - 1 */
    int16_t embeddings_q14[SPKR_VISIT_TRIES][SPKR_MOST_EMBEDDING];
};

/* Numbers an attempt as the next try. `claims` and `roll` must be those of the tries before. */
spkr_status spkr_visit_begin_try(spkr_visit *visit, const spkr_model *model, size_t claims, uint32_t roll,
                                 const char *prompt, int *number);

/* Whether an earlier try than this had the prompt. */
int spkr_visit_has_used(const spkr_visit *visit, int number, const char *prompt);

/* Takes in what the try has heard so far. */
void spkr_visit_hear(spkr_visit *visit, int number, const spkr_summary *heard, int32_t crowding_q12);

/* Turns the evidence of this try alone into that of the sum. Returns the tries in the sum, as bits. */
unsigned spkr_visit_sum(const spkr_visit *visit, int number, const spkr_profile *profile, int32_t *evidence_q12);

/* `best` is the result for the claim that fits best, and `summed` the tries in its sum. */
void spkr_visit_end_try(spkr_visit *visit, int number, const spkr_result *best, unsigned summed);

#endif
