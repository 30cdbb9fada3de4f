/* Gathers takes, guides the speaker to the next, leaves out the odd ones, and writes the profile. */
#include "enrolment.h"

#define FULL_FREE_MS 12000
#define RATE_NEEDING_MOST_MEMORY 95999
#define LONGEST_DIGIT_MS 1000
#define MOST_SPOILED_DIGITS 8
#define MOST_WEIGHED_TENTHS 600

/* A guided enrolment gives up after so many bad takes in a row, or so many that were talked over or disagreed. */
#define MOST_BAD_IN_A_ROW 5
#define MOST_TALKED_OVER 3
static const int most_disagreeing[SPKR_MODES] = {4, 4, 12};

/* By mode: the pause that ends a take, and the longest take. */
static const int32_t pauses_ms[SPKR_MODES] = {1200, 1200, 550}, longest_ms[SPKR_MODES] = {6000, 9500, 8000};

static void collect_speech(void *receiver, const spkr_frame *heard) {
    spkr_enrolment *enrolment = receiver;
    spkr_repeats_hear(&enrolment->repeats, heard, enrolment->listener->meter.frames);
    if (SPKR_WITH_CLASSICAL && enrolment->all.classic) spkr_classic_collect(enrolment->all.classic, heard);
}

static void forget_speech(void *receiver) {
    spkr_enrolment *enrolment = receiver;
    spkr_repeats_begin_take(&enrolment->repeats);
    if (SPKR_WITH_CLASSICAL && enrolment->all.classic)
        spkr_classic_begin_take(enrolment->all.classic, enrolment->take_count);
    if (enrolment->pieces) spkr_voice_pieces_begin_take(enrolment->pieces, enrolment->take_count);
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

static size_t largest_listener_size(const spkr_model *model, int32_t highest_rate) {
    if (!SPKR_WITH_RESAMPLER) return listener_size(model, SPKR_RATE);
    /* A sample rate that is nearly prime fills the resampler's filter bank; the spare covers its rounding. */
    return highest_rate ? listener_size(model, highest_rate) : listener_size(model, RATE_NEEDING_MOST_MEMORY) + 2048;
}

static int matchers_to_train(const spkr_model *model, const spkr_enrolment_options *options) {
    spkr_rule rule;
    if (options->extend) return options->extend->matchers;
    spkr_model_rule(model, options->mode, SPKR_BACKEND_DEFAULT, &rule);
    return model->matchers & (options->lean && rule.matchers ? rule.matchers : SPKR_USE_ALL);
}

static spkr_enrolment *create(spkr_arena *arena, const spkr_model *model, const spkr_enrolment_options *options) {
    spkr_enrolment *enrolment = spkr_arena_take(arena, sizeof *enrolment);
    const spkr_profile *extend = options->extend;
    const size_t outside_length = (size_t)spkr_padded_length(model->outside_length);
    const spkr_mode mode = extend ? spkr_profile_mode(extend) : options->mode;
    spkr_gathered all = {.extend = extend, .matchers = matchers_to_train(model, options), .mode = mode};
    all.outside_sum = spkr_arena_take(arena, outside_length * sizeof(int32_t));
    const size_t listener_bytes = largest_listener_size(model, options->highest_rate);
    uint8_t *listener_memory = spkr_arena_take(arena, listener_bytes);
    int16_t *embeddings_q14 =
        spkr_arena_take(arena, SPKR_MOST_TAKES * (size_t)model->projection.length * sizeof(int16_t));
    int16_t *outside_q14 = spkr_arena_take(arena, (SPKR_MOST_TAKES + 1) * outside_length * sizeof(int16_t));
    spkr_pool pool;
    spkr_pool_init(&pool, arena, model);
    if (all.matchers & SPKR_BUILT(SPKR_USE_CLASSIC)) all.classic = spkr_classic_create(arena, model);
    spkr_voice_pieces *pieces = extend || mode != SPKR_CHALLENGE ? spkr_voice_pieces_create(arena, model) : NULL;
    spkr_sounds *take_sounds = mode == SPKR_FREE ? spkr_arena_take(arena, sizeof(spkr_sounds)) : NULL;
    if (mode == SPKR_FREE) all.sounds = spkr_arena_take(arena, sizeof(spkr_sounds));
    spkr_addition *addition = extend ? spkr_addition_create(arena, extend) : NULL;
    if (!extend && mode != SPKR_FREE) {
        all.words = spkr_word_takes_create(arena, mode);
        all.word_trainer = spkr_arena_take(arena, sizeof(spkr_word_trainer));
    }
    if (!enrolment) return NULL;
    /* Field by field, as a whole one would not fit on a microcontroller's stack. */
    enrolment->model = model;
    enrolment->all = all;
    enrolment->guided = options->guided;
    enrolment->listener_memory = listener_memory;
    enrolment->listener_size = listener_bytes;
    enrolment->take_sounds = take_sounds;
    enrolment->embeddings_q14 = embeddings_q14;
    enrolment->outside_q14 = outside_q14;
    enrolment->pool = pool;
    enrolment->pieces = pieces;
    enrolment->addition = addition;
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
    const int takes_digits = enrolment->all.mode == SPKR_CHALLENGE;
    enrolment->listener = NULL;
    if (enrolment->finished) return SPKR_WRONG_STATE;
    if (!spkr_rate_supported(rate)) return SPKR_BAD_RATE;
    if (listener_size(model, rate) > enrolment->listener_size) return SPKR_BAD_MEMORY;
    if (digits && !(takes_digits && spkr_count_digits(digits))) return SPKR_BAD_TEXT;
    if (!digits && takes_digits && !enrolment->addition) return SPKR_BAD_TEXT;
    enrolment->current = (spkr_take){.reason = SPKR_MATCH};
    if (digits) memcpy(enrolment->current.digits, digits, (size_t)spkr_count_digits(digits));
    enrolment->has_outside = enrolment->audio_lost = 0;
    forget_speech(enrolment);
    if (enrolment->addition) spkr_addition_begin_take(enrolment->addition, digits);
    if (enrolment->take_sounds) memset(enrolment->take_sounds, 0, sizeof *enrolment->take_sounds);
    if (enrolment->all.words) spkr_word_takes_begin(enrolment->all.words);
    spkr_arena arena = {enrolment->listener_memory, 0};
    const spkr_listener_sinks sinks = {.receiver = enrolment,
                                       .wants_cepstra = enrolment->all.classic != NULL,
                                       .speech = collect_speech,
                                       .forget = forget_speech,
                                       .words = collect_words,
                                       .pooled = enrolment->pieces ? collect_piece : NULL};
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
    const int is_string = enrolment->all.mode == SPKR_CHALLENGE && spkr_count_digits(enrolment->current.digits) != 1;
    const spkr_mode pace = is_string ? SPKR_PHRASE : enrolment->all.mode;
    return spkr_listener_is_over(listener, pauses_ms[pace], longest_ms[pace]);
}

void spkr_enrolment_audio_lost(spkr_enrolment *enrolment) { enrolment->audio_lost = 1; }

static int16_t *outside_vector_q14(const spkr_enrolment *enrolment, int take) {
    return enrolment->outside_q14 + take * spkr_padded_length(enrolment->model->outside_length);
}

spkr_status spkr_enrolment_outside_vector(spkr_enrolment *enrolment, const int32_t *vector, size_t length) {
    const spkr_status status = spkr_take_outside_vector(enrolment->model, vector, length,
                                                        outside_vector_q14(enrolment, enrolment->take_count));
    enrolment->has_outside = status == SPKR_OK;
    return status;
}

static void count_digit_takes(const spkr_enrolment *enrolment, spkr_progress *progress) {
    const int each = enrolment->addition ? 1 : SPKR_TAKES_WANTED;
    for (const spkr_take *take = enrolment->takes; take < enrolment->takes + enrolment->take_count; take++)
        for (const char *said = take->digits; *said; said++)
            progress->digit_takes[*said - '0'] += spkr_take_is_kept(take);
    progress->takes = 0;
    progress->takes_wanted = 10 * each;
    for (int digit = 0; digit < 10; digit++) {
        progress->takes += spkr_min(progress->digit_takes[digit], each);
        if (progress->digit_takes[digit] < progress->digit_takes[progress->next_digit]) progress->next_digit = digit;
    }
}

void spkr_enrolment_progress(const spkr_enrolment *enrolment, spkr_progress *progress) {
    const spkr_mode mode = enrolment->all.mode;
    *progress = (spkr_progress){.reason = SPKR_MATCH, .take = -1};
    progress->quality = enrolment->latest.quality;
    progress->conditions = enrolment->latest.conditions;
    for (const spkr_take *take = enrolment->takes; take < enrolment->takes + enrolment->take_count; take++) {
        progress->takes += spkr_take_is_kept(take);
        progress->speech_ms += spkr_take_is_kept(take) * take->spoken_ms;
    }
    if (mode == SPKR_CHALLENGE) count_digit_takes(enrolment, progress);
    if (mode == SPKR_PHRASE) progress->takes_wanted = SPKR_TAKES_WANTED;
    if (mode == SPKR_FREE && !enrolment->addition)
        progress->lacking_ms = spkr_max(SPKR_LEAST_FREE_MS - progress->speech_ms, 0);
    const int32_t percent =
        mode == SPKR_FREE ? progress->speech_ms * 100 / FULL_FREE_MS : progress->takes * 100 / progress->takes_wanted;
    progress->percent = spkr_min(percent, 100);
    progress->gave_up =
        enrolment->guided && (enrolment->bad_in_a_row >= MOST_BAD_IN_A_ROW ||
                              enrolment->talked_over >= MOST_TALKED_OVER + enrolment->take_count ||
                              enrolment->disagreeing >= most_disagreeing[mode] || enrolment->repeats_a_sound);
}

const int16_t *spkr_enrolment_embedding_q14(const spkr_enrolment *enrolment, int take, size_t *length) {
    *length = (size_t)enrolment->model->projection.length;
    return take >= 0 && take < enrolment->take_count ? spkr_take_embedding(enrolment, take) : NULL;
}

spkr_reason spkr_enrolment_take_reason(const spkr_enrolment *enrolment, int take) {
    return take >= 0 && take < enrolment->take_count ? (spkr_reason)enrolment->takes[take].reason : SPKR_NO_SPEECH;
}

const spkr_agreement *spkr_enrolment_agreement(const spkr_enrolment *enrolment) { return &enrolment->agreement; }

size_t spkr_enrolment_statistics(const spkr_enrolment *enrolment, int16_t *statistics_q10) {
    return spkr_pool_statistics(&enrolment->pool, enrolment->model, statistics_q10)
               ? 2 * (size_t)enrolment->pool.channels
               : 0;
}

static void describe_take(spkr_enrolment *enrolment, const spkr_listener *listener) {
    spkr_take *take = &enrolment->current;
    spkr_listener_summarise(listener, &enrolment->latest);
    take->quality = enrolment->latest.quality;
    take->live_bands_q12 = enrolment->latest.conditions.live_bands_q12;
    take->steady_db_q8 = enrolment->latest.conditions.steady_db_q8;
    take->other_talk_q12 = enrolment->latest.conditions.other_talk_q12;
    take->spoken_ms = spkr_max(take->quality.speech_ms, listener->spoken_q8 / 255 * SPKR_POOLED_FRAME_MS);
    take->signal_q9 = (int16_t)spkr_meter_signal_q9(&listener->meter);
}

/* A digit alone has no room for a device's voice, and an addition is judged by the voice that it adds to. */
static spkr_reason check_repeats(spkr_enrolment *enrolment) {
    const spkr_take *take = &enrolment->current;
    if (enrolment->addition || (take->digits[0] && take->spoken_ms < LONGEST_DIGIT_MS)) return SPKR_MATCH;
    const spkr_repeat repeat = spkr_repeats_end_take(&enrolment->repeats);
    enrolment->repeats_a_sound |= repeat == SPKR_REPEATS_A_TAKE;
    return repeat == SPKR_REPEATS_NOTHING ? SPKR_MATCH : SPKR_REPEATED_TAKE;
}

static spkr_reason keep_words(spkr_enrolment *enrolment, const spkr_listener *listener) {
    const int32_t above_talk_q9 = enrolment->model->settings.above_talk_q9;
    const int32_t least_q9 = above_talk_q9 ? spkr_meter_talk_q9(&listener->meter) + 2 * above_talk_q9 : SPKR_SILENCE_Q9;
    return spkr_word_takes_end(enrolment->all.words, enrolment->take_count, enrolment->current.digits, least_q9);
}

static void keep_take(spkr_enrolment *enrolment, const spkr_listener *listener) {
    const spkr_model *model = enrolment->model;
    memcpy(spkr_take_embedding(enrolment, enrolment->take_count), enrolment->latest.embedding_q14,
           (size_t)model->projection.length * sizeof(int16_t));
    if (enrolment->pieces) spkr_voice_pieces_end_take(enrolment->pieces);
    if (enrolment->take_sounds) spkr_sounds_merge(enrolment->all.sounds, enrolment->take_sounds);
    spkr_repeats_keep_take(&enrolment->repeats);
    enrolment->takes[enrolment->take_count++] = enrolment->current;
    spkr_pool_merge(&enrolment->pool, &listener->pool);
    /* A digit by itself is too short to find the microphone's response, and in an answer it follows others. */
    if (model->band_mean && enrolment->all.mode == SPKR_CHALLENGE)
        spkr_band_mean_carry(&listener->frontend->band_mean, model->band_mean, &enrolment->prior);
}

/* Nobody means to waste a digit, whatever was wrong with it. A phrase is excused only by other sound. */
static void note_loss(spkr_enrolment *enrolment, const spkr_take *take, spkr_reason reason) {
    const int disagrees = reason == SPKR_VOICES_DIFFER || reason == SPKR_WORDS_DIFFER;
    const int is_spoiled = reason == SPKR_TOO_NOISY || (reason == SPKR_WORDS_DIFFER && take->other_talk_q12);
    if (spkr_count_digits(take->digits) == 1) enrolment->spoiled[take->digits[0] - '0'] += reason != SPKR_REPEATED_TAKE;
    else if (enrolment->all.mode == SPKR_PHRASE) enrolment->spoiled[0] += is_spoiled;
    if (!disagrees || (is_spoiled && !enrolment->guided)) return;
    enrolment->disagreeing++;
    enrolment->disagreement = reason;
}

/* Returns whether it found any. The progress then names the first. */
static int leave_out_odd_takes(spkr_enrolment *enrolment, spkr_progress *progress) {
    const spkr_odd_takes odd = spkr_find_odd_takes(enrolment);
    if (!odd.takes) return 0;
    for (int take = 0; take < enrolment->take_count; take++) {
        if (!(odd.takes >> take & 1)) continue;
        enrolment->takes[take].reason = (uint8_t)odd.reason;
        note_loss(enrolment, &enrolment->takes[take], odd.reason);
        if (enrolment->all.words) spkr_word_takes_drop(enrolment->all.words, take);
    }
    spkr_enrolment_progress(enrolment, progress);
    progress->reason = odd.reason;
    progress->take = __builtin_ctzll(odd.takes);
    return 1;
}

spkr_status spkr_enrolment_end_take(spkr_enrolment *enrolment, spkr_progress *progress) {
    spkr_listener *listener = enrolment->listener;
    spkr_enrolment_progress(enrolment, progress);
    progress->reason = SPKR_NO_SPEECH;
    if (!listener) return SPKR_WRONG_STATE;
    spkr_listener_finish(listener);
    enrolment->listener = NULL;
    describe_take(enrolment, listener);
    spkr_reason fault = spkr_check_take(enrolment, listener);
    if (fault == SPKR_MATCH && enrolment->model->outside_length && !enrolment->has_outside) return SPKR_BAD_VECTOR;
    if (fault == SPKR_MATCH) fault = check_repeats(enrolment);
    if (fault == SPKR_MATCH && enrolment->all.words) fault = keep_words(enrolment, listener);
    const spkr_reason reason = spkr_meter_explain(&listener->meter, &enrolment->latest.conditions, fault);
    const int is_good = reason == SPKR_MATCH;
    if (is_good) keep_take(enrolment, listener);
    else note_loss(enrolment, &enrolment->current, reason);
    enrolment->bad_in_a_row = is_good ? 0 : spkr_min(enrolment->bad_in_a_row + 1, MOST_BAD_IN_A_ROW);
    enrolment->talked_over += reason == SPKR_OTHER_TALK;
    spkr_enrolment_progress(enrolment, progress);
    progress->reason = reason;
    /* Once a guided enrolment has all its takes, only the odd ones need be said again. */
    while (is_good && enrolment->guided && progress->percent == 100 && leave_out_odd_takes(enrolment, progress)) {
    }
    progress->kept = is_good;
    return SPKR_OK;
}

/* A word may be a take short for each of its takes that was spoiled. A phrase still needs two, and a digit one. */
static int lacks_takes(const spkr_enrolment *enrolment, const spkr_progress *progress) {
    if (!progress->speech_ms) return 1;
    if (enrolment->addition || enrolment->all.mode == SPKR_FREE) return 0;
    if (enrolment->all.mode == SPKR_PHRASE)
        return progress->takes + (enrolment->spoiled[0] && !enrolment->guided) < SPKR_TAKES_WANTED;
    for (int digit = 0; digit < 10; digit++) {
        const int takes = progress->digit_takes[digit];
        if (!takes || takes + enrolment->spoiled[digit] < SPKR_TAKES_WANTED) return 1;
    }
    return progress->takes_wanted - progress->takes > MOST_SPOILED_DIGITS;
}

/* Unless the speaker is at hand, only a clear majority shows whose voice and which words were meant. */
static int lacks_a_majority(const spkr_enrolment *enrolment) {
    int kept = 0;
    for (int take = 0; take < enrolment->take_count; take++) kept += spkr_take_is_kept(&enrolment->takes[take]);
    return enrolment->disagreeing && !enrolment->guided &&
           kept < spkr_max(SPKR_TAKES_WANTED, 2 * enrolment->disagreeing);
}

/* Weighted by tenths of a second. */
static void add_voice(const spkr_enrolment *enrolment, const int16_t *vector_q14, int length, int take, int32_t *sums) {
    const int32_t tenths = spkr_clamp(enrolment->takes[take].quality.speech_ms / 100, 1, MOST_WEIGHED_TENTHS);
    for (int i = 0; i < length; i++) sums[i] += vector_q14[i] * tenths;
}

/* The pool of all the takes makes the best embedding. If some are left out, the rest's own embeddings must do. */
static void gather_voice(spkr_enrolment *enrolment) {
    const spkr_model *model = enrolment->model;
    spkr_gathered *all = &enrolment->all;
    int32_t sums[SPKR_MOST_EMBEDDING] = {0};
    int is_whole = 1;
    for (int take = 0; take < enrolment->take_count; take++) {
        const int counts = spkr_take_is_kept(&enrolment->takes[take]) && !enrolment->takes[take].is_doubtful;
        is_whole &= counts;
        if (!counts) continue;
        all->voice_takes |= (uint64_t)1 << take;
        add_voice(enrolment, spkr_take_embedding(enrolment, take), model->projection.length, take, sums);
        add_voice(enrolment, outside_vector_q14(enrolment, take), model->outside_length, take, all->outside_sum);
    }
    spkr_summary *summary = &all->summary;
    summary->has_embedding = spkr_pool_embed(&enrolment->pool, model, summary->embedding_q14, &summary->conditions);
    if (!is_whole)
        summary->has_embedding =
            spkr_scale_to_length(sums, model->projection.length, SPKR_UNIT_Q14, summary->embedding_q14);
}

static void gather_conditions(spkr_enrolment *enrolment) {
    spkr_summary *summary = &enrolment->all.summary;
    int64_t ms = 0, snr = 0, treble = 0, live_bands = 0, steady = 0, other_talk = 0;
    for (int number = 0; number < enrolment->take_count; number++) {
        const spkr_take *take = &enrolment->takes[number];
        const int64_t weight = enrolment->all.voice_takes >> number & 1 ? take->quality.speech_ms : 0;
        ms += weight;
        snr += weight * take->quality.snr_db_q8;
        treble += weight * take->quality.treble_db_q8;
        live_bands += weight * take->live_bands_q12;
        steady += weight * take->steady_db_q8;
        other_talk += weight * take->other_talk_q12;
    }
    summary->quality = (spkr_quality){
        .speech_ms = (int32_t)ms, .snr_db_q8 = (int32_t)(snr / ms), .treble_db_q8 = (int32_t)(treble / ms)};
    summary->conditions.live_bands_q12 = (int32_t)(live_bands / ms);
    summary->conditions.steady_db_q8 = (int32_t)(steady / ms);
    summary->conditions.other_talk_q12 = (int32_t)(other_talk / ms);
}

/* Judges the takes that are left, and gathers them for the profile. */
static spkr_reason check_whole(spkr_enrolment *enrolment, const spkr_progress *progress) {
    const spkr_checks *checks = &enrolment->model->calibration.checks;
    const spkr_summary *summary = &enrolment->all.summary;
    if (enrolment->repeats_a_sound) return SPKR_REPEATED_TAKE;
    if (lacks_a_majority(enrolment)) return enrolment->talked_over ? SPKR_OTHER_TALK : enrolment->disagreement;
    if (!progress->speech_ms) return SPKR_TOO_FEW_TAKES;
    gather_voice(enrolment);
    gather_conditions(enrolment);
    if (!summary->has_embedding) return SPKR_NO_SPEECH;
    const spkr_reason reason =
        spkr_coverage_objection(checks, &summary->conditions, checks->most_enrolled_odd_speed_q12);
    if (reason != SPKR_MATCH) return reason;
    if (lacks_takes(enrolment, progress)) return SPKR_TOO_FEW_TAKES;
    if (enrolment->addition)
        return spkr_addition_check_all(enrolment->addition, summary, enrolment->pieces, spkr_kept_takes(enrolment));
    const int32_t least_ms[SPKR_MODES] = {SPKR_LEAST_FREE_MS, SPKR_LEAST_PHRASE_MS * progress->takes, 0};
    return progress->speech_ms < least_ms[enrolment->all.mode] ? SPKR_TOO_SHORT : SPKR_MATCH;
}

spkr_status spkr_enrolment_finish(spkr_enrolment *enrolment, void *bytes, size_t *byte_count, spkr_progress *progress) {
    *byte_count = 0;
    spkr_enrolment_progress(enrolment, progress);
    progress->reason = SPKR_TOO_FEW_TAKES;
    if (enrolment->finished) return SPKR_WRONG_STATE;
    if (!bytes || (uintptr_t)bytes % 4) return SPKR_BAD_MEMORY;
    enrolment->finished = 1;
    enrolment->listener = NULL;
    while (!lacks_takes(enrolment, progress) && !lacks_a_majority(enrolment) &&
           leave_out_odd_takes(enrolment, progress)) {
    }
    progress->reason = check_whole(enrolment, progress);
    progress->conditions = enrolment->all.summary.conditions;
    if (progress->reason != enrolment->disagreement) progress->take = -1;
    if (progress->reason == SPKR_MATCH) *byte_count = spkr_write_profile(enrolment->model, &enrolment->all, bytes);
    return SPKR_OK;
}
