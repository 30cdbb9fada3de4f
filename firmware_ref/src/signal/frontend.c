#include "frontend.h"

#include "fixed.h"

spkr_frontend *spkr_frontend_create(spkr_arena *arena, const spkr_model *model, int32_t rate) {
    spkr_frontend *frontend = spkr_arena_take(arena, sizeof *frontend);
    spkr_resampler resampler = {0};
    spkr_ring ring;
    if (SPKR_WITH_RESAMPLER && rate != SPKR_RATE) spkr_resampler_init(&resampler, arena, model, rate);
    spkr_ring_init(&ring, arena, SPKR_VAD_SAMPLES);
    if (!frontend) return NULL;
    frontend->model = model;
    frontend->rate = rate;
    frontend->resampler = resampler;
    frontend->ring = ring;
    frontend->wants_cepstra = 1;
    frontend->samples_wanted = SPKR_WINDOW;
    frontend->level_q9 = SPKR_SILENCE_Q9;
    if (model->band_mean) spkr_band_mean_init(&frontend->band_mean, model->band_mean);
    return frontend;
}

static spkr_frame *held(spkr_frontend *frontend, int age) {
    return &frontend->held[(frontend->newest - (unsigned)age) % SPKR_HELD_FRAMES];
}

static void add_features(spkr_frontend *frontend, int age) {
    /* Features wait until the deltas need them, so that a word's quiet start is levelled by its vowel. */
    while (frontend->unlevelled > spkr_max(age - 2, 0))
        spkr_compute_features(frontend->model, frontend->level_q9, held(frontend, --frontend->unlevelled));
    const spkr_frame *near[5];
    for (int i = 0; i < 5; i++) near[i] = held(frontend, spkr_clamp(age + 2 - i, 0, age + frontend->delivered));
    frontend->delivered += frontend->delivered < 2;
    spkr_compute_deltas(frontend->model, near, held(frontend, age));
}

static void deliver_oldest(spkr_frontend *frontend, spkr_frame_sink *sink, void *receiver) {
    int age = --frontend->waiting;
    if (frontend->wants_cepstra || !frontend->model->band_mean) add_features(frontend, age);
    else frontend->unlevelled = 0;
    if (frontend->model->band_mean)
        spkr_band_mean_subtract(&frontend->band_mean, frontend->level_q9, held(frontend, age));
    sink(receiver, held(frontend, age));
}

/* Speech is what lies around vowels: the frames still held before one, and a hangover after it. */
static void mark_speech(spkr_frontend *frontend, spkr_frame *frame) {
    const spkr_settings *settings = &frontend->model->settings;
    const spkr_nearness nearness = spkr_foreground_follow(&frontend->utterance.foreground, settings, frame);
    const int starts = frame->voiced && frontend->hangover < settings->hangover_frames,
              comes_forward = nearness != SPKR_BEHIND && frontend->foreground_hangover < settings->hangover_frames;
    for (int age = 1; (starts || comes_forward) && age < frontend->waiting; age++) {
        spkr_frame *earlier = held(frontend, age);
        earlier->speech = !earlier->silent;
        if (comes_forward) earlier->foreground = earlier->speech;
    }
    frontend->hangover = frame->voiced ? settings->hangover_frames : spkr_max(frontend->hangover - 1, 0);
    frontend->foreground_hangover =
        nearness != SPKR_BEHIND ? settings->hangover_frames : spkr_max(frontend->foreground_hangover - 1, 0);
    frame->speech = frontend->hangover > 0 && !frame->silent;
    frame->foreground = frontend->foreground_hangover > 0 && !frame->silent;
    frame->takeover = 0;
    spkr_endpointer_step(&frontend->utterance, nearness, 0);
    if (nearness != SPKR_NEARER) return;
    held(frontend, frontend->waiting - 1)->takeover = 1;
    spkr_band_mean_forget(&frontend->band_mean);
}

static void analyse_window(spkr_frontend *frontend, spkr_frame_sink *sink, void *receiver) {
    spkr_energies energies;
    spkr_measure_energies(frontend->model, spkr_ring_newest(&frontend->ring, SPKR_WINDOW), &energies);
    frontend->level_q9 = spkr_max(spkr_log_energy_q9(&energies, energies.total),
                                  frontend->level_q9 - frontend->model->settings.level_decay_q9);

    frontend->newest++;
    frontend->waiting++;
    frontend->unlevelled++;
    spkr_frame *frame = held(frontend, 0);
    spkr_compute_log_bands(frontend->model, &energies, frame);
    spkr_vad_classify(&frontend->vad, frontend->model, spkr_ring_newest(&frontend->ring, SPKR_VAD_SAMPLES), &energies,
                      frontend->level_q9, frame);

    mark_speech(frontend, frame);
    if (frontend->model->band_mean && frame->foreground && frame->active)
        spkr_band_mean_add(&frontend->band_mean, frontend->model->band_mean, frontend->level_q9, frame);

    if (frontend->waiting > SPKR_LOOKAHEAD) deliver_oldest(frontend, sink, receiver);
}

static void feed_at_core_rate(spkr_frontend *frontend, const int32_t *samples, size_t count, spkr_frame_sink *sink,
                              void *receiver) {
    if (count && !frontend->started) {
        for (int i = 0; i < SPKR_VAD_SAMPLES; i++) spkr_ring_put(&frontend->ring, samples[0]);
        frontend->started = 1;
    }
    while (count) {
        int run = count < (size_t)frontend->samples_wanted ? (int)count : frontend->samples_wanted;
        spkr_ring_write(&frontend->ring, samples, run);
        samples += run;
        count -= (size_t)run;
        frontend->samples_wanted -= run;
        if (frontend->samples_wanted) break;
        frontend->samples_wanted = SPKR_HOP;
        analyse_window(frontend, sink, receiver);
    }
}

void spkr_frontend_feed(spkr_frontend *frontend, const int32_t *samples, size_t count, spkr_frame_sink *sink,
                        void *receiver) {
    if (!SPKR_WITH_RESAMPLER || frontend->rate == SPKR_RATE) {
        feed_at_core_rate(frontend, samples, count, sink, receiver);
        return;
    }
    for (size_t done = 0; done < count;) {
        int32_t converted[SPKR_RESAMPLE_BLOCK];
        done += spkr_resampler_take(&frontend->resampler, samples + done, count - done);
        if (spkr_resampler_give(&frontend->resampler, converted))
            feed_at_core_rate(frontend, converted, SPKR_RESAMPLE_BLOCK, sink, receiver);
    }
}

void spkr_frontend_drain(spkr_frontend *frontend, spkr_frame_sink *sink, void *receiver) {
    while (frontend->waiting) deliver_oldest(frontend, sink, receiver);
}

size_t spkr_frontend_size(const spkr_model *model, int32_t rate) {
    spkr_arena counter = {NULL, 0};
    if (spkr_rate_supported(rate)) spkr_frontend_create(&counter, model, rate);
    return counter.used;
}

spkr_status spkr_frontend_init(void *memory, size_t size, const spkr_model *model, int32_t rate,
                               spkr_frontend **frontend) {
    *frontend = NULL;
    if (!spkr_rate_supported(rate)) return SPKR_BAD_RATE;
    if (!spkr_memory_fits(memory, size, spkr_frontend_size(model, rate))) return SPKR_BAD_MEMORY;
    spkr_arena arena = {memory, 0};
    *frontend = spkr_frontend_create(&arena, model, rate);
    return SPKR_OK;
}

typedef struct {
    spkr_frame *frames;
    size_t room, count;
} frame_list;

static void append(void *receiver, const spkr_frame *frame) {
    frame_list *list = receiver;
    if (list->count < list->room) list->frames[list->count++] = *frame;
}

size_t spkr_frontend_push(spkr_frontend *frontend, const int32_t *samples, size_t count, spkr_frame *frames,
                          size_t room) {
    frame_list list = {frames, room, 0};
    spkr_frontend_feed(frontend, samples, count, append, &list);
    return list.count;
}

size_t spkr_frontend_flush(spkr_frontend *frontend, spkr_frame *frames, size_t room) {
    frame_list list = {frames, room, 0};
    spkr_frontend_drain(frontend, append, &list);
    return list.count;
}

spkr_status spkr_resample(void *memory, size_t size, const spkr_model *model, int32_t rate, const int32_t *samples,
                          size_t count, int32_t *out, size_t *out_count) {
    spkr_frontend *frontend;
    spkr_status status = spkr_frontend_init(memory, size, model, rate, &frontend);
    *out_count = 0;
    if (status != SPKR_OK || !count) return status;
    if (!SPKR_WITH_RESAMPLER || rate == SPKR_RATE) {
        memcpy(out, samples, (*out_count = count) * sizeof *out);
        return SPKR_OK;
    }
    for (size_t done = 0; done < count;) {
        done += spkr_resampler_take(&frontend->resampler, samples + done, count - done);
        if (spkr_resampler_give(&frontend->resampler, out + *out_count)) *out_count += SPKR_RESAMPLE_BLOCK;
    }
    return SPKR_OK;
}
