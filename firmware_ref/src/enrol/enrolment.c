/* Gathers takes, guides the speaker to the next, and writes the profile. */
#include "enrolment.h"

#define FULL_FREE_MS 12000
#define RATE_NEEDING_MOST_MEMORY 95999

/* A guided enrolment gives up after so many bad takes in a row, or so many in all that were talked over. */
#define MOST_BAD_TAKES 5
#define MOST_TALKED_OVER 3
#define MOST_DROPPED_WORDS 10
#define MOST_DROPPED_VOICES 3 /* as they stay in the sums */

/* By mode: the pause that ends a take, and the longest take. */
static const int32_t pauses_ms[SPKR_MODES] = {1200, 1200, 550}, longest_ms[SPKR_MODES] = {6000, 9500, 8000};

static void collect_speech(void *receiver, const spkr_frame *heard) {
    const int16_t *cepstra_q8 = heard->cepstra_q8;
    spkr_enrolment *enrolment = receiver;
    spkr_gmm_frame frame;
    if (!SPKR_WITH_CLASSICAL) return;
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
    if (SPKR_WITH_CLASSICAL && enrolment->all.vq) spkr_vq_begin_take(enrolment->all.vq);
    if (enrolment->pieces) spkr_voice_pieces_begin_take(enrolment->pieces);
}

static void collect_piece(void *receiver, const int8_t *frame, const int8_t *attention) {
    spkr_voice_pieces_add(((spkr_enrolment *)receiver)->pieces, frame, attention);
}

static void collect_words(void *receiver, const spkr_word_frame *frame) {
    spkr_enrolment *enrolment = receiver;
    if (enrolment->take_sounds) spkr_sounds_add(enrolment->take_sounds, frame);
    else if (enrolment->addition) spkr_addition_hear_words(enrolment->addition, frame);
    else spkr_word_takes_collect(enrolment->all.words, frame);
}

static size_t listener_size(const spkr_model *model, int32_t rate) {
    spkr_arena counter = {NULL, 0};
    spkr_listener_create(&counter, model, rate, (spkr_listener_sinks){0});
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
    spkr_enrolment made = {.model = model, .guided = options->guided};
    spkr_gathered *all = &made.all;
    all->extend = extend;
    all->matchers = matchers_to_train(model, options);
    all->mode = extend ? spkr_profile_mode(extend) : options->mode;

    /* A sample rate that is nearly prime fills the resampler's filter bank; the spare covers its rounding. */
    made.listener_size = !SPKR_WITH_RESAMPLER    ? listener_size(model, SPKR_RATE)
                         : options->highest_rate ? listener_size(model, options->highest_rate)
                                                 : listener_size(model, RATE_NEEDING_MOST_MEMORY) + 2048;
    made.listener_memory = spkr_arena_take(arena, made.listener_size);
    made.embeddings_q14 = spkr_arena_take(arena, SPKR_MOST_TAKES * (size_t)model->projection.length * sizeof(int16_t));
    made.outside_q14 = spkr_arena_take(arena, (size_t)spkr_padded_length(model->outside_length) * sizeof(int16_t));
    all->outside_sum = spkr_arena_take(arena, (size_t)spkr_padded_length(model->outside_length) * sizeof(int32_t));
    spkr_pool_init(&made.pool, arena, model);
    if (all->matchers & SPKR_BUILT(SPKR_USE_GMM)) {
        made.take_ubm = take_sums(arena, &model->ubm, NULL);
        all->ubm = take_sums(arena, &model->ubm, extend ? extend->gmm : NULL);
    }
    if (all->matchers & SPKR_BUILT(SPKR_USE_SVM)) {
        made.take_svm = take_sums(arena, &model->svm_gmm, NULL);
        all->svm = take_sums(arena, &model->svm_gmm, extend ? extend->svm_gmm : NULL);
        all->supervector = spkr_arena_take(arena, sizeof(spkr_supervector));
    }
    if (all->matchers & SPKR_BUILT(SPKR_USE_VQ)) all->vq = spkr_arena_take(arena, sizeof(spkr_vq_trainer));
    if (SPKR_WITH_CLASSICAL && all->vq && extend) spkr_vq_seed(all->vq, extend->codebook);
    if (all->mode == SPKR_FREE) made.pieces = spkr_voice_pieces_create(arena, model);
    if (all->mode == SPKR_FREE) {
        made.take_sounds = spkr_arena_take(arena, sizeof(spkr_sounds));
        all->sounds = spkr_arena_take(arena, sizeof(spkr_sounds));
    }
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
    enrolment->has_outside = enrolment->audio_lost = 0;
    forget_speech(enrolment);
    if (enrolment->take_sounds) memset(enrolment->take_sounds, 0, sizeof *enrolment->take_sounds);
    if (enrolment->all.words) spkr_word_takes_begin(enrolment->all.words);
    if (enrolment->addition) spkr_addition_begin_take(enrolment->addition, digits);
    spkr_arena arena = {enrolment->listener_memory, 0};
    spkr_listener_sinks sinks = {
        enrolment,     enrolment->all.matchers & SPKR_USE_CLASSIC, collect_speech,
        forget_speech, collect_words,   enrolment->pieces ? collect_piece : NULL};
    enrolment->listener = spkr_listener_create(&arena, model, rate, sinks);
    if (enrolment->prior.frames) enrolment->listener->frontend->band_mean.prior = enrolment->prior;
    return SPKR_OK;
}

int spkr_enrolment_push(spkr_enrolment *enrolment, const int32_t *samples, size_t count) {
    spkr_listener *listener = enrolment->listener;
    if (!listener) return 1;
    spkr_listener_push(listener, samples, count);
    /* Behind a television, the speaker may be yet to begin. */
    if (spkr_hears_other_talk(enrolment, listener)) return listener->meter.frames >= SPKR_WAIT_MS / 10;
    const spkr_mode mode = enrolment->all.mode == SPKR_CHALLENGE && spkr_count_digits(enrolment->digits) != 1
                               ? SPKR_PHRASE
                               : enrolment->all.mode;
    return spkr_listener_is_over(listener, pauses_ms[mode], longest_ms[mode]);
}

void spkr_enrolment_audio_lost(spkr_enrolment *enrolment) { enrolment->audio_lost = 1; }

spkr_status spkr_enrolment_outside_vector(spkr_enrolment *enrolment, const int32_t *vector, size_t length) {
    spkr_status status = spkr_take_outside_vector(enrolment->model, vector, length, enrolment->outside_q14);
    enrolment->has_outside = status == SPKR_OK;
    return status;
}

static void report(const spkr_enrolment *enrolment, spkr_reason reason, spkr_progress *progress) {
    const spkr_mode mode = enrolment->all.mode;
    *progress = (spkr_progress){.reason = reason,
                                .take = -1,
                                .speech_ms = enrolment->speech_ms,
                                .quality = enrolment->latest.quality,
                                .conditions = enrolment->latest.conditions};
    progress->gave_up = enrolment->guided && (enrolment->bad_takes >= MOST_BAD_TAKES ||
                                              enrolment->talked_over >= MOST_TALKED_OVER + enrolment->take_count);
    if (mode == SPKR_CHALLENGE) {
        const int each = enrolment->addition ? 1 : SPKR_TAKES_WANTED;
        progress->takes_wanted = 10 * each;
        for (int digit = 0; digit < 10; digit++) {
            progress->takes += spkr_min(progress->digit_takes[digit] = enrolment->digit_takes[digit], each);
            if (progress->digit_takes[digit] < progress->digit_takes[progress->next_digit])
                progress->next_digit = digit;
        }
    } else {
        progress->takes_wanted = mode == SPKR_PHRASE ? SPKR_TAKES_WANTED : 0;
        for (int take = 0; take < enrolment->take_count; take++) progress->takes += !enrolment->takes[take].dropped;
    }
    if (mode == SPKR_FREE && !enrolment->addition)
        progress->lacking_ms = spkr_max(SPKR_LEAST_FREE_MS - enrolment->speech_ms, 0);
    progress->percent = spkr_min(
        mode == SPKR_FREE ? enrolment->speech_ms * 100 / FULL_FREE_MS : progress->takes * 100 / progress->takes_wanted,
        100);
}

void spkr_enrolment_progress(const spkr_enrolment *enrolment, spkr_progress *progress) {
    report(enrolment, SPKR_MATCH, progress);
}

const int16_t *spkr_enrolment_embedding_q14(const spkr_enrolment *enrolment, int take, size_t *length) {
    *length = (size_t)enrolment->model->projection.length;
    return take >= 0 && take < enrolment->take_count ? spkr_take_embedding(enrolment, take) : NULL;
}

size_t spkr_enrolment_statistics(const spkr_enrolment *enrolment, int16_t *statistics_q10) {
    return spkr_pool_statistics(&enrolment->pool, enrolment->model, statistics_q10)
               ? 2 * (size_t)enrolment->pool.channels
               : 0;
}

static void keep_take(spkr_enrolment *enrolment, const spkr_listener *listener) {
    const spkr_model *model = enrolment->model;
    const spkr_summary *take = &enrolment->latest;
    memcpy(spkr_take_embedding(enrolment, enrolment->take_count), take->embedding_q14,
           (size_t)model->projection.length * sizeof(int16_t));
    if (enrolment->pieces) spkr_voice_pieces_keep_take(enrolment->pieces, enrolment->take_count);
    const int digit = spkr_count_digits(enrolment->digits) == 1 ? enrolment->digits[0] - '0' : -1;
    enrolment->takes[enrolment->take_count++] =
        (spkr_take){take->quality, (int8_t)digit, 0, take->conditions.other_talk_q12 > 0};
    enrolment->takes_with_talk += take->conditions.other_talk_q12 > 0;
    enrolment->speech_ms += take->quality.speech_ms;
    enrolment->talk_sum += (int64_t)take->conditions.other_talk_q12 * take->quality.speech_ms;
    enrolment->signal_sum +=
        listener->meter.speech.signal_sum / listener->meter.speech.voiced_frames * take->quality.speech_ms;
    enrolment->live_bands_sum += (int64_t)take->conditions.live_bands_q12 * take->quality.speech_ms;
    enrolment->steady_sum += (int64_t)take->conditions.steady_db_q8 * take->quality.speech_ms;
    spkr_pool_merge(&enrolment->pool, &listener->pool);
    if (enrolment->take_sounds) spkr_sounds_merge(enrolment->all.sounds, enrolment->take_sounds);
    if (SPKR_WITH_CLASSICAL && enrolment->take_ubm)
        spkr_gmm_merge(&model->ubm, enrolment->all.ubm, enrolment->take_ubm);
    if (SPKR_WITH_CLASSICAL && enrolment->take_svm)
        spkr_gmm_merge(&model->svm_gmm, enrolment->all.svm, enrolment->take_svm);
    if (SPKR_WITH_CLASSICAL && enrolment->all.vq) spkr_vq_keep_take(enrolment->all.vq);
    for (int i = 0; i < model->outside_length; i++)
        enrolment->all.outside_sum[i] += enrolment->outside_q14[i] * (take->quality.speech_ms / 100);
    for (const char *said = enrolment->digits; *said; said++) enrolment->digit_takes[*said - '0']++;
    /* A digit by itself is too short to find the microphone's response, and in an answer it follows others. */
    if (model->band_mean && enrolment->all.mode == SPKR_CHALLENGE)
        spkr_band_mean_carry(&listener->frontend->band_mean, model->band_mean, &enrolment->prior);
}

/* Once a guided enrolment has all its takes, an odd one is dropped, so that only that one need be said again. */
static void drop_an_odd_take(spkr_enrolment *enrolment, spkr_progress *progress) {
    spkr_progress found = *progress;
    const spkr_reason reason = spkr_check_takes(enrolment, &found, 1);
    if (found.take < 0) return;
    spkr_take *take = &enrolment->takes[found.take];
    if (take->digit < 0 && (reason == SPKR_VOICES_DIFFER || enrolment->all.mode != SPKR_PHRASE)) return;
    if (reason == SPKR_VOICES_DIFFER
            ? ++enrolment->dropped_voices > MOST_DROPPED_VOICES
            : ++enrolment->dropped_words > spkr_min(MOST_DROPPED_WORDS, progress->takes_wanted))
        return;
    take->dropped = 1;
    spkr_word_takes_drop(enrolment->all.words, found.take);
    if (take->digit >= 0) enrolment->digit_takes[take->digit]--, enrolment->excused[take->digit] = 1;
    report(enrolment, reason, progress);
    progress->take = found.take;
}

spkr_status spkr_enrolment_end_take(spkr_enrolment *enrolment, spkr_progress *progress) {
    const spkr_model *model = enrolment->model;
    spkr_listener *listener = enrolment->listener;
    enrolment->listener = NULL;
    report(enrolment, SPKR_NO_SPEECH, progress);
    if (!listener) return SPKR_WRONG_STATE;
    spkr_listener_finish(listener);
    spkr_listener_summarise(listener, &enrolment->latest);
    spkr_reason reason = spkr_check_take(enrolment, listener);
    if (reason == SPKR_MATCH && model->outside_length && !enrolment->has_outside) return SPKR_BAD_VECTOR;
    const int32_t above_talk_q9 = model->settings.above_talk_q9;
    if (reason == SPKR_MATCH && enrolment->all.words)
        reason = spkr_word_takes_end(
            enrolment->all.words, enrolment->take_count, enrolment->digits,
            above_talk_q9 ? spkr_meter_talk_q9(&listener->meter) + 2 * above_talk_q9 : SPKR_SILENCE_Q9);
    if (reason == SPKR_MATCH) keep_take(enrolment, listener);
    if ((reason == SPKR_NO_SPEECH || reason == SPKR_TOO_SHORT) && spkr_count_digits(enrolment->digits) == 1)
        enrolment->excused[enrolment->digits[0] - '0'] = 1;
    else reason = spkr_meter_explain(&listener->meter, &enrolment->latest.conditions, reason);
    enrolment->bad_takes = reason == SPKR_MATCH ? 0 : spkr_min(enrolment->bad_takes + 1, MOST_BAD_TAKES);
    enrolment->talked_over += reason == SPKR_OTHER_TALK && enrolment->talked_over < INT16_MAX;
    report(enrolment, reason, progress);
    if (reason == SPKR_MATCH && enrolment->guided && enrolment->all.words && progress->percent == 100)
        drop_an_odd_take(enrolment, progress);
    progress->kept = reason == SPKR_MATCH;
    return SPKR_OK;
}

spkr_status spkr_enrolment_finish(spkr_enrolment *enrolment, void *bytes, size_t *byte_count, spkr_progress *progress) {
    *byte_count = 0;
    report(enrolment, SPKR_TOO_FEW_TAKES, progress);
    if (enrolment->finished) return SPKR_WRONG_STATE;
    if (!bytes || (uintptr_t)bytes % 4) return SPKR_BAD_MEMORY;
    enrolment->finished = 1;
    enrolment->listener = NULL;
    progress->reason = spkr_check_takes(enrolment, progress, 0);
    /* A recording cannot be asked for again, so if other sound spoiled one take's words, the rest must do. */
    if (progress->reason == SPKR_WORDS_DIFFER && !enrolment->guided && enrolment->all.mode == SPKR_PHRASE &&
        enrolment->takes[progress->take].had_other_talk) {
        spkr_word_takes_drop(enrolment->all.words, progress->take);
        spkr_progress without = *progress;
        if (spkr_check_takes(enrolment, &without, 0) == SPKR_MATCH && without.word_fit_q12 >= SPKR_SAME_WORDS_Q12)
            *progress = without, progress->reason = SPKR_MATCH;
    }
    if (progress->take >= 0 && enrolment->talked_over) progress->reason = SPKR_OTHER_TALK;
    if (progress->reason == SPKR_MATCH) *byte_count = spkr_write_profile(enrolment->model, &enrolment->all, bytes);
    return SPKR_OK;
}
