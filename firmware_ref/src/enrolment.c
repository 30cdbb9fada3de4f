/* Gathers takes, checks them one by one and against each other, and writes the profile. */
#include "addition.h"
#include "envelope.h"
#include "fixed.h"
#include "profile_writer.h"
#include "word_training.h"

#define LEAST_FREE_TAKE_MS 500
#define LEAST_PHRASE_TAKE_MS 400
#define LEAST_DIGIT_MS 120
#define LEAST_MEAN_PHRASE_MS 900
#define LEAST_FREE_MS 3000
#define FULL_FREE_MS 10000
#define LEAST_TELLING_MS 1000 /* a shorter take says too little about its conditions, or whose voice it is */
#define MOST_UNHEARD_DIGITS 3
#define RATE_NEEDING_MOST_MEMORY 95999

struct spkr_enrolment {
    const spkr_model *model;
    spkr_gathered all; /* of the good takes */
    int matchers, takes, finished, has_outside;
    int digit_takes[10], unheard[10]; /* the second counts takes of single digits that held too little voice */
    char digits[SPKR_MOST_TAKE_DIGITS + 1];

    uint8_t *listener_memory;
    size_t listener_size;
    spkr_listener *listener; /* NULL between takes */
    spkr_band_prior prior;   /* for the next take */

    spkr_quality qualities[SPKR_MOST_TAKES];
    spkr_summary latest;
    int64_t live_bands_sum, steady_sum; /* by milliseconds of speech */
    int16_t *embeddings_q14;            /* [take][length] */
    int16_t *outside_q14;
    spkr_pool pool;
    spkr_mixture_sums *take_ubm, *take_svm;
    spkr_envelope envelope;
    spkr_addition *addition; /* only when a profile is extended */
};

static void collect_speech(void *receiver, const spkr_frame *heard) {
    const int16_t *cepstra_q8 = heard->cepstra_q8;
    spkr_enrolment *enrolment = receiver;
    spkr_gmm_frame frame;
    if (enrolment->all.vq) {
        int16_t envelope_q8[SPKR_CEPSTRA];
        spkr_envelope_push(&enrolment->envelope, enrolment->model, heard, envelope_q8);
        spkr_vq_collect(enrolment->all.vq, envelope_q8);
    }
    if (enrolment->take_ubm) {
        spkr_gmm_analyse(enrolment->model, &enrolment->model->ubm, cepstra_q8, &frame);
        spkr_gmm_accumulate(enrolment->take_ubm, &frame);
    }
    if (enrolment->take_svm) {
        spkr_gmm_analyse(enrolment->model, &enrolment->model->svm_gmm, cepstra_q8, &frame);
        spkr_gmm_accumulate(enrolment->take_svm, &frame);
    }
}

static size_t sums_size(const spkr_gmm *gmm) { return (size_t)gmm->mixtures * sizeof(spkr_mixture_sums); }

static void forget_speech(void *receiver) {
    spkr_enrolment *enrolment = receiver;
    enrolment->envelope.started = 0;
    if (enrolment->take_ubm) memset(enrolment->take_ubm, 0, sums_size(&enrolment->model->ubm));
    if (enrolment->take_svm) memset(enrolment->take_svm, 0, sums_size(&enrolment->model->svm_gmm));
    if (enrolment->all.vq) spkr_vq_begin_take(enrolment->all.vq);
}

static void collect_words(void *receiver, const spkr_word_frame *frame) {
    spkr_enrolment *enrolment = receiver;
    if (enrolment->addition) spkr_addition_hear_words(enrolment->addition, frame);
    else spkr_word_takes_collect(enrolment->all.words, frame);
}

static size_t listener_size(const spkr_model *model, int32_t rate) {
    spkr_arena counter = {NULL, 0};
    spkr_listener_create(&counter, model, rate, (spkr_listener_sinks){NULL, NULL, NULL, NULL});
    return counter.used;
}

static spkr_mixture_sums *take_sums(spkr_arena *arena, const spkr_gmm *gmm, const spkr_adapted_mixture *earlier) {
    spkr_mixture_sums *sums = spkr_arena_take(arena, sums_size(gmm));
    if (sums && earlier) spkr_gmm_recover_sums(gmm, earlier, sums);
    return sums;
}

static int matchers_to_train(const spkr_model *model, const spkr_enrolment_options *options) {
    spkr_rule rule;
    spkr_model_rule(model, options->mode, SPKR_BACKEND_DEFAULT, &rule);
    return options->extend ? options->extend->matchers
                           : model->matchers & (options->lean && rule.matchers ? rule.matchers : SPKR_USE_ALL);
}

static spkr_enrolment *create(spkr_arena *arena, const spkr_model *model, const spkr_enrolment_options *options) {
    spkr_enrolment *enrolment = spkr_arena_take(arena, sizeof *enrolment);
    const spkr_profile *extend = options->extend;
    spkr_enrolment made = {.model = model, .matchers = matchers_to_train(model, options)};
    spkr_gathered *all = &made.all;
    all->extend = extend;
    all->mode = extend ? spkr_profile_mode(extend) : options->mode;

    /* A sample rate that is nearly prime fills the resampler's filter bank; the spare covers its rounding. */
    made.listener_size = options->highest_rate ? listener_size(model, options->highest_rate)
                                               : listener_size(model, RATE_NEEDING_MOST_MEMORY) + 2048;
    made.listener_memory = spkr_arena_take(arena, made.listener_size);
    made.embeddings_q14 = spkr_arena_take(arena, SPKR_MOST_TAKES * (size_t)model->projection.length * sizeof(int16_t));
    made.outside_q14 = spkr_arena_take(arena, (size_t)spkr_padded_length(model->outside_length) * sizeof(int16_t));
    all->outside_sum = spkr_arena_take(arena, (size_t)spkr_padded_length(model->outside_length) * sizeof(int32_t));
    spkr_pool_init(&made.pool, arena, model);
    if (made.matchers & SPKR_USE_GMM) {
        made.take_ubm = take_sums(arena, &model->ubm, NULL);
        all->ubm = take_sums(arena, &model->ubm, extend ? extend->gmm : NULL);
    }
    if (made.matchers & SPKR_USE_SVM) {
        made.take_svm = take_sums(arena, &model->svm_gmm, NULL);
        all->svm = take_sums(arena, &model->svm_gmm, extend ? extend->svm_gmm : NULL);
        all->supervector = spkr_arena_take(arena, sizeof(spkr_supervector));
    }
    if (made.matchers & SPKR_USE_VQ) all->vq = spkr_arena_take(arena, sizeof(spkr_vq_trainer));
    if (all->vq && extend) spkr_vq_seed(all->vq, extend->codebook);
    if (extend) {
        made.addition = spkr_addition_create(arena, extend);
    } else if (all->mode != SPKR_FREE) {
        all->words = spkr_arena_take(arena, sizeof(spkr_word_takes));
        all->word_trainer = spkr_arena_take(arena, sizeof(spkr_word_trainer));
    }
    if (enrolment) *enrolment = made;
    return enrolment;
}

static spkr_status check(const spkr_model *model, const spkr_enrolment_options *options) {
    if ((unsigned)options->mode >= SPKR_MODES) return SPKR_BAD_ARGUMENT;
    if (options->highest_rate && !spkr_rate_supported(options->highest_rate)) return SPKR_BAD_RATE;
    if (options->extend && options->extend->model != model) return SPKR_OTHER_MODEL;
    return model->layer_count ? SPKR_OK : SPKR_UNSUPPORTED;
}

size_t spkr_enrolment_size(const spkr_model *model, const spkr_enrolment_options *options) {
    spkr_arena counter = {NULL, 0};
    if (check(model, options) == SPKR_OK) create(&counter, model, options);
    return counter.used;
}

spkr_status spkr_enrolment_init(void *memory, size_t size, const spkr_model *model,
                                const spkr_enrolment_options *options, spkr_enrolment **enrolment) {
    *enrolment = NULL;
    spkr_status status = check(model, options);
    if (status != SPKR_OK) return status;
    if (!spkr_memory_fits(memory, size, spkr_enrolment_size(model, options))) return SPKR_BAD_MEMORY;
    spkr_arena arena = {memory, 0};
    *enrolment = create(&arena, model, options);
    return SPKR_OK;
}

spkr_status spkr_enrolment_begin_take(spkr_enrolment *enrolment, int32_t rate, const char *digits) {
    const spkr_model *model = enrolment->model;
    enrolment->listener = NULL;
    if (enrolment->finished) return SPKR_WRONG_STATE;
    if (!spkr_rate_supported(rate)) return SPKR_BAD_RATE;
    if (listener_size(model, rate) > enrolment->listener_size) return SPKR_BAD_MEMORY;
    const spkr_mode mode = enrolment->all.mode;
    if (digits ? mode != SPKR_CHALLENGE || !spkr_count_digits(digits) : mode == SPKR_CHALLENGE && !enrolment->addition)
        return SPKR_BAD_TEXT;
    memset(enrolment->digits, 0, sizeof enrolment->digits);
    if (digits) memcpy(enrolment->digits, digits, (size_t)spkr_count_digits(digits));
    enrolment->has_outside = 0;
    forget_speech(enrolment);
    if (enrolment->all.words) spkr_word_takes_begin(enrolment->all.words);
    if (enrolment->addition) spkr_addition_begin_take(enrolment->addition, digits);
    spkr_arena arena = {enrolment->listener_memory, 0};
    spkr_listener_sinks sinks = {enrolment, collect_speech, forget_speech, mode == SPKR_FREE ? NULL : collect_words};
    enrolment->listener = spkr_listener_create(&arena, model, rate, sinks);
    if (enrolment->prior.frames) enrolment->listener->frontend->band_mean.prior = enrolment->prior;
    return SPKR_OK;
}

void spkr_enrolment_push(spkr_enrolment *enrolment, const int32_t *samples, size_t count) {
    if (enrolment->listener) spkr_listener_push(enrolment->listener, samples, count);
}

spkr_status spkr_enrolment_outside_vector(spkr_enrolment *enrolment, const int32_t *vector, size_t length) {
    spkr_status status = spkr_take_outside_vector(enrolment->model, vector, length, enrolment->outside_q14);
    enrolment->has_outside = status == SPKR_OK;
    return status;
}

static void report(const spkr_enrolment *enrolment, spkr_reason reason, spkr_progress *progress) {
    const spkr_mode mode = enrolment->all.mode;
    *progress = (spkr_progress){
        .reason = reason, .take = -1, .quality = enrolment->latest.quality, .conditions = enrolment->latest.conditions};
    for (int t = 0; t < enrolment->takes; t++) progress->speech_ms += enrolment->qualities[t].speech_ms;
    int32_t done = progress->speech_ms, wanted = FULL_FREE_MS;
    if (mode == SPKR_PHRASE) done = enrolment->takes, wanted = SPKR_TAKES_WANTED;
    if (mode == SPKR_CHALLENGE) {
        const int each = enrolment->addition ? 1 : SPKR_TAKES_WANTED;
        done = 0, wanted = 10 * each;
        for (int digit = 0; digit < 10; digit++) {
            done += spkr_min(progress->digit_takes[digit] = enrolment->digit_takes[digit], each);
            if (progress->digit_takes[digit] < progress->digit_takes[progress->next_digit])
                progress->next_digit = digit;
        }
    }
    progress->percent = spkr_min(done * 100 / wanted, 100);
}

static int16_t *embedding_of(const spkr_enrolment *enrolment, int take) {
    return enrolment->embeddings_q14 + take * enrolment->model->projection.length;
}

const int16_t *spkr_enrolment_embedding_q14(const spkr_enrolment *enrolment, int take, size_t *length) {
    *length = (size_t)enrolment->model->projection.length;
    return take >= 0 && take < enrolment->takes ? embedding_of(enrolment, take) : NULL;
}

size_t spkr_enrolment_statistics(const spkr_enrolment *enrolment, int16_t *statistics_q10) {
    return spkr_pool_statistics(&enrolment->pool, enrolment->model, statistics_q10)
               ? 2 * (size_t)enrolment->pool.channels
               : 0;
}

static void keep_take(spkr_enrolment *enrolment, const spkr_listener *listener) {
    const spkr_model *model = enrolment->model;
    const spkr_summary *take = &enrolment->latest;
    memcpy(embedding_of(enrolment, enrolment->takes), take->embedding_q14,
           (size_t)model->projection.length * sizeof(int16_t));
    enrolment->qualities[enrolment->takes++] = take->quality;
    enrolment->live_bands_sum += (int64_t)take->conditions.live_bands_q12 * take->quality.speech_ms;
    enrolment->steady_sum += (int64_t)take->conditions.steady_db_q8 * take->quality.speech_ms;
    spkr_pool_merge(&enrolment->pool, &listener->pool);
    if (enrolment->take_ubm) spkr_gmm_merge(&model->ubm, enrolment->all.ubm, enrolment->take_ubm);
    if (enrolment->take_svm) spkr_gmm_merge(&model->svm_gmm, enrolment->all.svm, enrolment->take_svm);
    if (enrolment->all.vq) spkr_vq_keep_take(enrolment->all.vq);
    for (int i = 0; i < model->outside_length; i++)
        enrolment->all.outside_sum[i] += enrolment->outside_q14[i] * (take->quality.speech_ms / 100);
    for (const char *digit = enrolment->digits; *digit; digit++) enrolment->digit_takes[*digit - '0']++;
    /* A digit by itself is too short to find the microphone's response, and in an answer it follows others. */
    if (model->band_mean && enrolment->all.mode == SPKR_CHALLENGE)
        spkr_band_mean_carry(&listener->frontend->band_mean, model->band_mean, &enrolment->prior);
}

static spkr_reason check_take(const spkr_enrolment *enrolment, const spkr_listener *listener) {
    const spkr_checks *checks = &enrolment->model->calibration.checks;
    const spkr_summary *take = &enrolment->latest;
    const int digits = spkr_count_digits(enrolment->digits), is_telling = take->quality.speech_ms >= LEAST_TELLING_MS;
    if (enrolment->takes == SPKR_MOST_TAKES) return SPKR_TOO_LONG;
    spkr_reason reason =
        spkr_meter_objection(&listener->meter, digits                               ? LEAST_DIGIT_MS * digits
                                               : enrolment->all.mode == SPKR_PHRASE ? LEAST_PHRASE_TAKE_MS
                                                                                    : LEAST_FREE_TAKE_MS);
    if (reason == SPKR_MATCH && !take->has_embedding) reason = SPKR_NO_SPEECH;
    if (reason == SPKR_MATCH && is_telling && digits != 1)
        reason = spkr_coverage_objection(checks, &take->conditions, checks->most_odd_speed_q12);
    if (reason == SPKR_MATCH && enrolment->addition)
        reason = spkr_addition_check_take(enrolment->addition, take, is_telling && digits != 1);
    return reason;
}

spkr_status spkr_enrolment_end_take(spkr_enrolment *enrolment, spkr_progress *progress) {
    spkr_listener *listener = enrolment->listener;
    enrolment->listener = NULL;
    report(enrolment, SPKR_NO_SPEECH, progress);
    if (!listener) return SPKR_WRONG_STATE;
    spkr_listener_finish(listener);
    spkr_listener_summarise(listener, &enrolment->latest);

    spkr_reason reason = check_take(enrolment, listener);
    if (reason == SPKR_MATCH && enrolment->model->outside_length && !enrolment->has_outside) return SPKR_BAD_VECTOR;
    if (reason == SPKR_MATCH && enrolment->all.words)
        reason = spkr_word_takes_end(enrolment->all.words, enrolment->takes, enrolment->digits);
    if (reason == SPKR_MATCH) keep_take(enrolment, listener);
    if ((reason == SPKR_NO_SPEECH || reason == SPKR_TOO_SHORT) && spkr_count_digits(enrolment->digits) == 1)
        enrolment->unheard[enrolment->digits[0] - '0'] = 1;
    report(enrolment, reason, progress);
    return SPKR_OK;
}

/* How far a take's cosine with some other speech is above the least that one voice plausibly gives. */
static int32_t plausibility_q12(const spkr_enrolment *enrolment, int take, const int16_t *other_q14, int32_t other_ms) {
    const spkr_model *model = enrolment->model;
    int32_t shortness_q12 = spkr_shortness_q12(enrolment->qualities[take].speech_ms) + spkr_shortness_q12(other_ms);
    int64_t least_q12 = model->calibration.checks.same_voice_base_q12 -
                        (((int64_t)model->calibration.checks.same_voice_slope_q12 * shortness_q12) >> 12);
    return spkr_cosine_q12(model, embedding_of(enrolment, take), other_q14, model->projection.length) -
           spkr_clamp(least_q12, -4096, 4096);
}

/* The take that is plainly not the voice of the others, or of the profile being extended; or -1. */
static int find_odd_voice(const spkr_enrolment *enrolment, int32_t speech_ms) {
    const int length = enrolment->model->projection.length;
    const spkr_profile *extend = enrolment->all.extend;
    int32_t worst_q12 = 0;
    int odd = -1;
    for (int take = 0; take < enrolment->takes; take++) {
        int32_t sums[SPKR_MOST_EMBEDDING] = {0}, margin_q12 = 0;
        int16_t others_q14[SPKR_MOST_EMBEDDING];
        for (int other = 0; other < enrolment->takes; other++)
            for (int i = 0; other != take && i < length; i++) sums[i] += embedding_of(enrolment, other)[i];
        if (extend)
            margin_q12 = plausibility_q12(enrolment, take, extend->embedding_q14, extend->header->quality.speech_ms) +
                         spkr_clamp(enrolment->model->calibration.checks.other_day_allowance_q12, 0, 4096);
        else if (spkr_scale_to_length(sums, length, SPKR_UNIT_Q14, others_q14))
            margin_q12 =
                plausibility_q12(enrolment, take, others_q14, speech_ms - enrolment->qualities[take].speech_ms);
        if (margin_q12 < worst_q12) worst_q12 = margin_q12, odd = take;
    }
    return odd;
}

static int64_t least_word_fit_q12(const spkr_enrolment *enrolment) {
    const spkr_checks *calibration = &enrolment->model->calibration.checks;
    const int digits = enrolment->all.mode == SPKR_CHALLENGE;
    int32_t noisiness_q12 = 0;
    for (int take = 0; take < enrolment->takes; take++)
        noisiness_q12 =
            spkr_max(noisiness_q12, spkr_noisiness_q12(&enrolment->model->settings, &enrolment->qualities[take]));
    return calibration->same_words_base_q12[digits] -
           ((int64_t)calibration->same_words_slope_q12[digits] * noisiness_q12 >> 12);
}

/* A clipped "six" has hardly a vowel, and one such take in thirty should not waste the rest. */
static int lacks_words(const spkr_enrolment *enrolment, const spkr_progress *progress) {
    if (enrolment->addition) return 0;
    if (enrolment->all.mode != SPKR_CHALLENGE) return enrolment->all.mode == SPKR_PHRASE && progress->percent < 100;
    int excused = 0;
    for (int digit = 0; digit < 10; digit++) {
        if (progress->digit_takes[digit] + enrolment->unheard[digit] < SPKR_TAKES_WANTED) return 1;
        excused += progress->digit_takes[digit] < SPKR_TAKES_WANTED;
    }
    return excused > MOST_UNHEARD_DIGITS;
}

static void summarise_takes(spkr_enrolment *enrolment, int32_t speech_ms) {
    spkr_summary *all = &enrolment->all.summary;
    int64_t snr = 0, treble = 0;
    for (const spkr_quality *take = enrolment->qualities; take < enrolment->qualities + enrolment->takes; take++) {
        snr += (int64_t)take->snr_db_q8 * take->speech_ms;
        treble += (int64_t)take->treble_db_q8 * take->speech_ms;
    }
    all->quality = (spkr_quality){
        .speech_ms = speech_ms, .snr_db_q8 = (int32_t)(snr / speech_ms), .treble_db_q8 = (int32_t)(treble / speech_ms)};
    all->has_embedding = spkr_pool_embed(&enrolment->pool, enrolment->model, all->embedding_q14, &all->conditions);
    all->conditions.live_bands_q12 = (int32_t)(enrolment->live_bands_sum / speech_ms);
    all->conditions.steady_db_q8 = (int32_t)(enrolment->steady_sum / speech_ms);
}

static spkr_reason check_takes(spkr_enrolment *enrolment, spkr_progress *progress) {
    const spkr_checks *checks = &enrolment->model->calibration.checks;
    const int is_calibrated = enrolment->model->calibration.fields != NULL;
    if (!enrolment->takes) return SPKR_TOO_FEW_TAKES;
    summarise_takes(enrolment, progress->speech_ms);
    progress->conditions = enrolment->all.summary.conditions;
    if (!enrolment->all.summary.has_embedding) return SPKR_NO_SPEECH;
    spkr_reason reason = spkr_coverage_objection(checks, &progress->conditions, checks->most_enrolled_odd_speed_q12);
    if (reason != SPKR_MATCH) return reason;
    if (lacks_words(enrolment, progress)) return SPKR_TOO_FEW_TAKES;
    const int32_t least_ms[SPKR_MODES] = {LEAST_FREE_MS, LEAST_MEAN_PHRASE_MS * enrolment->takes, 0};
    if (!enrolment->addition && progress->speech_ms < least_ms[enrolment->all.mode]) return SPKR_TOO_SHORT;
    if (is_calibrated && (progress->take = find_odd_voice(enrolment, progress->speech_ms)) >= 0)
        return SPKR_VOICES_DIFFER;
    if (enrolment->addition) return spkr_addition_check_all(enrolment->addition, &enrolment->all.summary);
    if (!enrolment->all.words) return SPKR_MATCH;

    spkr_train_hmms(enrolment->all.word_trainer, enrolment->model, enrolment->all.words,
                    enrolment->all.mode == SPKR_CHALLENGE ? 10 : 1);
    int take = spkr_find_odd_words(enrolment->all.word_trainer, enrolment->model, enrolment->all.words,
                                   &progress->word_fit_q12);
    if (!is_calibrated || progress->word_fit_q12 >= least_word_fit_q12(enrolment)) return SPKR_MATCH;
    progress->take = take;
    return SPKR_WORDS_DIFFER;
}

spkr_status spkr_enrolment_finish(spkr_enrolment *enrolment, void *bytes, size_t *byte_count, spkr_progress *progress) {
    *byte_count = 0;
    report(enrolment, SPKR_TOO_FEW_TAKES, progress);
    if (enrolment->finished) return SPKR_WRONG_STATE;
    if (!bytes || (uintptr_t)bytes % 4) return SPKR_BAD_MEMORY;
    enrolment->finished = 1;
    enrolment->listener = NULL;
    progress->reason = check_takes(enrolment, progress);
    if (progress->reason == SPKR_MATCH) *byte_count = spkr_write_profile(enrolment->model, &enrolment->all, bytes);
    return SPKR_OK;
}
