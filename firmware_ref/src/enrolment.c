/* Gathers takes, checks them one by one and against each other, and writes the profile. */
#include "envelope.h"
#include "fixed.h"
#include "profile.h"
#include "word_training.h"

#define LEAST_FREE_TAKE_MS 500
#define LEAST_PHRASE_TAKE_MS 400
#define LEAST_DIGIT_MS 120
#define LEAST_MEAN_PHRASE_MS 900
#define LEAST_FREE_MS 3000
#define FULL_FREE_MS 10000
#define MOST_WEIGHED_MS 20000 /* an extended profile's past counts as no more than this */
#define MOST_UNHEARD_DIGITS 3
#define MOST_SECTIONS 10
#define RATE_NEEDING_MOST_MEMORY 95999

typedef struct {
    spkr_mixture_sums *take, *total;
} gmm_sums;

struct spkr_enrolment {
    const spkr_model *model;
    const spkr_profile *extend;
    spkr_mode mode;
    int matchers, takes, finished, has_outside;
    int unheard[10]; /* takes of single digits that held too little voice */
    char digits[SPKR_MOST_TAKE_DIGITS + 1];

    uint8_t *listener_memory;
    size_t listener_size;
    spkr_listener *listener; /* NULL between takes */

    spkr_quality qualities[SPKR_MOST_TAKES], latest;
    int16_t *embeddings_q14; /* [take][length] */
    int16_t *outside_q14;
    int32_t *outside_sum;
    spkr_pool pool;
    gmm_sums ubm, svm;
    spkr_supervector *supervector;
    spkr_envelope envelope;
    spkr_vq_trainer *vq;
    spkr_word_takes *words;
    spkr_word_trainer *word_trainer;
};

static void collect_speech(void *receiver, const spkr_frame *heard) {
    const int16_t *cepstra_q8 = heard->cepstra_q8;
    spkr_enrolment *enrolment = receiver;
    spkr_gmm_frame frame;
    if (enrolment->vq) {
        int16_t envelope_q8[SPKR_CEPSTRA];
        spkr_envelope_push(&enrolment->envelope, enrolment->model, heard, envelope_q8);
        spkr_vq_collect(enrolment->vq, envelope_q8);
    }
    if (enrolment->ubm.take) {
        spkr_gmm_analyse(enrolment->model, &enrolment->model->ubm, cepstra_q8, &frame);
        spkr_gmm_accumulate(enrolment->ubm.take, &frame);
    }
    if (enrolment->svm.take) {
        spkr_gmm_analyse(enrolment->model, &enrolment->model->svm_gmm, cepstra_q8, &frame);
        spkr_gmm_accumulate(enrolment->svm.take, &frame);
    }
}

static void collect_words(void *receiver, const spkr_word_frame *frame) {
    spkr_word_takes_collect(((spkr_enrolment *)receiver)->words, frame);
}

static size_t listener_size(const spkr_model *model, int32_t rate) {
    spkr_arena counter = {NULL, 0};
    spkr_listener_create(&counter, model, rate, 1, (spkr_listener_sinks){NULL, NULL, NULL});
    return counter.used;
}

static size_t sums_size(const spkr_gmm *gmm) { return (size_t)gmm->mixtures * sizeof(spkr_mixture_sums); }

static gmm_sums take_sums(spkr_arena *arena, const spkr_gmm *gmm, const spkr_adapted_mixture *earlier) {
    gmm_sums sums;
    sums.take = spkr_arena_take(arena, sums_size(gmm));
    sums.total = spkr_arena_take(arena, sums_size(gmm));
    if (sums.total && earlier) spkr_gmm_recover_sums(gmm, earlier, sums.total);
    return sums;
}

static spkr_enrolment *create(spkr_arena *arena, const spkr_model *model, const spkr_enrolment_options *options) {
    spkr_enrolment *enrolment = spkr_arena_take(arena, sizeof *enrolment);
    const spkr_profile *extend = options->extend;
    spkr_enrolment made = {
        .model = model, .extend = extend, .mode = extend ? SPKR_FREE : options->mode, .matchers = SPKR_USE_ALL};
    if (extend) made.matchers = extend->matchers;
    else if (options->lean && model->calibration)
        made.matchers = model->calibration->rules[made.mode][SPKR_BACKEND_DEFAULT].matchers;

    /* A sample rate that is nearly prime fills the resampler's filter bank; the spare covers its rounding. */
    made.listener_size = options->highest_rate ? listener_size(model, options->highest_rate)
                                               : listener_size(model, RATE_NEEDING_MOST_MEMORY) + 2048;
    made.listener_memory = spkr_arena_take(arena, made.listener_size);
    made.embeddings_q14 = spkr_arena_take(arena, SPKR_MOST_TAKES * (size_t)model->projection.length * sizeof(int16_t));
    made.outside_q14 = spkr_arena_take(arena, (size_t)spkr_padded_length(model->outside_length) * sizeof(int16_t));
    made.outside_sum = spkr_arena_take(arena, (size_t)spkr_padded_length(model->outside_length) * sizeof(int32_t));
    spkr_pool_init(&made.pool, arena, model);
    if (made.matchers & SPKR_USE_GMM) made.ubm = take_sums(arena, &model->ubm, extend ? extend->gmm : NULL);
    if (made.matchers & SPKR_USE_SVM) {
        made.svm = take_sums(arena, &model->svm_gmm, extend ? extend->svm_gmm : NULL);
        made.supervector = spkr_arena_take(arena, sizeof(spkr_supervector));
    }
    if (made.matchers & SPKR_USE_VQ) made.vq = spkr_arena_take(arena, sizeof(spkr_vq_trainer));
    if (made.vq && extend) spkr_vq_seed(made.vq, extend->codebook);
    if (made.mode != SPKR_FREE) {
        made.words = spkr_arena_take(arena, sizeof(spkr_word_takes));
        made.word_trainer = spkr_arena_take(arena, sizeof(spkr_word_trainer));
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
    if (enrolment->mode == SPKR_CHALLENGE ? !spkr_count_digits(digits) : digits != NULL) return SPKR_BAD_TEXT;
    memset(enrolment->digits, 0, sizeof enrolment->digits);
    if (digits) memcpy(enrolment->digits, digits, (size_t)spkr_count_digits(digits));
    enrolment->has_outside = enrolment->envelope.started = 0;
    if (enrolment->ubm.take) memset(enrolment->ubm.take, 0, sums_size(&model->ubm));
    if (enrolment->svm.take) memset(enrolment->svm.take, 0, sums_size(&model->svm_gmm));
    if (enrolment->vq) spkr_vq_begin_take(enrolment->vq);
    if (enrolment->words) spkr_word_takes_begin(enrolment->words);
    spkr_arena arena = {enrolment->listener_memory, 0};
    spkr_listener_sinks sinks = {enrolment, collect_speech, enrolment->words ? collect_words : NULL};
    enrolment->listener = spkr_listener_create(&arena, model, rate, 1, sinks);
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

static void report(const spkr_enrolment *enrolment, spkr_reason reason, int take, spkr_progress *progress) {
    *progress = (spkr_progress){.reason = reason, .take = take, .quality = enrolment->latest};
    for (int t = 0; t < enrolment->takes; t++) progress->speech_ms += enrolment->qualities[t].speech_ms;
    int32_t done = progress->speech_ms, wanted = FULL_FREE_MS;
    if (enrolment->mode == SPKR_PHRASE) done = enrolment->takes, wanted = SPKR_TAKES_WANTED;
    if (enrolment->mode == SPKR_CHALLENGE) {
        done = 0, wanted = 10 * SPKR_TAKES_WANTED;
        for (int s = 0; s < enrolment->words->segment_count; s++)
            done += ++progress->digit_takes[enrolment->words->segments[s].word] <= SPKR_TAKES_WANTED;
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

static void keep_take(spkr_enrolment *enrolment, const spkr_listener *listener) {
    const spkr_model *model = enrolment->model;
    enrolment->qualities[enrolment->takes++] = enrolment->latest;
    spkr_pool_merge(&enrolment->pool, &listener->pool);
    if (enrolment->ubm.take) spkr_gmm_merge(&model->ubm, enrolment->ubm.total, enrolment->ubm.take);
    if (enrolment->svm.take) spkr_gmm_merge(&model->svm_gmm, enrolment->svm.total, enrolment->svm.take);
    if (enrolment->vq) spkr_vq_keep_take(enrolment->vq);
    for (int i = 0; i < model->outside_length; i++)
        enrolment->outside_sum[i] += enrolment->outside_q14[i] * (enrolment->latest.speech_ms / 100);
}

spkr_status spkr_enrolment_end_take(spkr_enrolment *enrolment, spkr_progress *progress) {
    spkr_listener *listener = enrolment->listener;
    enrolment->listener = NULL;
    report(enrolment, SPKR_NO_SPEECH, -1, progress);
    if (!listener) return SPKR_WRONG_STATE;
    spkr_listener_finish(listener);
    enrolment->latest = spkr_meter_read(&listener->meter);

    const int32_t least_ms[SPKR_MODES] = {LEAST_FREE_TAKE_MS, LEAST_PHRASE_TAKE_MS,
                                          LEAST_DIGIT_MS * spkr_count_digits(enrolment->digits)};
    spkr_reason reason = enrolment->takes == SPKR_MOST_TAKES
                             ? SPKR_TOO_LONG
                             : spkr_meter_objection(&listener->meter, least_ms[enrolment->mode]);
    if (reason == SPKR_MATCH &&
        !spkr_pool_embed(&listener->pool, enrolment->model, embedding_of(enrolment, enrolment->takes)))
        reason = SPKR_NO_SPEECH;
    if (reason == SPKR_MATCH && enrolment->model->outside_length && !enrolment->has_outside) return SPKR_BAD_VECTOR;
    if (reason == SPKR_MATCH && enrolment->words)
        reason = spkr_word_takes_end(enrolment->words, enrolment->takes, enrolment->digits);
    if (reason == SPKR_MATCH) keep_take(enrolment, listener);
    if ((reason == SPKR_NO_SPEECH || reason == SPKR_TOO_SHORT) && spkr_count_digits(enrolment->digits) == 1)
        enrolment->unheard[enrolment->digits[0] - '0'] = 1;
    report(enrolment, reason, -1, progress);
    return SPKR_OK;
}

/* How far a take's cosine with some other speech is above the least that one voice plausibly gives. */
static int32_t plausibility_q12(const spkr_enrolment *enrolment, int take, const int16_t *other_q14, int32_t other_ms) {
    const spkr_model *model = enrolment->model;
    int32_t shortness_q12 = spkr_shortness_q12(enrolment->qualities[take].speech_ms) + spkr_shortness_q12(other_ms);
    int64_t least_q12 = model->calibration->same_voice_base_q12 -
                        (((int64_t)model->calibration->same_voice_slope_q12 * shortness_q12) >> 12);
    return spkr_cosine_q12(model, embedding_of(enrolment, take), other_q14, model->projection.length) -
           spkr_clamp(least_q12, -4096, 4096);
}

/* The take that is plainly not the voice of the others, or of the profile being extended; or -1. */
static int find_odd_voice(const spkr_enrolment *enrolment, int32_t speech_ms) {
    const int length = enrolment->model->projection.length;
    const spkr_profile *extend = enrolment->extend;
    int32_t worst_q12 = 0;
    int odd = -1;
    for (int take = 0; take < enrolment->takes; take++) {
        int32_t sums[SPKR_MOST_EMBEDDING] = {0}, margin_q12 = 0;
        int16_t others_q14[SPKR_MOST_EMBEDDING];
        for (int other = 0; other < enrolment->takes; other++)
            for (int i = 0; other != take && i < length; i++) sums[i] += embedding_of(enrolment, other)[i];
        if (extend)
            margin_q12 = plausibility_q12(enrolment, take, extend->embedding_q14, extend->header->quality.speech_ms) +
                         spkr_clamp(enrolment->model->calibration->other_day_allowance_q12, 0, 4096);
        else if (spkr_scale_to_length(sums, length, SPKR_UNIT_Q14, others_q14))
            margin_q12 =
                plausibility_q12(enrolment, take, others_q14, speech_ms - enrolment->qualities[take].speech_ms);
        if (margin_q12 < worst_q12) worst_q12 = margin_q12, odd = take;
    }
    return odd;
}

static int64_t least_word_fit_q12(const spkr_enrolment *enrolment) {
    const spkr_calibration *calibration = enrolment->model->calibration;
    const int digits = enrolment->mode == SPKR_CHALLENGE;
    int32_t noisiness_q12 = 0;
    for (int take = 0; take < enrolment->takes; take++)
        noisiness_q12 = spkr_max(noisiness_q12, spkr_noisiness_q12(&enrolment->qualities[take]));
    return calibration->same_words_base_q12[digits] -
           ((int64_t)calibration->same_words_slope_q12[digits] * noisiness_q12 >> 12);
}

/* A clipped "six" has hardly a vowel, and one such take in thirty should not waste the rest. */
static int lacks_words(const spkr_enrolment *enrolment, const spkr_progress *progress) {
    if (enrolment->mode != SPKR_CHALLENGE) return enrolment->mode == SPKR_PHRASE && progress->percent < 100;
    int excused = 0;
    for (int digit = 0; digit < 10; digit++) {
        if (progress->digit_takes[digit] + enrolment->unheard[digit] < SPKR_TAKES_WANTED) return 1;
        excused += progress->digit_takes[digit] < SPKR_TAKES_WANTED;
    }
    return excused > MOST_UNHEARD_DIGITS;
}

static spkr_reason check_takes(spkr_enrolment *enrolment, spkr_progress *progress) {
    const spkr_calibration *calibration = enrolment->model->calibration;
    if (!enrolment->takes || lacks_words(enrolment, progress)) return SPKR_TOO_FEW_TAKES;
    if (enrolment->mode == SPKR_FREE && !enrolment->extend && progress->speech_ms < LEAST_FREE_MS)
        return SPKR_TOO_SHORT;
    if (enrolment->mode == SPKR_PHRASE && progress->speech_ms < LEAST_MEAN_PHRASE_MS * enrolment->takes)
        return SPKR_TOO_SHORT;
    if (calibration && (progress->take = find_odd_voice(enrolment, progress->speech_ms)) >= 0)
        return SPKR_VOICES_DIFFER;
    if (!enrolment->words) return SPKR_MATCH;

    spkr_train_hmms(enrolment->word_trainer, enrolment->model, enrolment->words,
                    enrolment->mode == SPKR_CHALLENGE ? 10 : 1);
    int take =
        spkr_find_odd_words(enrolment->word_trainer, enrolment->model, enrolment->words, &progress->word_fit_q12);
    if (!calibration || progress->word_fit_q12 >= least_word_fit_q12(enrolment)) return SPKR_MATCH;
    progress->take = take;
    return SPKR_WORDS_DIFFER;
}

static void write_header(const spkr_enrolment *enrolment, int32_t past_ms, spkr_container *file) {
    spkr_profile_header *header = spkr_container_add(file, "HEAD", sizeof *header);
    const spkr_profile *extend = enrolment->extend;
    memcpy(header->model_identity, enrolment->model->identity, sizeof header->model_identity);
    header->mode = extend ? extend->header->mode : (int32_t)enrolment->mode;
    int64_t snr = extend ? (int64_t)extend->header->quality.snr_db_q8 * past_ms : 0;
    int64_t treble = extend ? (int64_t)extend->header->quality.treble_db_q8 * past_ms : 0;
    header->quality.speech_ms = past_ms;
    for (const spkr_quality *take = enrolment->qualities; take < enrolment->qualities + enrolment->takes; take++) {
        header->quality.speech_ms += take->speech_ms;
        snr += (int64_t)take->snr_db_q8 * take->speech_ms;
        treble += (int64_t)take->treble_db_q8 * take->speech_ms;
    }
    header->quality.snr_db_q8 = (int32_t)(snr / header->quality.speech_ms);
    header->quality.treble_db_q8 = (int32_t)(treble / header->quality.speech_ms);
}

/* sums are weighted by tenths of a second, and so is the vector from the profile being extended. */
static void write_vector(spkr_container *file, const char *tag, int32_t *sums, int length, const int16_t *past_q14,
                         int32_t past_ms) {
    for (int i = 0; past_q14 && i < length; i++) sums[i] += past_q14[i] * (past_ms / 100);
    spkr_scale_to_length(sums, length, SPKR_UNIT_Q14, spkr_container_add(file, tag, (size_t)length * sizeof(int16_t)));
}

static void write_embeddings(spkr_enrolment *enrolment, int32_t speech_ms, int32_t past_ms, spkr_container *file) {
    const spkr_model *model = enrolment->model;
    const spkr_profile *extend = enrolment->extend;
    int16_t embedding_q14[SPKR_MOST_EMBEDDING];
    int32_t sums[SPKR_MOST_EMBEDDING];
    spkr_pool_embed(&enrolment->pool, model, embedding_q14);
    for (int i = 0; i < model->projection.length; i++)
        sums[i] = embedding_q14[i] * (spkr_min(speech_ms, MOST_WEIGHED_MS) / 100);
    write_vector(file, "EMBD", sums, model->projection.length, extend ? extend->embedding_q14 : NULL, past_ms);
    if (model->outside_length)
        write_vector(file, "OUTV", enrolment->outside_sum, spkr_padded_length(model->outside_length),
                     extend ? extend->outside_q14 : NULL, past_ms);
}

static void write_classic_matchers(spkr_enrolment *enrolment, spkr_container *file) {
    const spkr_model *model = enrolment->model;
    if (enrolment->vq)
        spkr_vq_train(model, enrolment->vq, spkr_container_add(file, "VQCB", sizeof(spkr_speaker_codebook)));
    if (enrolment->ubm.total)
        spkr_gmm_adapt(&model->ubm, enrolment->ubm.total,
                       spkr_container_add(file, "GMMA", (size_t)model->ubm.mixtures * sizeof(spkr_adapted_mixture)));
    if (!enrolment->svm.total) return;
    size_t adapted_size = (size_t)model->svm_gmm.mixtures * sizeof(spkr_adapted_mixture);
    spkr_make_supervector(model, enrolment->svm.total, enrolment->supervector);
    memcpy(spkr_container_add(file, "SVMA", adapted_size), enrolment->supervector->adapted, adapted_size);
    spkr_svm_train(model, enrolment->supervector, spkr_container_add(file, "SVMW", spkr_svm_size(model)));
}

static void copy_word_models(const spkr_word_models *models, const char *tag, spkr_container *file) {
    size_t size = spkr_word_models_size(models->chain_count, models->state_count);
    memcpy(spkr_container_add(file, tag, size), (const int32_t *)models->chains - 2, size);
}

spkr_status spkr_enrolment_finish(spkr_enrolment *enrolment, void *bytes, size_t *byte_count, spkr_progress *progress) {
    const spkr_profile *extend = enrolment->extend;
    *byte_count = 0;
    report(enrolment, SPKR_TOO_FEW_TAKES, -1, progress);
    if (enrolment->finished) return SPKR_WRONG_STATE;
    if (!bytes || (uintptr_t)bytes % 4) return SPKR_BAD_MEMORY;
    enrolment->finished = 1;
    enrolment->listener = NULL;
    progress->reason = check_takes(enrolment, progress);
    if (progress->reason != SPKR_MATCH) return SPKR_OK;

    int32_t past_ms = extend ? spkr_min(extend->header->quality.speech_ms, MOST_WEIGHED_MS) : 0;
    spkr_container_begin(bytes, "ESPP", MOST_SECTIONS);
    write_header(enrolment, past_ms, bytes);
    write_embeddings(enrolment, progress->speech_ms, past_ms, bytes);
    write_classic_matchers(enrolment, bytes);
    if (enrolment->words) spkr_write_word_models(enrolment->word_trainer, enrolment->words, bytes);
    if (extend && spkr_profile_mode(extend) != SPKR_FREE) {
        copy_word_models(&extend->hmms, "HMMS", bytes);
        copy_word_models(&extend->templates, "DTWT", bytes);
    }
    *byte_count = spkr_container_seal(bytes);
    return SPKR_OK;
}
