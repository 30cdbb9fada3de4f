#include "embedding.h"

#include "../signal/fixed.h"

#define MOST_LOG_ODDS_Q12 (100 * 4096)
#define MOST_WEIGHT (1u << 18) /* times 127^2, this still fits in 32 bits */

void spkr_pool_init(spkr_pool *pool, spkr_arena *arena, const spkr_model *model) {
    pool->channels = model->attention_head.dense.inputs;
    memset(pool->weights, 0, sizeof pool->weights);
    pool->speech = pool->vowels = 0;
    pool->sums = spkr_arena_take(arena, (size_t)pool->channels * sizeof(uint32_t));
    pool->squares = spkr_arena_take(arena, (size_t)pool->channels * sizeof(uint32_t));
}

void spkr_pool_clear(spkr_pool *pool) {
    *pool = (spkr_pool){.channels = pool->channels, .sums = pool->sums, .squares = pool->squares};
    memset(pool->sums, 0, (size_t)pool->channels * sizeof *pool->sums);
    memset(pool->squares, 0, (size_t)pool->channels * sizeof *pool->squares);
}

void spkr_pool_add(spkr_pool *pool, const spkr_model *model, const int8_t *frame, const int8_t *attention,
                   int is_voiced) {
    const int run = pool->channels / SPKR_HEADS;
    if (is_voiced) {
        pool->speech += model->projection.attention_weight[attention[0] & 127];
        pool->vowels++;
    }
    for (int head = 0; head < SPKR_HEADS; head++, frame += run) {
        uint32_t *restrict sums = pool->sums + head * run, *restrict squares = pool->squares + head * run;
        const uint16_t weight = model->projection.attention_weight[attention[head] & 127];
        if (pool->weights[head] > MOST_WEIGHT) { /* after 20 s at the soonest */
            pool->weights[head] /= 2;
            for (int c = 0; c < run; c++) sums[c] /= 2, squares[c] /= 2;
        }
        pool->weights[head] += weight;
        for (int c = 0; c < run; c++) {
            uint16_t x = (uint16_t)(frame[c] & 127), weighted = (uint16_t)(x * weight);
            sums[c] += weighted;
            squares[c] += (uint32_t)weighted * x;
        }
    }
}

void spkr_pool_merge(spkr_pool *total, const spkr_pool *more) {
    const int run = total->channels / SPKR_HEADS;
    total->speech += more->speech;
    total->vowels += more->vowels;
    for (int head = 0; head < SPKR_HEADS; head++) {
        int halve = total->weights[head] + more->weights[head] > MOST_WEIGHT;
        total->weights[head] = (total->weights[head] + more->weights[head]) >> halve;
        for (int c = head * run; c < (head + 1) * run; c++) {
            total->sums[c] = (total->sums[c] + more->sums[c]) >> halve;
            total->squares[c] = (uint32_t)(((uint64_t)total->squares[c] + more->squares[c]) >> halve);
        }
    }
}

static int16_t standardise(const spkr_projection *projection, int index, int32_t x_q7) {
    return spkr_saturate16(((int64_t)(x_q7 - projection->centre_q7[index]) * projection->input_gain_q8[index]) >> 8);
}

int spkr_pool_statistics(const spkr_pool *pool, const spkr_model *model, int16_t *statistics_q10) {
    const spkr_projection *projection = &model->projection;
    const int channels = pool->channels, run = channels / SPKR_HEADS;
    for (int head = 0; head < SPKR_HEADS; head++) {
        if (!pool->weights[head]) return 0;
        const uint64_t inverse_q44 = ((uint64_t)1 << 44) / pool->weights[head];
        for (int c = head * run; c < (head + 1) * run; c++) {
            int64_t mean_q14 = (int64_t)((pool->sums[c] * inverse_q44) >> 30);
            int64_t variance_q14 = (int64_t)((pool->squares[c] * inverse_q44) >> 30) - ((mean_q14 * mean_q14) >> 14);
            statistics_q10[c] = standardise(projection, c, (int32_t)spkr_round_shift(mean_q14, 7));
            statistics_q10[channels + c] = standardise(
                projection, channels + c, (int32_t)spkr_sqrt(variance_q14 > 0 ? (uint64_t)variance_q14 : 0));
        }
    }
    return 1;
}

static void probe_speed(const spkr_model *model, const int16_t *statistics_q10, spkr_conditions *conditions) {
    const spkr_speed_probes *probes = model->speed_probes;
    int32_t odds_q12[2] = {-MOST_LOG_ODDS_Q12, -MOST_LOG_ODDS_Q12};
    if (probes)
        model->kernels->matvec8(probes->weights, 2, statistics_q10, 2 * model->attention_head.dense.inputs, odds_q12);
    for (int i = 0; probes && i < 2; i++)
        odds_q12[i] = spkr_clamp(((int64_t)odds_q12[i] * probes->gain_q24[i] >> 24) + probes->bias_q12[i],
                                 -MOST_LOG_ODDS_Q12, MOST_LOG_ODDS_Q12);
    conditions->slowed_q12 = odds_q12[0];
    conditions->sped_up_q12 = odds_q12[1];
}

int spkr_pool_embed(const spkr_pool *pool, const spkr_model *model, int16_t *embedding_q14,
                    spkr_conditions *conditions) {
    const spkr_projection *projection = &model->projection;
    int16_t statistics_q10[SPKR_MOST_STATISTICS];
    int32_t projected_q18[SPKR_MOST_EMBEDDING];
    memset(embedding_q14, 0, (size_t)projection->length * sizeof(int16_t));
    if (!spkr_pool_statistics(pool, model, statistics_q10)) return 0;
    model->kernels->matvec8(projection->weights, projection->length, statistics_q10, 2 * pool->channels, projected_q18);
    uint64_t energy_q20 = 0;
    for (int i = 0; i < projection->length; i++) {
        projected_q18[i] =
            spkr_wrap_add((int32_t)(((int64_t)projected_q18[i] * projection->gain_q16[i]) >> 16), projection->bias[i]);
        energy_q20 += (uint64_t)((int64_t)(projected_q18[i] >> 8) * (projected_q18[i] >> 8));
    }
    conditions->strength_q12 = 4 * (spkr_log2_q9(energy_q20 / (uint64_t)projection->length) - 20 * 512);
    conditions->speech_share_q12 = pool->vowels ? (int32_t)((uint64_t)pool->speech * 4096 / 255 / pool->vowels) : 0;
    probe_speed(model, statistics_q10, conditions);
    return spkr_scale_to_length(projected_q18, projection->length, SPKR_UNIT_Q14, embedding_q14);
}

int32_t spkr_crowding_q12(const spkr_model *model, const spkr_cohort *cohort, const int16_t *vector_q14) {
    if (!cohort) return 0;
    enum { CHUNK = 64 };
    int16_t cosines_q12[SPKR_MOST_COHORT];
    const int count = cohort->count;
    for (int start = 0; start < count; start += CHUNK) {
        int32_t products[CHUNK];
        int rows = spkr_min(CHUNK, count - start);
        model->kernels->matvec8(cohort->vectors_q8 + start * cohort->length, rows, vector_q14, cohort->length,
                                products);
        for (int i = 0; i < rows; i++) cosines_q12[start + i] = (int16_t)spkr_clamp(products[i] >> 10, -4096, 4095);
    }
    /* Find the lowest of the nearest by bisection, which needs no sorting. */
    int16_t cut = -4096;
    for (int step = 4096; step; step /= 2) {
        int16_t trial = (int16_t)(cut + step), above = 0;
        for (int i = 0; i < count; i++) above = (int16_t)(above + (cosines_q12[i] >= trial));
        if (above >= cohort->nearest) cut = trial;
    }
    int32_t excess = 0;
    for (int i = 0; i < count; i++) excess += spkr_max(cosines_q12[i] - cut, 0);
    return cut + excess / cohort->nearest;
}

int32_t spkr_cosine_q12(const spkr_model *model, const int16_t *a_q14, const int16_t *b_q14, int length) {
    int32_t product;
    model->kernels->matvec16(a_q14, 0, 1, b_q14, length, &product);
    return spkr_clamp(product >> 16, -4096, 4096);
}

int spkr_is_unit_vector(const int16_t *vector_q14, int length) {
    if (!vector_q14) return 0;
    int64_t squares_q28 = 0;
    for (int i = 0; i < length; i++) squares_q28 += vector_q14[i] * vector_q14[i];
    return spkr_within(spkr_clamp(squares_q28 >> 16, 0, INT32_MAX), 4000, 4200);
}

spkr_status spkr_take_outside_vector(const spkr_model *model, const int32_t *vector, size_t length, int16_t *unit_q14) {
    if (!model->outside_length) return SPKR_UNSUPPORTED;
    if (!vector || length != (size_t)model->outside_length) return SPKR_BAD_VECTOR;
    memset(unit_q14, 0, (size_t)spkr_padded_length(model->outside_length) * sizeof(int16_t));
    return spkr_scale_to_length(vector, model->outside_length, SPKR_UNIT_Q14, unit_q14) ? SPKR_OK : SPKR_BAD_VECTOR;
}
