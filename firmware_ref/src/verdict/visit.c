#include "visit.h"

#include "decision.h"

#define PLAUSIBLE_SLACK 10       /* the try that opens passes alone at this many times the rate, */
#define HELPFUL_SLACK 1000       /* and an earlier one helps if it does at this many */
#define LEAST_AGREEMENT_Q12 1638 /* or the tries of two people would gain the most of all */
#define SAME_RECORDING_Q12 4030

static int32_t lenient_threshold_q12(const spkr_rule *rule, uint64_t one_in, uint64_t slack) {
    return spkr_threshold_q12(rule, one_in / slack > 10 ? one_in / slack : 10);
}

static int32_t likeness_q12(const spkr_rule *rule, const int32_t *evidence_q12) {
    int32_t scaling_q12[SPKR_EVIDENCE_COUNT] = {0};
    scaling_q12[SPKR_E_COSINE] = evidence_q12[SPKR_E_COSINE];
    scaling_q12[SPKR_E_OUTSIDE_COSINE] = evidence_q12[SPKR_E_OUTSIDE_COSINE];
    /* Half of the cohort's mean is the profile's own. */
    scaling_q12[SPKR_E_COHORT_MEAN] = evidence_q12[SPKR_E_COHORT_MEAN] / 2;
    scaling_q12[SPKR_E_OUTSIDE_COHORT_MEAN] = evidence_q12[SPKR_E_OUTSIDE_COHORT_MEAN] / 2;
    return spkr_fuse_q12(rule->voice_weights_q12, scaling_q12);
}

static int passes_but_for_the_voice(const spkr_result *result) {
    return result->objection == SPKR_MATCH && result->word_score_q12 >= result->word_threshold_q12;
}

spkr_try spkr_try_of(const spkr_result *alone, const spkr_rule *rule, uint64_t one_in) {
    if (!passes_but_for_the_voice(alone) || alone->score_q12 <= lenient_threshold_q12(rule, one_in, HELPFUL_SLACK))
        return (spkr_try){SPKR_LOWEST_SCORE_Q12, 0};
    return (spkr_try){alone->score_q12, likeness_q12(rule, alone->evidence_q12)};
}

/* The score of the tries in `chosen`, a set of bits that includes the latest. */
static int32_t pooled_score_q12(const spkr_try *earlier, spkr_try latest, int number, unsigned chosen,
                                const int32_t *agreements_q12) {
    int32_t count = 0, scores_q12 = 0, likenesses_q12 = 0, squared_length_q12 = 0;
    for (int i = 0; i <= number; i++) {
        if (!(chosen >> i & 1)) continue;
        const spkr_try each = i < number ? earlier[i] : latest;
        if (each.score_q12 == SPKR_LOWEST_SCORE_Q12) return SPKR_LOWEST_SCORE_Q12;
        /* No earlier try counts as better than the latest, so the owner's does no more for a stranger than their own.
         */
        const int32_t excess_q12 = spkr_max(each.score_q12 - latest.score_q12, 0);
        count++;
        scores_q12 += each.score_q12 - excess_q12;
        likenesses_q12 += each.likeness_q12 - excess_q12;
        squared_length_q12 += 4096;
        for (int j = 0; j < i; j++) {
            if (!(chosen >> j & 1)) continue;
            if (agreements_q12[i + j - 1] > SAME_RECORDING_Q12) return SPKR_LOWEST_SCORE_Q12;
            squared_length_q12 += 2 * spkr_max(agreements_q12[i + j - 1], LEAST_AGREEMENT_Q12);
        }
    }
    const int64_t length_q12 = spkr_sqrt((uint64_t)squared_length_q12 << 12);
    return (scores_q12 - likenesses_q12) / count + (int32_t)((int64_t)likenesses_q12 * 4096 / length_q12);
}

void spkr_weigh_tries(spkr_result *result, const spkr_rule *rule, uint64_t one_in, const spkr_try *earlier, int number,
                      const int32_t *agreements_q12) {
    if (!rule->matchers) return;
    const int32_t alone_q12 = result->score_q12;
    result->threshold_q12 = rule->visit_margin_q12 ? result->threshold_q12 + rule->visit_margin_q12
                                                   : spkr_threshold_q12(rule, one_in * SPKR_VISIT_TRIES);
    if (rule->visit_margin_q12 && number && passes_but_for_the_voice(result)) {
        const spkr_try latest = {alone_q12, likeness_q12(rule, result->evidence_q12)};
        const int32_t most_lift_q12 =
            spkr_threshold_q12(rule, 2 * one_in) - lenient_threshold_q12(rule, one_in, PLAUSIBLE_SLACK);
        for (unsigned others = 1; others < 1u << number; others++) {
            const int32_t pooled_q12 = pooled_score_q12(earlier, latest, number, others | 1u << number, agreements_q12);
            result->score_q12 = spkr_max(result->score_q12, spkr_min(pooled_q12, alone_q12 + most_lift_q12));
        }
    }
    spkr_conclude(result);
}

void spkr_visit_hear(spkr_visit *visit, int number, const spkr_model *model, const spkr_summary *heard) {
    memcpy(visit->embeddings_q14[number], heard->embedding_q14, sizeof heard->embedding_q14);
    for (int earlier = 0; earlier < number; earlier++)
        visit->agreements_q12[earlier + number - 1] =
            spkr_cosine_q12(model, visit->embeddings_q14[earlier], heard->embedding_q14, model->projection.length);
}

size_t spkr_visit_size(size_t claims) {
    return claims && claims < SIZE_MAX / 64 ? sizeof(spkr_visit) + claims * SPKR_VISIT_TRIES * sizeof(spkr_try) : 0;
}

spkr_status spkr_visit_init(void *memory, size_t size, size_t claims, spkr_visit **visit) {
    *visit = NULL;
    if (!spkr_visit_size(claims)) return SPKR_BAD_ARGUMENT;
    if (!spkr_memory_fits(memory, size, spkr_visit_size(claims))) return SPKR_BAD_MEMORY;
    *visit = memset(memory, 0, sizeof **visit);
    (*visit)->claims = claims;
    spkr_visit_forget(*visit);
    return SPKR_OK;
}

int spkr_visit_tries_left(const spkr_visit *visit) { return visit->is_over ? 0 : SPKR_VISIT_TRIES - visit->tries; }

void spkr_visit_forget(spkr_visit *visit) {
    for (size_t claim = 0; claim < visit->claims; claim++)
        for (int number = 0; number < SPKR_VISIT_TRIES; number++)
            visit->found[claim][number] = (spkr_try){SPKR_LOWEST_SCORE_Q12, 0};
}

void spkr_rule_judge_visits(const spkr_rule *rule, uint32_t false_accept_one_in, spkr_result *results,
                            const int32_t *agreements_q12, size_t count) {
    const uint64_t one_in = false_accept_one_in ? false_accept_one_in : SPKR_DEFAULT_ONE_IN;
    spkr_rule_judge(rule, false_accept_one_in, results, count * SPKR_VISIT_TRIES);
    for (; count--; agreements_q12 += SPKR_VISIT_TRIES) {
        spkr_try found[SPKR_VISIT_TRIES];
        for (int number = 0; number < SPKR_VISIT_TRIES; number++, results++) {
            found[number] = spkr_try_of(results, rule, one_in);
            spkr_weigh_tries(results, rule, one_in, found, number, agreements_q12);
        }
    }
}
