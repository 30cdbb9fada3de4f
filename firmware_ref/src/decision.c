#include "decision.h"

#include "fixed.h"

#define DECADE_Q9 1701
#define EVIDENCE_LIMIT_Q12 (1 << 20)

const spkr_rule *spkr_find_rule(const spkr_model *model, spkr_mode mode, spkr_backend backend) {
    if (!model->calibration || (unsigned)backend >= SPKR_CALIBRATED_BACKENDS) return NULL;
    const spkr_rule *rule = &model->calibration->rules[mode][backend];
    return rule->matchers ? rule : NULL;
}

int32_t spkr_threshold_q12(const spkr_rule *rule, uint64_t one_in) {
    int knot = 0;
    uint64_t at_knot = 10;
    for (; knot < SPKR_THRESHOLDS - 2 && at_knot * 10 <= one_in; knot++) at_knot *= 10;
    int32_t beyond_q9 = spkr_max(spkr_log2_q9(one_in) - spkr_log2_q9(at_knot), 0);
    const int32_t *thresholds = rule->thresholds_q12 + knot;
    return thresholds[0] + (int32_t)((int64_t)(thresholds[1] - thresholds[0]) * beyond_q9 / DECADE_Q9);
}

int32_t spkr_fuse_q12(const int32_t *weights_q12, const int32_t *evidence_q12) {
    int64_t sum_q24 = 0;
    for (int i = 0; i < SPKR_EVIDENCE_COUNT; i++)
        sum_q24 += (int64_t)weights_q12[i] * spkr_clamp(evidence_q12[i], -EVIDENCE_LIMIT_Q12, EVIDENCE_LIMIT_Q12);
    return spkr_clamp(sum_q24 >> 12, SPKR_LOWEST_SCORE_Q12 + 1, -SPKR_LOWEST_SCORE_Q12);
}

void spkr_decide(spkr_result *result, spkr_reason objection, int bandwidth_differs) {
    int voice_matches = result->score_q12 > result->threshold_q12;
    int words_match = result->word_score_q12 >= result->word_threshold_q12;
    if (objection == SPKR_MATCH && voice_matches && words_match) {
        result->verdict = SPKR_ACCEPT;
        result->reason = SPKR_MATCH;
    } else if (objection != SPKR_MATCH || bandwidth_differs) {
        result->verdict = SPKR_RETRY;
        result->reason = objection != SPKR_MATCH ? objection : SPKR_OTHER_BANDWIDTH;
    } else {
        result->verdict = SPKR_REJECT;
        /* Other words lower the voice score too, so they are named first when the odds are on them. */
        result->reason =
            !words_match && (voice_matches || result->word_score_q12 < 0) ? SPKR_OTHER_WORDS : SPKR_OTHER_VOICE;
    }
}
