#include "decision.h"

#define LEAST_GUESS_MS 300
#define DECADE_Q9 1701
#define EVIDENCE_LIMIT_Q12 (1 << 20)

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
    return spkr_clamp(sum_q24 >> 12, SPKR_LOWEST_SCORE_Q12 + 1, SPKR_UNREACHABLE_Q12);
}

static int32_t voice_threshold_q12(spkr_standard standard) {
    const spkr_rule *rule = standard.rule;
    if (!rule->matchers) return SPKR_UNREACHABLE_Q12;
    if (!standard.is_in_visit) return spkr_threshold_q12(rule, standard.one_in);
    if (!rule->visit_margin_q12) return spkr_threshold_q12(rule, standard.one_in * SPKR_VISIT_TRIES);
    return spkr_threshold_q12(rule, standard.one_in) + rule->visit_margin_q12;
}

int spkr_words_were_reached(const spkr_rule *rule, const int32_t *evidence_q12) {
    return (!(rule->matchers & SPKR_USE_DTW) || evidence_q12[SPKR_E_DTW_ORDER] < 4096) &&
           (!(rule->matchers & SPKR_USE_HMM) || evidence_q12[SPKR_E_HMM_ORDER] < 4096);
}

static void score(spkr_result *result, spkr_standard standard) {
    const spkr_rule *rule = standard.rule;
    const int32_t *evidence_q12 = result->evidence_q12;
    const int is_scored = rule->matchers && evidence_q12[SPKR_E_ONE];
    result->threshold_q12 = voice_threshold_q12(standard);
    result->score_q12 = is_scored ? spkr_fuse_q12(rule->voice_weights_q12, evidence_q12) : SPKR_LOWEST_SCORE_Q12;
    result->word_score_q12 = result->word_threshold_q12 = 0;
    if (!standard.has_words) return;
    const int words_are_scored = is_scored && spkr_words_were_reached(rule, evidence_q12);
    result->word_threshold_q12 = spkr_max(rule->word_threshold_q12, SPKR_LOWEST_SCORE_Q12 + 1);
    result->word_score_q12 =
        words_are_scored ? spkr_fuse_q12(rule->word_weights_q12, evidence_q12) : SPKR_LOWEST_SCORE_Q12;
}

static spkr_reason find_reason(const spkr_result *result) {
    const int voice_matches = result->score_q12 > result->threshold_q12;
    const int words_match = result->word_score_q12 >= result->word_threshold_q12;
    if (result->objection == SPKR_MATCH && result->threshold_q12 >= SPKR_UNREACHABLE_Q12) return SPKR_UNCALIBRATED;
    if (result->objection == SPKR_MATCH && voice_matches && words_match) return SPKR_MATCH;
    if (result->hindrance != SPKR_MATCH) return result->hindrance;
    if (result->objection != SPKR_MATCH) return result->objection;
    /* Other words lower the voice score too, so they are named first when the odds are on them. */
    return !words_match && (voice_matches || result->word_score_q12 < 0) ? SPKR_OTHER_WORDS : SPKR_OTHER_VOICE;
}

void spkr_decide(spkr_result *result, spkr_standard standard) {
    score(result, standard);
    result->reason = find_reason(result);
    if (result->reason == SPKR_MATCH) result->verdict = SPKR_ACCEPT;
    else if (result->reason == SPKR_OTHER_VOICE || result->reason == SPKR_OTHER_WORDS) result->verdict = SPKR_REJECT;
    else result->verdict = SPKR_RETRY;
    result->is_guess = result->objection != SPKR_NO_SPEECH && result->objection != SPKR_AUDIO_LOST &&
                       result->quality.speech_ms >= LEAST_GUESS_MS;
}

void spkr_rule_judge(const spkr_rule *rule, uint32_t false_accept_one_in, spkr_result *results, size_t count) {
    const spkr_standard standard = {rule, false_accept_one_in ? false_accept_one_in : SPKR_DEFAULT_ONE_IN,
                                    rule->matchers & SPKR_USE_WORDS, 0};
    for (size_t i = 0; i < count; i++) spkr_decide(&results[i], standard);
}
