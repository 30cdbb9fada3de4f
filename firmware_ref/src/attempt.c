/* Scores one utterance against its claims, frame by frame. */
#include "decision.h"
#include "envelope.h"
#include "evidence.h"
#include "fixed.h"

#define LEAST_FREE_SPEECH_MS 800
#define LEAST_PHRASE_SPEECH_MS 500
#define LONGEST_USEFUL_SPEECH_MS 8000
#define LEAST_WIDE_RATE 14000
#define OTHER_BANDWIDTH_Q12 3072
#define MOST_CLAIMS 100000

/* Early looks come at fixed amounts of speech, and each may spend only a twentieth of the false-accept rate. */
#define LOOK_STRICTNESS 20
#define WORDS_OVER_LEAD_Q12 2048
#define HOPELESS_Q12 (-6 * 4096)
static const int32_t look_frames[] = {150, 250, 400, 600};

typedef struct {
    const spkr_profile *profile;
    const spkr_rule *rule; /* with no matchers if nothing can be accepted */
    int matchers;
    int32_t vq_sum_q9, gmm_sum_q9;
    spkr_word_search *dtw, *hmm;
} claim_state;

struct spkr_attempt {
    const spkr_model *model;
    spkr_listener *listener;
    claim_state *claims;
    size_t count;
    int matchers, all_free;
    uint64_t one_in;
    spkr_envelope envelope;
    spkr_mixture_sums *svm_sums;
    spkr_supervector *supervector;
    int16_t *outside_q14;
    spkr_cohort_statistics outside_cohort;
    spkr_word_scratch *word_scratch;
    spkr_rule rules[SPKR_MODES];
    spkr_summary heard;
    spkr_cohort_statistics cohort;
    size_t looks;
    int has_outside, enough, gave_up, audio_lost, finished;
};

static void summarise(spkr_attempt *attempt) {
    const spkr_model *model = attempt->model;
    spkr_summary *heard = &attempt->heard;
    spkr_listener_summarise(attempt->listener, heard);
    if (heard->has_embedding) attempt->cohort = spkr_measure_cohort(model, model->cohort, heard->embedding_q14);
    if (heard->has_embedding && model->outside_cohort && !model->outside_length)
        attempt->outside_cohort = spkr_measure_cohort(model, model->outside_cohort, heard->embedding_q14);
    if (attempt->supervector) spkr_make_supervector(model, attempt->svm_sums, attempt->supervector);
}

static void gather_conditions_and_words(const spkr_attempt *attempt, const claim_state *claim, int32_t *evidence) {
    spkr_gather_conditions(claim->profile, &attempt->heard, evidence);
    if (claim->dtw) spkr_word_search_evidence(claim->dtw, attempt->model, evidence);
    if (claim->hmm) spkr_word_search_evidence(claim->hmm, attempt->model, evidence);
}

static void gather_evidence(const spkr_attempt *attempt, const claim_state *claim, int32_t *evidence) {
    const spkr_model *model = attempt->model;
    const spkr_profile *profile = claim->profile;
    const int32_t frames = attempt->heard.quality.speech_ms / 10;
    gather_conditions_and_words(attempt, claim, evidence);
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
    if (claim->matchers & SPKR_USE_SVM)
        evidence[SPKR_E_SVM] = spkr_svm_score_q12(model, profile->svm, attempt->supervector);
}

static spkr_reason find_objection(const spkr_attempt *attempt, const spkr_profile *profile) {
    const spkr_checks *checks = &attempt->model->calibration.checks;
    if (attempt->audio_lost) return SPKR_AUDIO_LOST;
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
    const int32_t heard_q12 =
        attempt->listener->meter.rate < LEAST_WIDE_RATE ? 4096 : spkr_narrowness_q12(settings, &attempt->heard.quality);
    return spkr_abs(heard_q12 - spkr_narrowness_q12(settings, &profile->header->quality)) > OTHER_BANDWIDTH_Q12;
}

static void judge(const spkr_attempt *attempt, const claim_state *claim, spkr_result *result) {
    memset(result, 0, sizeof *result);
    result->quality = attempt->heard.quality;
    result->conditions = attempt->heard.conditions;
    if (result->quality.speech_ms > 0 && attempt->heard.has_embedding)
        gather_evidence(attempt, claim, result->evidence_q12);
    spkr_decide(result, claim->rule, attempt->one_in, spkr_profile_mode(claim->profile) != SPKR_FREE,
                find_objection(attempt, claim->profile));
    if (result->verdict != SPKR_REJECT || !bandwidth_differs(attempt, claim->profile)) return;
    result->verdict = SPKR_RETRY;
    result->reason = SPKR_OTHER_BANDWIDTH;
}

static void look(spkr_attempt *attempt) {
    int hopeless = attempt->looks++ > 0;
    spkr_listener_catch_up(attempt->listener);
    summarise(attempt);
    for (size_t i = 0; i < attempt->count && !attempt->enough; i++) {
        spkr_result result;
        judge(attempt, &attempt->claims[i], &result);
        attempt->enough =
            result.verdict == SPKR_ACCEPT &&
            result.score_q12 > spkr_threshold_q12(attempt->claims[i].rule, attempt->one_in * LOOK_STRICTNESS);
        hopeless &= result.score_q12 < HOPELESS_Q12;
    }
    attempt->gave_up = hopeless && !attempt->enough;
    attempt->enough |= hopeless;
}

static void forget_speech(void *receiver) {
    spkr_attempt *attempt = receiver;
    for (size_t i = 0; i < attempt->count; i++) attempt->claims[i].vq_sum_q9 = attempt->claims[i].gmm_sum_q9 = 0;
    if (attempt->svm_sums)
        memset(attempt->svm_sums, 0, (size_t)attempt->model->svm_gmm.mixtures * sizeof *attempt->svm_sums);
}

static void score_speech(void *receiver, const spkr_frame *heard) {
    const int16_t *cepstra_q8 = heard->cepstra_q8;
    int16_t envelope_q8[SPKR_CEPSTRA];
    spkr_attempt *attempt = receiver;
    const spkr_model *model = attempt->model;
    spkr_gmm_frame frame;
    int32_t background_q9 = 0;
    if (attempt->matchers & SPKR_USE_SVM) {
        spkr_gmm_analyse(model, &model->svm_gmm, cepstra_q8, &frame);
        spkr_gmm_accumulate(attempt->svm_sums, &frame);
    }
    if (attempt->matchers & SPKR_USE_GMM) spkr_gmm_analyse(model, &model->ubm, cepstra_q8, &frame);
    if (attempt->matchers & SPKR_USE_VQ) {
        spkr_envelope_push(&attempt->envelope, model, heard, envelope_q8);
        background_q9 = spkr_vq_log_distortion_q9(model, model->background, envelope_q8);
    }
    for (size_t i = 0; (attempt->matchers & (SPKR_USE_GMM | SPKR_USE_VQ)) && i < attempt->count; i++) {
        claim_state *claim = &attempt->claims[i];
        if (claim->matchers & SPKR_USE_GMM)
            claim->gmm_sum_q9 += spkr_clamp(spkr_gmm_log_ratio_q9(model, &frame, claim->profile->gmm), -32768, 32767);
        if (claim->matchers & SPKR_USE_VQ)
            claim->vq_sum_q9 +=
                background_q9 - spkr_vq_log_distortion_q9(
                                    model, spkr_view_codebook(claim->profile->codebook, SPKR_CODEWORDS), envelope_q8);
    }

    int32_t frames = attempt->listener->meter.speech.frames;
    int may_look =
        attempt->all_free && !model->outside_length && attempt->looks < sizeof look_frames / sizeof *look_frames;
    if (may_look && !attempt->enough && !attempt->finished && frames == look_frames[attempt->looks]) look(attempt);
    attempt->enough |= frames * 10 >= LONGEST_USEFUL_SPEECH_MS;
}

/* Only the words decide when to stop, so the voice is still judged once. */
static int words_are_over(spkr_attempt *attempt, const claim_state *claim) {
    if (!(claim->rule->matchers & SPKR_USE_WORDS) || (claim->dtw && !spkr_word_search_complete(claim->dtw)) ||
        (claim->hmm && !spkr_word_search_complete(claim->hmm)))
        return 0;
    int32_t evidence[SPKR_EVIDENCE_COUNT] = {0};
    attempt->heard.quality = spkr_meter_read(&attempt->listener->meter);
    gather_conditions_and_words(attempt, claim, evidence);
    return spkr_fuse_q12(claim->rule->word_weights_q12, evidence) - WORDS_OVER_LEAD_Q12 >=
           claim->rule->word_threshold_q12;
}

static void score_words(void *receiver, const spkr_word_frame *frame) {
    spkr_attempt *attempt = receiver;
    const int pausing = !attempt->finished && frame->pausing;
    for (size_t i = 0; i < attempt->count; i++) {
        if (attempt->claims[i].dtw)
            spkr_word_search_step(attempt->claims[i].dtw, attempt->model, frame, attempt->word_scratch);
        if (attempt->claims[i].hmm)
            spkr_word_search_step(attempt->claims[i].hmm, attempt->model, frame, attempt->word_scratch);
        if (pausing && !attempt->enough) attempt->enough = words_are_over(attempt, &attempt->claims[i]);
    }
}

/* With no matchers for a backend that only gathers evidence. */
static void find_rules(const spkr_model *model, spkr_backend backend, spkr_rule rules[SPKR_MODES]) {
    for (int mode = 0; mode < SPKR_MODES; mode++)
        spkr_model_rule(model, (spkr_mode)mode, (unsigned)backend < SPKR_CALIBRATED_BACKENDS ? (int)backend : -1,
                        &rules[mode]);
}

static uint64_t one_in_for_each(const spkr_attempt_options *options) {
    return (uint64_t)(options->false_accept_one_in ? options->false_accept_one_in : SPKR_DEFAULT_ONE_IN) *
           (options->crowd ? options->crowd : 1);
}

static spkr_status check_claim(const spkr_model *model, const spkr_attempt_options *options, const spkr_rule *rules,
                               const spkr_claim *claim) {
    if (!claim->profile) return SPKR_BAD_ARGUMENT;
    if (claim->profile->model != model) return SPKR_OTHER_MODEL;
    spkr_mode mode = spkr_profile_mode(claim->profile);
    if (mode == SPKR_CHALLENGE ? spkr_count_digits(claim->prompt) != SPKR_PROMPT_DIGITS : claim->prompt != NULL)
        return SPKR_BAD_PROMPT;
    const spkr_rule *rule = &rules[mode];
    if (!rule->matchers)
        return options->backend == SPKR_BACKEND_EVIDENCE || options->backend == SPKR_BACKEND_DEFAULT ? SPKR_OK
                                                                                                     : SPKR_UNSUPPORTED;
    if (rule->matchers & ~claim->profile->matchers) return SPKR_UNSUPPORTED;
    return options->false_accept_one_in && one_in_for_each(options) > rule->rarest_one_in ? SPKR_UNSUPPORTED_RATE
                                                                                          : SPKR_OK;
}

static spkr_status check(const spkr_model *model, const spkr_attempt_options *options, const spkr_claim *claims,
                         size_t count) {
    if (!spkr_rate_supported(options->rate)) return SPKR_BAD_RATE;
    if (!claims || !count || count > MOST_CLAIMS || options->crowd > MOST_CLAIMS ||
        (options->false_accept_one_in && options->false_accept_one_in < 10))
        return SPKR_BAD_ARGUMENT;
    spkr_status status = SPKR_OK;
    spkr_rule rules[SPKR_MODES];
    find_rules(model, options->backend, rules);
    for (size_t i = 0; i < count && status == SPKR_OK; i++) status = check_claim(model, options, rules, &claims[i]);
    return status;
}

static spkr_attempt *create(spkr_arena *arena, const spkr_model *model, const spkr_attempt_options *options,
                            const spkr_claim *claims, size_t count) {
    spkr_attempt *attempt = spkr_arena_take(arena, sizeof *attempt),
                 made = {.model = model, .count = count, .all_free = 1};
    made.claims = spkr_arena_take(arena, count * sizeof(claim_state));
    find_rules(model, options->backend, made.rules);
    for (size_t i = 0; i < count; i++) {
        const spkr_profile *profile = claims[i].profile;
        const spkr_rule *rule = &made.rules[spkr_profile_mode(profile)];
        claim_state claim = {.profile = profile, .matchers = rule->matchers ? rule->matchers : profile->matchers};
        if (attempt) claim.rule = &attempt->rules[spkr_profile_mode(profile)];
        if (claim.matchers & SPKR_USE_DTW)
            claim.dtw =
                spkr_word_search_create(arena, &profile->templates, claims[i].prompt, spkr_weighs_parts(rule, 0));
        if (claim.matchers & SPKR_USE_HMM)
            claim.hmm = spkr_word_search_create(arena, &profile->hmms, claims[i].prompt, spkr_weighs_parts(rule, 1));
        made.matchers |= claim.matchers;
        made.all_free &= spkr_profile_mode(profile) == SPKR_FREE;
        if (attempt) made.claims[i] = claim;
    }
    if (made.matchers & SPKR_USE_SVM) {
        made.svm_sums = spkr_arena_take(arena, (size_t)model->svm_gmm.mixtures * sizeof(spkr_mixture_sums));
        made.supervector = spkr_arena_take(arena, sizeof(spkr_supervector));
    }
    if (!made.all_free) made.word_scratch = spkr_arena_take(arena, sizeof(spkr_word_scratch));
    made.outside_q14 = spkr_arena_take(arena, (size_t)spkr_padded_length(model->outside_length) * sizeof(int16_t));
    made.one_in = one_in_for_each(options);
    spkr_listener_sinks sinks = {attempt, score_speech, forget_speech, made.all_free ? NULL : score_words};
    made.listener = spkr_listener_create(arena, model, options->rate, sinks);
    if (attempt) *attempt = made;
    return attempt;
}

size_t spkr_attempt_size(const spkr_model *model, const spkr_attempt_options *options, const spkr_claim *claims,
                         size_t count) {
    spkr_arena counter = {NULL, 0};
    if (check(model, options, claims, count) == SPKR_OK) create(&counter, model, options, claims, count);
    return counter.used;
}

spkr_status spkr_attempt_init(void *memory, size_t size, const spkr_model *model, const spkr_attempt_options *options,
                              const spkr_claim *claims, size_t count, spkr_attempt **attempt) {
    *attempt = NULL;
    spkr_status status = check(model, options, claims, count);
    if (status != SPKR_OK) return status;
    if (!spkr_memory_fits(memory, size, spkr_attempt_size(model, options, claims, count))) return SPKR_BAD_MEMORY;
    spkr_arena arena = {memory, 0};
    *attempt = create(&arena, model, options, claims, count);
    return SPKR_OK;
}

int spkr_attempt_push(spkr_attempt *attempt, const int32_t *samples, size_t count) {
    if (!attempt->finished) spkr_listener_push(attempt->listener, samples, count);
    return attempt->enough;
}

int spkr_attempt_gave_up(const spkr_attempt *attempt) { return attempt->gave_up; }

void spkr_attempt_audio_lost(spkr_attempt *attempt) { attempt->audio_lost = 1; }

void spkr_attempt_network_outputs(spkr_attempt *attempt, const spkr_network_outputs *outputs) {
    if (attempt->listener->meter.frames) attempt->audio_lost = 1;
    else attempt->listener->given = *outputs;
}

spkr_status spkr_attempt_outside_vector(spkr_attempt *attempt, const int32_t *vector, size_t length) {
    const spkr_model *model = attempt->model;
    spkr_status status = spkr_take_outside_vector(model, vector, length, attempt->outside_q14);
    attempt->has_outside = status == SPKR_OK;
    if (attempt->has_outside && model->outside_cohort)
        attempt->outside_cohort = spkr_measure_cohort(model, model->outside_cohort, attempt->outside_q14);
    return status;
}

size_t spkr_attempt_finish(spkr_attempt *attempt) {
    if (!attempt->finished) {
        attempt->finished = 1;
        spkr_listener_finish(attempt->listener);
        summarise(attempt);
    }
    size_t best = 0;
    int64_t best_lead = INT64_MIN;
    for (size_t i = 0; attempt->count > 1 && i < attempt->count; i++) {
        spkr_result result;
        judge(attempt, &attempt->claims[i], &result);
        int64_t lead =
            (int64_t)result.score_q12 - result.threshold_q12 + (result.verdict == SPKR_ACCEPT ? INT32_MAX : 0);
        if (lead > best_lead) best = i, best_lead = lead;
    }
    return best;
}

spkr_status spkr_attempt_result(const spkr_attempt *attempt, size_t claim, spkr_result *result) {
    memset(result, 0, sizeof *result);
    if (!attempt->finished) return SPKR_WRONG_STATE;
    if (claim >= attempt->count) return SPKR_BAD_ARGUMENT;
    judge(attempt, &attempt->claims[claim], result);
    if (!attempt->model->outside_length || attempt->has_outside) return SPKR_OK;
    /* Audio that is refused anyway need not go through the outside embedder. */
    result->score_q12 = SPKR_LOWEST_SCORE_Q12;
    if (result->verdict == SPKR_RETRY && result->reason != SPKR_OTHER_BANDWIDTH) return SPKR_OK;
    memset(result, 0, sizeof *result);
    return SPKR_BAD_VECTOR;
}
