/* Running attentive pooling of the network's frames, the embedding, and its comparison with a cohort. */
#ifndef SPKR_EMBEDDING_H
#define SPKR_EMBEDDING_H

#include "../model/arena.h"
#include "../model/model.h"

#define SPKR_UNIT_Q14 16384

typedef struct {
    int channels;
    uint32_t weights[SPKR_HEADS];
    uint32_t speech,
        vowels; /* the first head's weights on vowels, and how many they were; these two are never halved */
    uint32_t *sums, *squares; /* [channels] */
} spkr_pool;

void spkr_pool_init(spkr_pool *pool, spkr_arena *arena, const spkr_model *model);
void spkr_pool_add(spkr_pool *pool, const spkr_model *model, const int8_t *frame, const int8_t *attention,
                   int is_voiced);
void spkr_pool_clear(spkr_pool *pool);
void spkr_pool_merge(spkr_pool *total, const spkr_pool *more);

/* Writes the standardised means, and then the deviations. Returns 0 if nothing was pooled. */
int spkr_pool_statistics(const spkr_pool *pool, const spkr_model *model, int16_t *statistics_q10);

/* Writes a unit vector, and the conditions that the network can tell. Returns 0, and zeros, if nothing was pooled. */
int spkr_pool_embed(const spkr_pool *pool, const spkr_model *model, int16_t *embedding_q14,
                    spkr_conditions *conditions);

/* The vector's mean cosine with the nearest of the cohort, or 0 if there is no cohort. */
int32_t spkr_crowding_q12(const spkr_model *model, const spkr_cohort *cohort, const int16_t *vector_q14);

int32_t spkr_cosine_q12(const spkr_model *model, const int16_t *a_q14, const int16_t *b_q14, int length);

/* The vector may be NULL. */
int spkr_is_unit_vector(const int16_t *vector_q14, int length);

/* Checks a vector from an outside embedder and writes it at unit length, padded with zeros. */
spkr_status spkr_take_outside_vector(const spkr_model *model, const int32_t *vector, size_t length, int16_t *unit_q14);

#endif
