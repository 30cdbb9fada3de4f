#include "network.h"

#include "fixed.h"

static int span_of(const spkr_layer *layer) { return (layer->shape.times - 1) * layer->shape.dilation + 1; }

void spkr_network_init(spkr_network *network, spkr_arena *arena, const spkr_model *model) {
    int patches = 0;
    network->model = model;
    for (int i = 0; i < model->layer_count; i++) {
        const spkr_layer *layer = &model->layers[i];
        spkr_layer_history *history = &network->histories[i];
        history->rows_wanted = history->span = span_of(layer);
        history->next = 0;
        history->row_size = (layer->in_bins + 2 * layer->shape.bin_padding) * layer->in_channels;
        history->rows = spkr_arena_take(arena, (size_t)(history->span * history->row_size));
        patches = spkr_max(patches, layer->out_bins * layer->dense.inputs);
    }
    network->patches = spkr_arena_take(arena, (size_t)patches);
    network->frame = spkr_arena_take(arena, (size_t)model->attention_head.dense.inputs);
    network->attention = spkr_arena_take(arena, SPKR_HEADS);
    network->words = spkr_arena_take(arena, SPKR_WORD_FEATURES);
}

static int8_t *next_row(spkr_network *network, int index) {
    const spkr_layer *layer = &network->model->layers[index];
    const spkr_layer_history *history = &network->histories[index];
    return history->rows + history->next * history->row_size + layer->shape.bin_padding * layer->in_channels;
}

/* Lays out what each output bin sees as one row of a matrix. */
static void gather(const spkr_layer *layer, const spkr_layer_history *history, int8_t *patches) {
    const int run = layer->shape.bins * layer->in_channels, step = layer->shape.bin_stride * layer->in_channels;
    const int inputs = layer->dense.inputs, bins = layer->out_bins;
    for (int t = 0; t < layer->shape.times; t++) {
        const int8_t *from = history->rows + (history->next + t * layer->shape.dilation) % history->span * history->row_size;
        int8_t *to = patches + t * run;
        for (int bin = 0; bin < bins; bin++, from += step, to += inputs) {
            /* Copies of a fixed size are inlined; a library call would cost more than the copy. */
            if (run % 48 == 0)
                for (int i = 0; i < run; i += 48) memcpy(__builtin_assume_aligned(to + i, 4), __builtin_assume_aligned(from + i, 4), 48);
            else
                for (int i = 0; i < run; i += 4) memcpy(to + i, from + i, 4);
        }
    }
}

spkr_network_step spkr_network_push(spkr_network *network, const int8_t input[SPKR_BANDS]) {
    const spkr_model *model = network->model;
    spkr_network_step step = {NULL, NULL, NULL};
    memcpy(next_row(network, 0), input, SPKR_BANDS);
    for (int i = 0; i < model->layer_count; i++) {
        const spkr_layer *layer = &model->layers[i];
        spkr_layer_history *history = &network->histories[i];
        if (++history->next == history->span) history->next = 0;
        if (--history->rows_wanted) return step;
        history->rows_wanted = layer->shape.time_stride;

        int8_t *out = i + 1 < model->layer_count ? next_row(network, i + 1) : network->frame;
        gather(layer, history, network->patches);
        model->kernels->dense(&layer->dense, network->patches, layer->out_bins, out);
        if (i == model->word_layer) {
            model->kernels->dense(&model->word_head.dense, out, 1, network->words);
            step.words = network->words;
        }
    }
    model->kernels->dense(&model->attention_head.dense, network->frame, 1, network->attention);
    step.frame = network->frame;
    step.attention = network->attention;
    return step;
}

int spkr_network_first_output(const spkr_model *model, int layer) {
    int frames = 1;
    for (int i = 0; i <= layer; i++) frames += (span_of(&model->layers[i]) - 1) * (i ? model->layers[i - 1].stride : 1);
    return frames;
}

size_t spkr_network_size(const spkr_model *model) {
    spkr_network network;
    spkr_arena counter = {NULL, 0};
    if (model->layer_count) spkr_network_init(&network, &counter, model);
    return counter.used;
}

spkr_status spkr_network_run(void *memory, size_t size, const spkr_model *model, const int8_t *input, size_t count,
                             int8_t *frames, int8_t *attention, int8_t *words, spkr_network_outputs *outputs) {
    *outputs = (spkr_network_outputs){frames, attention, words, 0, 0};
    if (!model->layer_count) return SPKR_UNSUPPORTED;
    if (!spkr_memory_fits(memory, size, spkr_network_size(model))) return SPKR_BAD_MEMORY;
    for (size_t i = 0; i < count * SPKR_BANDS; i++)
        if (input[i] < 0) return SPKR_BAD_ARGUMENT;
    spkr_network network;
    spkr_arena arena = {memory, 0};
    spkr_network_init(&network, &arena, model);
    const size_t channels = (size_t)model->attention_head.dense.inputs;
    for (size_t t = 0; t < count; t++) {
        spkr_network_step step = spkr_network_push(&network, input + t * SPKR_BANDS);
        if (step.words) memcpy(words + outputs->word_count++ * SPKR_WORD_FEATURES, step.words, SPKR_WORD_FEATURES);
        if (!step.frame) continue;
        memcpy(attention + outputs->frame_count * SPKR_HEADS, step.attention, SPKR_HEADS);
        memcpy(frames + outputs->frame_count++ * channels, step.frame, channels);
    }
    return SPKR_OK;
}
