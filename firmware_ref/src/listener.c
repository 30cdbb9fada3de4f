#include "listener.h"

#include "fixed.h"

#define WORD_ZERO 64 /* the word head's outputs are centred on this */

spkr_listener *spkr_listener_create(spkr_arena *arena, const spkr_model *model, int32_t rate, int uses_network, spkr_listener_sinks sinks) {
    spkr_listener *listener = spkr_arena_take(arena, sizeof *listener);
    spkr_frontend *frontend = spkr_frontend_create(arena, model, rate);
    spkr_network network;
    spkr_pool pool;
    spkr_network_init(&network, arena, model);
    spkr_pool_init(&pool, arena, model);
    if (!listener) return NULL;
    listener->model = model;
    listener->sinks = sinks;
    listener->frontend = frontend;
    listener->uses_network = uses_network;
    listener->network = network;
    listener->pool = pool;
    spkr_meter_init(&listener->meter, rate);
    listener->until_words = spkr_network_first_output(model, model->word_layer);
    listener->until_frame = spkr_network_first_output(model, model->layer_count - 1);
    listener->word_lag = listener->until_words - 1 - model->word_head.delay;
    listener->frame_lag = listener->until_frame - 1 - model->attention_head.delay;
    return listener;
}

static spkr_network_step next_given(spkr_listener *listener) {
    const spkr_model *model = listener->model;
    spkr_network_outputs *given = &listener->given;
    spkr_network_step step = {NULL, NULL, NULL};
    if (!--listener->until_words && given->word_count) {
        listener->until_words = model->layers[model->word_layer].stride;
        step.words = given->words;
        given->words += SPKR_WORD_FEATURES;
        given->word_count--;
    }
    if (!--listener->until_frame && given->frame_count) {
        listener->until_frame = model->layers[model->layer_count - 1].stride;
        step.frame = given->frames;
        step.attention = given->attention;
        given->frames += listener->pool.channels;
        given->attention += SPKR_HEADS;
        given->frame_count--;
    }
    return step;
}

static const spkr_frame_flags *flags_at(const spkr_listener *listener, int lag) {
    return &listener->flags[(listener->arrivals - (uint32_t)lag) % SPKR_FLAG_HISTORY];
}

static void send_words(spkr_listener *listener, const int8_t *words) {
    const spkr_frame_flags *flags = flags_at(listener, listener->word_lag);
    spkr_word_frame frame = {{0}, flags->above_noise_q9, flags->signal_q9, flags->speech, flags->voiced};
    int32_t centred[SPKR_WORD_FEATURES];
    for (int i = 0; i < SPKR_WORD_FEATURES; i++) centred[i] = words[i] - WORD_ZERO;
    spkr_scale_to_length(centred, SPKR_WORD_FEATURES, SPKR_UNIT_Q14, frame.features_q14);
    listener->sinks.words(listener->sinks.receiver, &frame);
}

static void run_network(spkr_listener *listener, const int8_t *input, spkr_frame_flags flags) {
    listener->flags[++listener->arrivals % SPKR_FLAG_HISTORY] = flags;
    spkr_network_step step = listener->given.frames ? next_given(listener) : spkr_network_push(&listener->network, input);
    if (step.words && listener->sinks.words) send_words(listener, step.words);
    if (step.frame && flags_at(listener, listener->frame_lag)->speech) spkr_pool_add(&listener->pool, listener->model, step.frame, step.attention);
}

/* Silence before and after lets the network centre an output on the first and last frames. */
static void run_silence(spkr_listener *listener, int frames) {
    static const int8_t silence[SPKR_BANDS] = {0};
    while (frames--) run_network(listener, silence, (spkr_frame_flags){0, 0, 0, 0});
}

static int is_full(const spkr_listener *listener) { return listener->meter.speech_frames >= SPKR_MOST_SPEECH_FRAMES; }

static void receive(void *receiver, const spkr_frame *frame) {
    spkr_listener *listener = receiver;
    if (is_full(listener)) return;
    if (listener->uses_network) {
        if (!listener->meter.frames) run_silence(listener, listener->model->attention_head.delay);
        int16_t above_noise_q9 = spkr_saturate16(frame->signal_q9 - frame->noise_q9);
        run_network(listener, frame->network_input, (spkr_frame_flags){above_noise_q9, frame->signal_q9, frame->speech, frame->voiced});
    }
    spkr_meter_frame(&listener->meter, frame);
    if (frame->speech && frame->active) listener->sinks.cepstra(listener->sinks.receiver, frame->cepstra_q8);
}

void spkr_listener_push(spkr_listener *listener, const int32_t *samples, size_t count) {
    while (count && !is_full(listener)) {
        size_t run = spkr_meter_samples(&listener->meter, samples, count);
        spkr_frontend_feed(listener->frontend, samples, run, receive, listener);
        samples += run;
        count -= run;
    }
}

void spkr_listener_finish(spkr_listener *listener) {
    spkr_frontend_drain(listener->frontend, receive, listener);
    if (listener->uses_network && listener->meter.frames) run_silence(listener, listener->frame_lag);
}
