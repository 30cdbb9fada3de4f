#include "listener.h"

#include "../signal/fixed.h"

#define HURRIED_MS 500
#define WORD_ZERO 64 /* the word head's outputs are centred on this */

spkr_listener *spkr_listener_create(spkr_arena *arena, const spkr_model *model, int32_t rate,
                                    spkr_listener_sinks sinks) {
    spkr_listener *listener = spkr_arena_take(arena, sizeof *listener);
    spkr_frontend *frontend = spkr_frontend_create(arena, model, rate);
    const int until_words = spkr_network_first_output(model, model->word_layer);
    const int until_frame = spkr_network_first_output(model, model->layer_count - 1);
    const int most_waiting = (until_frame + model->attention_head.stride) / model->word_head.stride + 1;
    int8_t *waiting_words = spkr_arena_take(arena, (size_t)most_waiting * SPKR_WORD_FEATURES);
    spkr_stretches *stretches =
        SPKR_WITH_STRETCHES && sinks.wants_stretches ? spkr_stretches_create(arena, model) : NULL;
    spkr_network network;
    spkr_pool pool;
    spkr_network_init(&network, arena, model);
    spkr_pool_init(&pool, arena, model);
    if (!listener) return NULL;
    listener->model = model;
    listener->sinks = sinks;
    listener->frontend = frontend;
    frontend->wants_cepstra = sinks.wants_cepstra;
    listener->network = network;
    listener->network.ignores_words = !sinks.words;
    listener->pool = pool;
    listener->stretches = stretches;
    listener->waiting_words = waiting_words;
    listener->most_waiting = (uint32_t)most_waiting;
    spkr_meter_init(&listener->meter, rate);
    listener->until_words = until_words;
    listener->until_frame = until_frame;
    listener->word_time = (uint32_t)(1 + model->word_head.delay);
    listener->frame_lag = until_frame - 1 - model->attention_head.delay;
    return listener;
}

static const spkr_frame_flags *flags_at(const spkr_listener *listener, int lag) {
    return &listener->flags[(listener->handled - (uint32_t)lag) % SPKR_FLAG_HISTORY];
}

static int8_t *waiting_row(const spkr_listener *listener, uint32_t number) {
    return listener->waiting_words + number % listener->most_waiting * SPKR_WORD_FEATURES;
}

static void send_words(spkr_listener *listener, const int8_t *attention) {
    const spkr_settings *settings = &listener->model->settings;
    const spkr_frame_flags *flags = &listener->flags[listener->word_time % SPKR_FLAG_HISTORY];
    const int8_t *words = waiting_row(listener, listener->words_sent++);
    spkr_word_frame frame = {.time = listener->word_time,
                             .above_noise_q9 = flags->above_noise_q9,
                             .signal_q9 = flags->signal_q9,
                             .speech = flags->speech,
                             .voiced = flags->voiced,
                             .foreground = flags->foreground,
                             .speech_q8 = (uint8_t)(flags->foreground ? spkr_speech_q8(listener->model, attention) : 0),
                             .takeover = (uint8_t)listener->words_are_stale,
                             .pausing = flags_at(listener, 0)->pausing};
    frame.behind =
        settings->above_talk_q9 && flags->signal_q9 < spkr_meter_talk_q9(&listener->meter) + settings->above_talk_q9;
    listener->words_are_stale = 0;
    listener->word_time += (uint32_t)listener->model->word_head.stride;
    int32_t centred[SPKR_WORD_FEATURES];
    for (int i = 0; i < SPKR_WORD_FEATURES; i++) centred[i] = words[i] - WORD_ZERO;
    spkr_scale_to_length(centred, SPKR_WORD_FEATURES, SPKR_UNIT_Q14, frame.features_q14);
    listener->sinks.words(listener->sinks.receiver, &frame);
}

static void handle_frame(spkr_listener *listener, const int8_t *frame, const int8_t *attention) {
    const spkr_frame_flags *flags = flags_at(listener, listener->frame_lag);
    const uint32_t time = listener->handled - (uint32_t)listener->frame_lag;
    if (flags->foreground) {
        spkr_pool_add(&listener->pool, listener->model, frame, attention, flags->voiced);
        listener->spoken_q8 += spkr_speech_q8(listener->model, attention);
        if (listener->sinks.pooled) listener->sinks.pooled(listener->sinks.receiver, frame, attention);
    }
    if (SPKR_WITH_STRETCHES && listener->stretches)
        spkr_stretches_add(listener->stretches, time, flags->foreground ? frame : NULL, attention, flags->voiced);
    while (listener->words_sent != listener->words_made && listener->word_time <= time) send_words(listener, attention);
}

static void forget_pooled(spkr_listener *listener) {
    spkr_pool_clear(&listener->pool);
    if (SPKR_WITH_STRETCHES && listener->stretches) spkr_stretches_clear(listener->stretches);
    listener->spoken_q8 = 0;
    listener->words_are_stale = 1;
}

/* Takes from the outputs those that the next arrival brought. */
static void handle_arrival(spkr_listener *listener, spkr_network_outputs *outputs) {
    const spkr_model *model = listener->model;
    listener->handled++;
    if (flags_at(listener, listener->frame_lag)->takeover) forget_pooled(listener);
    if (!--listener->until_words && outputs->word_count) {
        listener->until_words = model->layers[model->word_layer].stride;
        if (listener->sinks.words)
            memcpy(waiting_row(listener, listener->words_made++), outputs->words, SPKR_WORD_FEATURES);
        outputs->words += SPKR_WORD_FEATURES;
        outputs->word_count--;
    }
    if (!--listener->until_frame && outputs->frame_count) {
        listener->until_frame = model->layers[model->layer_count - 1].stride;
        handle_frame(listener, outputs->frames, outputs->attention);
        outputs->frames += listener->pool.channels;
        outputs->attention += SPKR_HEADS;
        outputs->frame_count--;
    }
}

void spkr_listener_catch_up(spkr_listener *listener) {
    spkr_network_outputs own = spkr_network_step(&listener->network);
    while (listener->handled != listener->arrivals)
        handle_arrival(listener, listener->given.frames ? &listener->given : &own);
}

static void run_network(spkr_listener *listener, const int8_t *input, spkr_frame_flags flags) {
    listener->flags[++listener->arrivals % SPKR_FLAG_HISTORY] = flags;
    if (!listener->given.frames) spkr_network_put(&listener->network, input);
    int *unpooled = &listener->network.unpooled_frames;
    *unpooled = flags.foreground ? 0 : spkr_min(*unpooled + 1, SPKR_FLAG_HISTORY);
    /* Early in a pause the words may be over, and the door should not wait for a batch to fill. */
    const spkr_endpointer *utterance = &listener->frontend->utterance;
    const int hurries =
        flags.pausing && listener->sinks.words && utterance->started && utterance->since_vowel_ms < HURRIED_MS;
    if (listener->arrivals - listener->handled == SPKR_NETWORK_BATCH || hurries) spkr_listener_catch_up(listener);
}

/* Silence before and after lets the network centre an output on the first and last frames. */
static void run_silence(spkr_listener *listener, int frames) {
    static const int8_t silence[SPKR_BANDS] = {0};
    while (frames--) run_network(listener, silence, (spkr_frame_flags){0});
}

static int is_full(const spkr_listener *listener) { return listener->meter.speech.frames >= SPKR_MOST_SPEECH_FRAMES; }

static void receive(void *receiver, const spkr_frame *frame) {
    spkr_listener *listener = receiver;
    if (is_full(listener)) return;
    if (!listener->meter.frames) run_silence(listener, listener->model->attention_head.delay);
    int16_t above_noise_q9 = spkr_saturate16(frame->signal_q9 - frame->noise_q9);
    run_network(listener, frame->network_input,
                (spkr_frame_flags){above_noise_q9, frame->signal_q9, frame->speech, frame->voiced, frame->foreground,
                                   frame->takeover, !listener->frontend->foreground_hangover});
    spkr_meter_frame(&listener->meter, frame);
    if (frame->takeover) listener->sinks.forget(listener->sinks.receiver);
    if (frame->foreground && frame->active) listener->sinks.speech(listener->sinks.receiver, frame);
}

void spkr_listener_push(spkr_listener *listener, const int32_t *samples, size_t count) {
    while (count && !is_full(listener)) {
        size_t run = spkr_meter_samples(&listener->meter, listener->model->kernels, samples, count);
        spkr_frontend_feed(listener->frontend, samples, run, receive, listener);
        samples += run;
        count -= run;
    }
}

int spkr_listener_is_over(const spkr_listener *listener, int32_t pause_ms, int32_t longest_ms) {
    const spkr_endpointer *utterance = &listener->frontend->utterance;
    /* Each nearer voice begins the utterance anew, but not for ever. */
    const int32_t most_ms = SPKR_WAIT_MS + (utterance->started ? longest_ms : 0);
    return spkr_endpointer_ended(utterance, pause_ms, longest_ms) || listener->meter.frames >= (uint32_t)most_ms / 10;
}

static void summarise(const spkr_listener *listener, const spkr_pool *pool, spkr_summary *summary) {
    summary->quality = spkr_meter_read(&listener->meter);
    summary->conditions = (spkr_conditions){.speech_share_q12 = 4096};
    summary->has_embedding = spkr_pool_embed(pool, listener->model, summary->embedding_q14, &summary->conditions);
    spkr_meter_conditions(&listener->meter, listener->model, &summary->conditions);
}

void spkr_listener_summarise(const spkr_listener *listener, spkr_summary *summary) {
    summarise(listener, &listener->pool, summary);
}

void spkr_listener_summarise_span(const spkr_listener *listener, spkr_span span, spkr_summary *summary) {
    const spkr_pool *pool = spkr_stretches_pool(listener->stretches, span);
    const int64_t whole = spkr_max(listener->spoken_q8 / 255, 1);
    summarise(listener, pool, summary);
    summary->quality.speech_ms = (int32_t)(summary->quality.speech_ms * (int64_t)spkr_spoken_frames(pool) / whole);
    summary->quality.voiced_ms = (int32_t)(summary->quality.voiced_ms * (int64_t)spkr_spoken_frames(pool) / whole);
}

void spkr_listener_finish(spkr_listener *listener) {
    spkr_frontend_drain(listener->frontend, receive, listener);
    /* With no words to hear, a pause has already done what the silence would. */
    const int paused = listener->sinks.words ? 0 : listener->network.unpooled_frames;
    if (listener->meter.frames) run_silence(listener, spkr_max(listener->frame_lag - paused, 0));
    spkr_listener_catch_up(listener);
}
