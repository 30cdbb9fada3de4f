/* Scores one utterance against its claims, frame by frame. */
#include "decision.h"
#include "envelope.h"
#include "fixed.h"
#include "listener.h"
#include "profile.h"

#define LEAST_FREE_SPEECH_MS 800
#define LEAST_PHRASE_SPEECH_MS 500
#define LONGEST_USEFUL_SPEECH_MS 8000
#define LEAST_WIDE_RATE 14000
#define MOST_CLAIMS 100000

/* Early looks come at fixed amounts of speech, and each may spend only a twentieth of the false-accept rate. */
#define LOOK_STRICTNESS 20
#define WORDS_OVER_LEAD_Q12 2048
#define HOPELESS_Q12 (-6 * 4096)
static const int32_t look_frames[] = {150, 250, 400, 600};

typedef struct {
    const spkr_profile *profile;
    const spkr_rule *rule; /* NULL if nothing can be accepted */
    int matchers;
    int32_t vq_sum_q9, gmm_sum_q9;
    spkr_word_search *dtw, *hmm;
} claim_state;

/* What the utterance amounts to so far. */
typedef struct {
    int has_embedding;
    int16_t embedding_q14[SPKR_MOST_EMBEDDING];
    spkr_crowding crowding;
    spkr_quality quality;
} summary;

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
    spkr_crowding outside_crowding;
    spkr_word_scratch *word_scratch;
    summary heard;
    size_t looks;
    int has_outside, enough, audio_lost, finished;
};

static void summarise(spkr_attempt *attempt) {
    summary *heard = &attempt->heard;
    heard->quality = spkr_meter_read(&attempt->listener->meter);
    heard->has_embedding = spkr_pool_embed(&attempt->listener->pool, attempt->model, heard->embedding_q14);
    if (heard->has_embedding)
        heard->crowding = spkr_measure_crowding(attempt->model, attempt->model->cohort, heard->embedding_q14);
    if (heard->has_embedding && attempt->model->outside_cohort && !attempt->model->outside_length)
        attempt->outside_crowding =
            spkr_measure_crowding(attempt->model, attempt->model->outside_cohort, heard->embedding_q14);
    if (attempt->supervector) spkr_make_supervector(attempt->model, attempt->svm_sums, attempt->supervector);
}

static void gather_conditions_and_words(const spkr_attempt *attempt, const claim_state *claim, int32_t *evidence) {
    const spkr_quality *heard = &attempt->heard.quality, *enrolled = &claim->profile->header->quality;
    evidence[SPKR_E_ONE] = 4096;
    evidence[SPKR_E_SHORTNESS] = spkr_shortness_q12(heard->speech_ms);
    evidence[SPKR_E_ENROLLED_SHORTNESS] = spkr_shortness_q12(enrolled->speech_ms);
    evidence[SPKR_E_NOISINESS] = spkr_noisiness_q12(heard);
    evidence[SPKR_E_ENROLLED_NOISINESS] = spkr_noisiness_q12(enrolled);
    evidence[SPKR_E_NARROWBAND] = spkr_min(spkr_narrowness_q12(heard), spkr_narrowness_q12(enrolled));
    int32_t noisier_q12 = spkr_max(evidence[SPKR_E_NOISINESS], evidence[SPKR_E_ENROLLED_NOISINESS]);
    evidence[SPKR_E_CLARITY] = spkr_max(4096 - 2 * noisier_q12, 0) * (4096 - evidence[SPKR_E_NARROWBAND]) >> 12;
    if (claim->dtw) spkr_word_search_evidence(claim->dtw, evidence + SPKR_E_DTW_FIT);
    if (claim->hmm) spkr_word_search_evidence(claim->hmm, evidence + SPKR_E_HMM_FIT);
}

static void gather_evidence(const spkr_attempt *attempt, const claim_state *claim, int32_t *evidence) {
    const spkr_model *model = attempt->model;
    const spkr_profile *profile = claim->profile;
    const int32_t frames = attempt->heard.quality.speech_ms / 10;
    gather_conditions_and_words(attempt, claim, evidence);
    if (claim->matchers & SPKR_USE_NETWORK) {
        int32_t cosine =
            spkr_cosine_q12(model, profile->embedding_q14, attempt->heard.embedding_q14, model->projection.length);
        spkr_normalise_cosine(cosine, profile->crowding, attempt->heard.crowding, evidence + SPKR_E_COSINE);
        if (model->outside_cohort && !model->outside_length)
            spkr_normalise_cosine(cosine, profile->outside_crowding, attempt->outside_crowding,
                                  evidence + SPKR_E_OUTSIDE_COSINE);
    }
    if (attempt->has_outside) {
        int32_t cosine = spkr_cosine_q12(model, profile->outside_q14, attempt->outside_q14,
                                         spkr_padded_length(model->outside_length));
        evidence[SPKR_E_OUTSIDE_COSINE] = cosine;
        if (model->outside_cohort)
            spkr_normalise_cosine(cosine, profile->outside_crowding, attempt->outside_crowding,
                                  evidence + SPKR_E_OUTSIDE_COSINE);
    }
    evidence[SPKR_E_VQ] = (int32_t)((int64_t)claim->vq_sum_q9 * 8 / frames);
    evidence[SPKR_E_GMM] = (int32_t)((int64_t)claim->gmm_sum_q9 * 8 / frames);
    evidence[SPKR_E_CLEAR_VQ] = (int32_t)((int64_t)evidence[SPKR_E_VQ] * evidence[SPKR_E_CLARITY] >> 12);
    if (claim->matchers & SPKR_USE_SVM)
        evidence[SPKR_E_SVM] = spkr_svm_score_q12(model, profile->svm, attempt->supervector);
}

static int both_searches(const claim_state *claim, int (*test)(const spkr_word_search *)) {
    return (!claim->dtw || test(claim->dtw)) && (!claim->hmm || test(claim->hmm));
}

static void judge(const spkr_attempt *attempt, const claim_state *claim, spkr_result *result) {
    const spkr_rule *rule = claim->rule;
    const int has_words = spkr_profile_mode(claim->profile) != SPKR_FREE;
    memset(result, 0, sizeof *result);
    result->quality = attempt->heard.quality;
    result->score_q12 = SPKR_LOWEST_SCORE_Q12;
    result->word_score_q12 = has_words ? SPKR_LOWEST_SCORE_Q12 : 0;
    result->threshold_q12 = rule ? spkr_threshold_q12(rule, attempt->one_in) : -SPKR_LOWEST_SCORE_Q12;
    result->word_threshold_q12 = rule && has_words ? spkr_max(rule->word_threshold_q12, SPKR_LOWEST_SCORE_Q12 + 1) : 0;

    int scorable =
        result->quality.speech_ms > 0 && (attempt->heard.has_embedding || !(claim->matchers & SPKR_USE_NETWORK));
    if (scorable) gather_evidence(attempt, claim, result->evidence_q12);
    if (scorable && rule) result->score_q12 = spkr_fuse_q12(rule->voice_weights_q12, result->evidence_q12);
    if (scorable && rule && has_words && both_searches(claim, spkr_word_search_possible))
        result->word_score_q12 = spkr_fuse_q12(rule->word_weights_q12, result->evidence_q12);

    spkr_reason objection =
        spkr_meter_objection(&attempt->listener->meter, has_words ? LEAST_PHRASE_SPEECH_MS : LEAST_FREE_SPEECH_MS);
    if (objection == SPKR_MATCH && result->threshold_q12 >= -SPKR_LOWEST_SCORE_Q12) objection = SPKR_UNCALIBRATED;
    if (attempt->audio_lost) objection = SPKR_AUDIO_LOST;
    int32_t heard_q12 = attempt->listener->meter.rate < LEAST_WIDE_RATE ? 4096 : spkr_narrowness_q12(&result->quality);
    spkr_decide(result, objection, spkr_abs(heard_q12 - spkr_narrowness_q12(&claim->profile->header->quality)) > 3072);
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
    attempt->enough |= hopeless;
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

    int32_t frames = attempt->listener->meter.speech_frames;
    int may_look =
        attempt->all_free && !model->outside_length && attempt->looks < sizeof look_frames / sizeof *look_frames;
    if (may_look && !attempt->enough && !attempt->finished && frames == look_frames[attempt->looks]) look(attempt);
    attempt->enough |= frames * 10 >= LONGEST_USEFUL_SPEECH_MS;
}

/* Only the words decide when to stop, so the voice is still judged once. */
static int words_are_over(spkr_attempt *attempt, const claim_state *claim) {
    if (!claim->rule || !(claim->matchers & SPKR_USE_WORDS) || !both_searches(claim, spkr_word_search_complete))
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

static int matchers_for(const spkr_model *model, const spkr_profile *profile, spkr_backend backend) {
    const spkr_rule *rule = spkr_find_rule(model, spkr_profile_mode(profile), backend);
    return rule ? rule->matchers : profile->matchers;
}

static spkr_status check_claim(const spkr_model *model, const spkr_attempt_options *options, const spkr_claim *claim) {
    if (!claim->profile) return SPKR_BAD_ARGUMENT;
    if (claim->profile->model != model) return SPKR_OTHER_MODEL;
    spkr_mode mode = spkr_profile_mode(claim->profile);
    if (mode == SPKR_CHALLENGE ? spkr_count_digits(claim->prompt) != SPKR_PROMPT_DIGITS : claim->prompt != NULL)
        return SPKR_BAD_PROMPT;
    const spkr_rule *rule = spkr_find_rule(model, mode, options->backend);
    if (!rule)
        return options->backend == SPKR_BACKEND_EVIDENCE || options->backend == SPKR_BACKEND_DEFAULT ? SPKR_OK
                                                                                                     : SPKR_UNSUPPORTED;
    if (rule->matchers & ~claim->profile->matchers) return SPKR_UNSUPPORTED;
    return options->false_accept_one_in > rule->rarest_one_in ? SPKR_UNSUPPORTED_RATE : SPKR_OK;
}

static spkr_status check(const spkr_model *model, const spkr_attempt_options *options, const spkr_claim *claims,
                         size_t count) {
    if (!spkr_rate_supported(options->rate)) return SPKR_BAD_RATE;
    if (!count || count > MOST_CLAIMS || options->crowd > MOST_CLAIMS ||
        (options->false_accept_one_in && options->false_accept_one_in < 10))
        return SPKR_BAD_ARGUMENT;
    spkr_status status = SPKR_OK;
    for (size_t i = 0; i < count && status == SPKR_OK; i++) status = check_claim(model, options, &claims[i]);
    return status;
}

static spkr_attempt *create(spkr_arena *arena, const spkr_model *model, const spkr_attempt_options *options,
                            const spkr_claim *claims, size_t count) {
    spkr_attempt *attempt = spkr_arena_take(arena, sizeof *attempt),
                 made = {.model = model, .count = count, .all_free = 1};
    made.claims = spkr_arena_take(arena, count * sizeof(claim_state));
    for (size_t i = 0; i < count; i++) {
        const spkr_profile *profile = claims[i].profile;
        claim_state claim = {
            profile, spkr_find_rule(model, spkr_profile_mode(profile), options->backend), 0, 0, 0, NULL, NULL};
        claim.matchers = matchers_for(model, profile, options->backend);
        if (claim.matchers & SPKR_USE_DTW)
            claim.dtw = spkr_word_search_create(arena, &profile->templates, claims[i].prompt);
        if (claim.matchers & SPKR_USE_HMM) claim.hmm = spkr_word_search_create(arena, &profile->hmms, claims[i].prompt);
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
    made.one_in = (uint64_t)(options->false_accept_one_in ? options->false_accept_one_in : SPKR_DEFAULT_ONE_IN) *
                  (options->crowd ? options->crowd : 1);
    spkr_listener_sinks sinks = {attempt, score_speech, made.all_free ? NULL : score_words};
    made.listener = spkr_listener_create(arena, model, options->rate, made.matchers & SPKR_USE_NETWORK, sinks);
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
        attempt->outside_crowding = spkr_measure_crowding(model, model->outside_cohort, attempt->outside_q14);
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
