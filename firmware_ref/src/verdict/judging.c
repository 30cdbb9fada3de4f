#include "judging.h"

#include "decision.h"
#include "evidence.h"

#define LEAST_FREE_SPEECH_MS 800
#define LEAST_PHRASE_SPEECH_MS 500
#define LEAST_WIDE_RATE 14000
#define OTHER_BANDWIDTH_Q12 3072
#define OTHER_PHRASE_Q12 (-4 * 4096) /* a word score this far short is of another phrase, not just another voice */

static int is_searched_live(const spkr_claim_state *claim) { return claim->words.dtw || claim->words.hmm; }

spkr_word_check spkr_claim_words(const spkr_hearing *hearing, const spkr_claim_state *claim) {
    if (!hearing->replay || (is_searched_live(claim) && !hearing->is_a_part)) return claim->words;
    return spkr_word_replay_for(hearing->replay, &claim->claimed, &hearing->word_scratch);
}

int32_t spkr_claim_word_lead_q12(const spkr_hearing *hearing, const spkr_claim_state *claim) {
    const spkr_rule *rule = claim->claimed.rule;
    int32_t evidence[SPKR_EVIDENCE_COUNT] = {0};
    spkr_gather_conditions(claim->claimed.profile, &hearing->heard, evidence);
    spkr_word_check_evidence(spkr_claim_words(hearing, claim), hearing->model, evidence);
    if (!spkr_words_were_reached(rule, evidence)) return SPKR_LOWEST_SCORE_Q12;
    return spkr_clamp((int64_t)spkr_fuse_q12(rule->word_weights_q12, evidence) - rule->word_threshold_q12, INT32_MIN,
                      INT32_MAX);
}

static void gather_other_matchers(const spkr_hearing *hearing, const spkr_claim_state *claim, int32_t *evidence) {
    const spkr_model *model = hearing->model;
    const spkr_profile *profile = claim->claimed.profile;
    const int32_t frames = hearing->heard.quality.speech_ms / 10;
    if (hearing->outside_q14) {
        evidence[SPKR_E_OUTSIDE_COSINE] =
            spkr_cosine_q12(model, profile->outside_q14, hearing->outside_q14, spkr_outside_length(model));
        evidence[SPKR_E_OUTSIDE_CROWDING] = (profile->outside_crowding_q12 + hearing->outside_crowding_q12) / 2;
    }
    evidence[SPKR_E_VQ] = (int32_t)((int64_t)claim->vq_sum_q9 * 8 / frames);
    evidence[SPKR_E_GMM] = (int32_t)((int64_t)claim->gmm_sum_q9 * 8 / frames);
    evidence[SPKR_E_CLEAR_VQ] = (int32_t)((int64_t)evidence[SPKR_E_VQ] * evidence[SPKR_E_CLARITY] >> 12);
    if (claim->claimed.matchers & SPKR_BUILT(SPKR_USE_SVM))
        evidence[SPKR_E_SVM] = spkr_svm_score_q12(model, profile->svm, hearing->supervector);
}

static spkr_reason find_objection(const spkr_hearing *hearing, const spkr_profile *profile) {
    const spkr_checks *checks = &hearing->model->calibration.checks;
    if (hearing->audio_lost) return SPKR_AUDIO_LOST;
    if (hearing->prompt_expired) return SPKR_PROMPT_EXPIRED;
    const spkr_reason objection = spkr_meter_objection(
        hearing->meter, spkr_profile_mode(profile) == SPKR_FREE ? LEAST_FREE_SPEECH_MS : LEAST_PHRASE_SPEECH_MS);
    if (objection != SPKR_MATCH) return objection;
    if (!hearing->heard.has_embedding) return SPKR_NO_SPEECH;
    if (!spkr_profile_is_covered(profile)) return SPKR_ENROL_AGAIN;
    /* If the enrolment's speed was never checked, the attempt's is all there is to go by. */
    return spkr_coverage_objection(
        checks, &hearing->heard.conditions,
        profile->conditions ? checks->most_odd_speed_q12 : checks->most_enrolled_odd_speed_q12);
}

static int bandwidth_differs(const spkr_hearing *hearing, const spkr_profile *profile) {
    const spkr_settings *settings = &hearing->model->settings;
    const int has_no_treble = hearing->meter->rate >> spkr_meter_is_doubled(hearing->meter) < LEAST_WIDE_RATE;
    const int32_t heard_q12 = has_no_treble ? 4096 : spkr_narrowness_q12(settings, &hearing->heard.quality);
    return spkr_abs(heard_q12 - spkr_narrowness_q12(settings, &profile->header->quality)) > OTHER_BANDWIDTH_Q12;
}

static spkr_reason find_hindrance(const spkr_hearing *hearing, const spkr_profile *profile, spkr_reason objection) {
    if (objection == SPKR_MATCH && hearing->has_voices) return SPKR_OTHER_TALK;
    if (objection == SPKR_MATCH && bandwidth_differs(hearing, profile)) return SPKR_OTHER_BANDWIDTH;
    const spkr_reason refusal = objection == SPKR_MATCH ? SPKR_OTHER_VOICE : objection;
    const spkr_reason cause = spkr_meter_explain(hearing->meter, &hearing->heard.conditions, refusal);
    return cause == refusal ? SPKR_MATCH : cause;
}

/* Words that are not checked are taken to pass. */
static unsigned judge(const spkr_hearing *hearing, const spkr_claim_state *claim, int checks_words,
                      spkr_result *result) {
    const spkr_profile *profile = claim->claimed.profile;
    const spkr_summary *heard = &hearing->heard;
    const int lacks_a_vector = hearing->model->outside_length && !hearing->outside_q14;
    unsigned summed = 0;
    memset(result, 0, sizeof *result);
    result->quality = heard->quality;
    result->conditions = heard->conditions;
    result->objection = find_objection(hearing, profile);
    result->hindrance = find_hindrance(hearing, profile, result->objection);
    if (heard->quality.speech_ms > 0 && heard->has_embedding && !lacks_a_vector) {
        spkr_gather_voice(profile, heard, hearing->crowding_q12, result->evidence_q12);
        gather_other_matchers(hearing, claim, result->evidence_q12);
        if (checks_words)
            spkr_word_check_evidence(spkr_claim_words(hearing, claim), hearing->model, result->evidence_q12);
        if (hearing->visit && result->objection == SPKR_MATCH)
            summed = spkr_visit_sum(hearing->visit, hearing->try_number, profile, result->evidence_q12);
    }
    const int has_words = checks_words && spkr_profile_mode(profile) != SPKR_FREE;
    spkr_decide(result, (spkr_standard){claim->claimed.rule, hearing->one_in * hearing->chances, has_words,
                                        hearing->visit != NULL});
    return summed;
}

unsigned spkr_judge_claim(const spkr_hearing *hearing, const spkr_claim_state *claim, spkr_result *result) {
    return judge(hearing, claim, 1, result);
}

static int32_t lead_q12(const spkr_claim_state *claim) { return claim->score_q12 - claim->threshold_q12; }

/* Of those not ruled out; or NULL. */
static spkr_claim_state *leader(const spkr_hearing *hearing) {
    spkr_claim_state *best = NULL;
    for (spkr_claim_state *claim = hearing->claims; claim < hearing->claims + hearing->count; claim++)
        if (!claim->is_ruled_out && (!best || lead_q12(claim) > lead_q12(best))) best = claim;
    return best;
}

size_t spkr_compare_voices(const spkr_hearing *hearing) {
    for (spkr_claim_state *claim = hearing->claims; claim < hearing->claims + hearing->count; claim++) {
        spkr_result result;
        judge(hearing, claim, 0, &result);
        claim->score_q12 = result.score_q12;
        claim->threshold_q12 = result.threshold_q12;
    }
    return (size_t)(leader(hearing) - hearing->claims);
}

/* The words are checked in the order of the voices, and only as long as a voice passes. */
size_t spkr_find_best(const spkr_hearing *hearing) {
    const size_t likeliest = spkr_compare_voices(hearing);
    for (spkr_claim_state *claim = leader(hearing); claim && lead_q12(claim) > 0; claim = leader(hearing)) {
        spkr_result result;
        spkr_judge_claim(hearing, claim, &result);
        if (result.verdict == SPKR_ACCEPT) return (size_t)(claim - hearing->claims);
        claim->is_ruled_out = 1;
    }
    return likeliest;
}

int32_t spkr_best_lead_q12(const spkr_hearing *hearing) {
    int32_t best_q12 = INT32_MIN;
    spkr_compare_voices(hearing);
    for (const spkr_claim_state *claim = hearing->claims; claim < hearing->claims + hearing->count; claim++) {
        if (lead_q12(claim) <= best_q12) continue;
        const int is_worth_a_search = is_searched_live(claim) || lead_q12(claim) > 0;
        if (spkr_profile_mode(claim->claimed.profile) == SPKR_FREE ||
            (is_worth_a_search && spkr_claim_word_lead_q12(hearing, claim) >= 0))
            best_q12 = lead_q12(claim);
    }
    return best_q12;
}

/* A stranger who says one phrase has no chance against people whose phrases are others. In a large crowd, the phrases
 * that were searched live stand for the rest, as if one more of them had been alike. */
uint32_t spkr_count_rivals(const spkr_hearing *hearing, uint32_t crowd) {
    uint32_t searched = 0, alike = 0, unsearched = 0;
    for (const spkr_claim_state *claim = hearing->claims; claim < hearing->claims + hearing->count; claim++) {
        if (spkr_profile_mode(claim->claimed.profile) != SPKR_PHRASE || !claim->claimed.rule->matchers) continue;
        if (!is_searched_live(claim)) {
            unsearched++;
            continue;
        }
        searched++;
        alike += spkr_claim_word_lead_q12(hearing, claim) >= OTHER_PHRASE_Q12;
    }
    const uint32_t unlike = searched - alike + unsearched * (searched - alike) / (searched + 1);
    return crowd > unlike ? crowd - unlike : 1;
}
