/* From what an attempt has heard to each claim's result, and the claim that fits best. */
#include "attempt.h"
#include "decision.h"
#include "evidence.h"

#define LEAST_FREE_SPEECH_MS 800
#define LEAST_PHRASE_SPEECH_MS 500
#define LEAST_WIDE_RATE 14000
#define OTHER_BANDWIDTH_Q12 3072
#define OTHER_PHRASE_Q12                                                                        \
    (-4 * 4096) /* a word score this far short is of another phrase, and not just another voice \
                 */

void spkr_attempt_summarise(spkr_attempt *attempt) {
    const spkr_model *model = attempt->model;
    spkr_summary *heard = &attempt->heard;
    spkr_listener_summarise(attempt->listener, heard);
    if (heard->has_embedding) attempt->cohort = spkr_measure_cohort(model, model->cohort, heard->embedding_q14);
    if (heard->has_embedding && model->outside_cohort && !model->outside_length)
        attempt->outside_cohort = spkr_measure_cohort(model, model->outside_cohort, heard->embedding_q14);
    if (SPKR_WITH_CLASSICAL && attempt->supervector)
        spkr_make_supervector(model, attempt->svm_sums, attempt->supervector);
}

spkr_word_check spkr_claim_words(const spkr_attempt *attempt, const spkr_claim_state *claim) {
    return attempt->replay ? spkr_word_replay_for(attempt->replay, &claim->claimed, &attempt->word_scratch)
                           : claim->words;
}

int32_t spkr_claim_word_lead_q12(const spkr_attempt *attempt, const spkr_claim_state *claim) {
    const spkr_rule *rule = claim->claimed.rule;
    int32_t evidence[SPKR_EVIDENCE_COUNT] = {0};
    spkr_gather_conditions(claim->claimed.profile, &attempt->heard, evidence);
    spkr_word_check_evidence(spkr_claim_words(attempt, claim), attempt->model, evidence);
    return spkr_clamp((int64_t)spkr_fuse_q12(rule->word_weights_q12, evidence) - rule->word_threshold_q12, INT32_MIN,
                      INT32_MAX);
}

static void gather_evidence(const spkr_attempt *attempt, const spkr_claim_state *claim, int32_t *evidence) {
    const spkr_model *model = attempt->model;
    const spkr_profile *profile = claim->claimed.profile;
    const int32_t frames = attempt->heard.quality.speech_ms / 10;
    spkr_gather_conditions(profile, &attempt->heard, evidence);
    spkr_gather_embedding(profile, &attempt->heard, attempt->cohort, evidence);
    if (model->outside_cohort && !model->outside_length)
        spkr_normalise_cosine(evidence[SPKR_E_COSINE], profile->outside_cohort, attempt->outside_cohort,
                              evidence + SPKR_E_OUTSIDE_COSINE);
    if (attempt->has_outside) {
        int32_t cosine = spkr_cosine_q12(model, profile->outside_q14, attempt->outside_q14,
                                         spkr_padded_length(model->outside_length));
        evidence[SPKR_E_OUTSIDE_COSINE] = cosine;
        if (model->outside_cohort)
            spkr_normalise_cosine(cosine, profile->outside_cohort, attempt->outside_cohort,
                                  evidence + SPKR_E_OUTSIDE_COSINE);
    }
    evidence[SPKR_E_VQ] = (int32_t)((int64_t)claim->vq_sum_q9 * 8 / frames);
    evidence[SPKR_E_GMM] = (int32_t)((int64_t)claim->gmm_sum_q9 * 8 / frames);
    evidence[SPKR_E_CLEAR_VQ] = (int32_t)((int64_t)evidence[SPKR_E_VQ] * evidence[SPKR_E_CLARITY] >> 12);
    if (claim->claimed.matchers & SPKR_BUILT(SPKR_USE_SVM))
        evidence[SPKR_E_SVM] = spkr_svm_score_q12(model, profile->svm, attempt->supervector);
}

static spkr_reason find_objection(const spkr_attempt *attempt, const spkr_profile *profile) {
    const spkr_checks *checks = &attempt->model->calibration.checks;
    if (attempt->audio_lost) return SPKR_AUDIO_LOST;
    if (attempt->prompt_is_stale) return SPKR_PROMPT_EXPIRED;
    const spkr_reason objection =
        spkr_meter_objection(&attempt->listener->meter,
                             spkr_profile_mode(profile) == SPKR_FREE ? LEAST_FREE_SPEECH_MS : LEAST_PHRASE_SPEECH_MS);
    if (objection != SPKR_MATCH) return objection;
    if (!attempt->heard.has_embedding) return SPKR_NO_SPEECH;
    if (!spkr_profile_is_covered(profile)) return SPKR_ENROL_AGAIN;
    /* If the enrolment's speed was never checked, the attempt's is all there is to go by. */
    return spkr_coverage_objection(
        checks, &attempt->heard.conditions,
        profile->conditions ? checks->most_odd_speed_q12 : checks->most_enrolled_odd_speed_q12);
}

static int bandwidth_differs(const spkr_attempt *attempt, const spkr_profile *profile) {
    const spkr_settings *settings = &attempt->model->settings;
    const spkr_meter *meter = &attempt->listener->meter;
    const int32_t heard_q12 = meter->rate >> spkr_meter_is_doubled(meter) < LEAST_WIDE_RATE
                                  ? 4096
                                  : spkr_narrowness_q12(settings, &attempt->heard.quality);
    return spkr_abs(heard_q12 - spkr_narrowness_q12(settings, &profile->header->quality)) > OTHER_BANDWIDTH_Q12;
}

/* As if it were the only try. Words that are not checked are taken to pass. */
static void judge_alone(const spkr_attempt *attempt, const spkr_claim_state *claim, int checks_words,
                        spkr_result *result) {
    const spkr_profile *profile = claim->claimed.profile;
    memset(result, 0, sizeof *result);
    result->quality = attempt->heard.quality;
    result->conditions = attempt->heard.conditions;
    if (result->quality.speech_ms > 0 && attempt->heard.has_embedding) {
        gather_evidence(attempt, claim, result->evidence_q12);
        spkr_word_check_evidence(checks_words ? spkr_claim_words(attempt, claim) : claim->words, attempt->model,
                                 result->evidence_q12);
    }
    spkr_decide(result, claim->claimed.rule, attempt->one_in, checks_words && spkr_profile_mode(profile) != SPKR_FREE,
                find_objection(attempt, profile));
}

static void judge_in_visit(const spkr_attempt *attempt, const spkr_claim_state *claim, int checks_words,
                           spkr_result *result) {
    judge_alone(attempt, claim, checks_words, result);
    if (attempt->visit)
        spkr_weigh_tries(result, claim->claimed.rule, attempt->one_in, attempt->visit->found[claim - attempt->claims],
                         attempt->finished ? attempt->try_number : 0, attempt->visit->agreements_q12);
}

void spkr_judge_claim(const spkr_attempt *attempt, const spkr_claim_state *claim, spkr_result *result) {
    judge_in_visit(attempt, claim, 1, result);
    if (result->verdict == SPKR_ACCEPT) return;
    result->reason = result->verdict == SPKR_REJECT && bandwidth_differs(attempt, claim->claimed.profile)
                         ? SPKR_OTHER_BANDWIDTH
                         : spkr_meter_explain(&attempt->listener->meter, &result->conditions, result->reason);
    if (result->reason != SPKR_OTHER_VOICE && result->reason != SPKR_OTHER_WORDS) result->verdict = SPKR_RETRY;
}

static int32_t lead_q12(const spkr_claim_state *claim) { return claim->score_q12 - claim->threshold_q12; }

/* Of those not ruled out; or NULL. */
static spkr_claim_state *leader(const spkr_attempt *attempt) {
    spkr_claim_state *best = NULL;
    for (spkr_claim_state *claim = attempt->claims; claim < attempt->claims + attempt->count; claim++)
        if (!claim->is_ruled_out && (!best || lead_q12(claim) > lead_q12(best))) best = claim;
    return best;
}

size_t spkr_compare_voices(spkr_attempt *attempt) {
    for (spkr_claim_state *claim = attempt->claims; claim < attempt->claims + attempt->count; claim++) {
        spkr_result result;
        judge_in_visit(attempt, claim, 0, &result);
        claim->score_q12 = result.score_q12;
        claim->threshold_q12 = result.threshold_q12;
    }
    return (size_t)(leader(attempt) - attempt->claims);
}

/* A stranger who says one phrase has no chance against the people whose phrases are others, so they need no share of
 * the rate. Such a claim has failed on its words already. */
static void share_rate_among_like_phrases(spkr_attempt *attempt) {
    uint32_t crowd = attempt->crowd;
    for (const spkr_claim_state *claim = attempt->claims; crowd > 1 && claim < attempt->claims + attempt->count;
         claim++)
        crowd -= spkr_profile_mode(claim->claimed.profile) == SPKR_PHRASE && claim->claimed.rule->matchers &&
                 spkr_claim_word_lead_q12(attempt, claim) < OTHER_PHRASE_Q12;
    attempt->one_in = attempt->one_in_overall * crowd;
}

/* The words are checked in the order of the voices, and only as long as a voice passes. */
static int find_best(spkr_attempt *attempt) {
    attempt->best = spkr_compare_voices(attempt);
    for (spkr_claim_state *claim; (claim = leader(attempt)) != NULL && lead_q12(claim) > 0; claim->is_ruled_out = 1) {
        spkr_result result;
        judge_in_visit(attempt, claim, 1, &result);
        if (result.verdict != SPKR_ACCEPT) continue;
        attempt->best = (size_t)(claim - attempt->claims);
        return 1;
    }
    return 0;
}

static void leave_for_later_tries(const spkr_attempt *attempt) {
    spkr_visit *visit = attempt->visit;
    const int nobody_spoke = !attempt->listener->meter.speech.voiced_frames;
    if ((nobody_spoke || attempt->audio_lost) && visit->tries == attempt->try_number + 1) visit->tries--;
    for (size_t i = 0; i < attempt->count; i++) {
        const spkr_claim_state *claim = &attempt->claims[i];
        spkr_try *found = &visit->found[i][attempt->try_number];
        for (int checks_words = 0; checks_words < 2; checks_words++) {
            spkr_result result;
            judge_alone(attempt, claim, checks_words, &result);
            *found = spkr_try_of(&result, claim->claimed.rule, attempt->one_in);
            if (found->score_q12 == SPKR_LOWEST_SCORE_Q12) break;
        }
    }
}

size_t spkr_attempt_finish(spkr_attempt *attempt) {
    if (attempt->finished) return attempt->best;
    attempt->finished = 1;
    spkr_listener_finish(attempt->listener);
    spkr_attempt_summarise(attempt);
    if (!attempt->replay) share_rate_among_like_phrases(attempt);
    if (attempt->visit) spkr_visit_hear(attempt->visit, attempt->try_number, attempt->model, &attempt->heard);
    const int accepts = find_best(attempt);
    if (attempt->visit && accepts) attempt->visit->is_over = 1;
    else if (attempt->visit) leave_for_later_tries(attempt);
    return attempt->best;
}

spkr_status spkr_attempt_result(const spkr_attempt *attempt, size_t claim, spkr_result *result) {
    memset(result, 0, sizeof *result);
    if (!attempt->finished) return SPKR_WRONG_STATE;
    if (claim >= attempt->count) return SPKR_BAD_ARGUMENT;
    spkr_judge_claim(attempt, &attempt->claims[claim], result);
    if (!attempt->model->outside_length || attempt->has_outside) return SPKR_OK;
    /* Audio that is refused anyway need not go through the outside embedder. */
    result->score_q12 = SPKR_LOWEST_SCORE_Q12;
    if (result->objection != SPKR_MATCH || result->reason == SPKR_UNCALIBRATED) return SPKR_OK;
    memset(result, 0, sizeof *result);
    return SPKR_BAD_VECTOR;
}

size_t spkr_attempt_ranking(const spkr_attempt *attempt, spkr_candidate *candidates, size_t room) {
    size_t count = 0;
    for (size_t i = 0; attempt->finished && i < attempt->count; i++) {
        const spkr_claim_state *claim = &attempt->claims[i];
        if (claim->score_q12 == SPKR_LOWEST_SCORE_Q12) continue;
        size_t at = count;
        count += count < room;
        for (; at && lead_q12(claim) > lead_q12(&attempt->claims[candidates[at - 1].claim]); at--)
            if (at < room) candidates[at] = candidates[at - 1];
        if (at < room) candidates[at] = (spkr_candidate){i, claim->score_q12, claim->threshold_q12};
    }
    return count;
}

const int16_t *spkr_attempt_embedding_q14(const spkr_attempt *attempt, size_t *length) {
    *length = (size_t)attempt->model->projection.length;
    return attempt->finished && attempt->heard.has_embedding ? attempt->heard.embedding_q14 : NULL;
}
