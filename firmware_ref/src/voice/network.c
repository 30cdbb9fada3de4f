#include "network.h"

#include "../signal/fixed.h"

#define WORDS(pointer) __builtin_assume_aligned(pointer, 4)

static int span_of(const spkr_layer *layer) { return (layer->shape.times - 1) * layer->shape.dilation + 1; }

static int most_outputs(const spkr_layer *layer) { return (SPKR_NETWORK_BATCH + layer->stride - 1) / layer->stride; }

static void take_history(spkr_layer_history *history, spkr_arena *arena, int rows, int row_size) {
    *history = (spkr_layer_history){spkr_arena_take(arena, (size_t)(rows * row_size)), 0, row_size};
}

void spkr_network_init(spkr_network *network, spkr_arena *arena, const spkr_model *model) {
    int arriving = SPKR_NETWORK_BATCH, patches_size = 0;
    network->model = model;
    for (int i = 0; i < model->layer_count; i++) {
        const spkr_layer *layer = &model->layers[i];
        int row_size = (layer->in_bins + 2 * layer->shape.bin_padding) * layer->in_channels;
        take_history(&network->histories[i], arena, span_of(layer) - 1 + arriving, row_size);
        arriving = most_outputs(layer);
        int patches = layer->out_bins == 1 ? arriving : layer->out_bins;
        patches_size = spkr_max(patches_size, patches * layer->dense.inputs);
    }
    take_history(&network->histories[model->layer_count], arena, arriving, model->attention_head.dense.inputs);
    network->patches = spkr_arena_take(arena, (size_t)patches_size);
    network->attention = spkr_arena_take(arena, (size_t)arriving * SPKR_HEADS);
    network->words =
        spkr_arena_take(arena, (size_t)most_outputs(&model->layers[model->word_layer]) * SPKR_WORD_FEATURES);
}

/* Where the next row goes, between its padding. */
static int8_t *next_row(const spkr_layer_history *history, int size) {
    return history->rows + history->count * history->row_size + (history->row_size - size) / 2;
}

void spkr_network_put(spkr_network *network, const int8_t input[SPKR_BANDS]) {
    memcpy(next_row(network->histories, SPKR_BANDS), input, SPKR_BANDS);
    network->histories->count++;
}

/* Lays out what each bin of one output sees as one row of a matrix. */
static void gather(const spkr_layer *layer, const int8_t *rows, int row_size, int8_t *patches) {
    const int run = layer->shape.bins * layer->in_channels, step = layer->shape.bin_stride * layer->in_channels;
    const int inputs = layer->dense.inputs, bins = layer->out_bins;
    for (int t = 0; t < layer->shape.times; t++) {
        const int8_t *from = rows + t * layer->shape.dilation * row_size;
        int8_t *to = patches + t * run;
        /* Copies of a fixed size are inlined; a library call would cost more than the copy. */
        if (run == 4)
            for (int bin = 0; bin < bins; bin++) memcpy(to + bin * inputs, from + bin * step, 4);
        else if (run == 48)
            for (int bin = 0; bin < bins; bin++) memcpy(WORDS(to + bin * inputs), WORDS(from + bin * step), 48);
        else if (run % 96 == 0)
            for (int bin = 0; bin < bins; bin++)
                for (int i = 0; i < run; i += 96)
                    memcpy(WORDS(to + bin * inputs + i), WORDS(from + bin * step + i), 96);
        else
            for (int bin = 0; bin < bins; bin++) memcpy(to + bin * inputs, from + bin * step, (size_t)run);
    }
}

/* Returns how many rows it added to the next history. */
static int run_layer(spkr_network *network, int index) {
    const spkr_layer *layer = &network->model->layers[index];
    spkr_layer_history *in = &network->histories[index], *out = in + 1;
    const int stride = layer->shape.time_stride, out_size = layer->out_bins * layer->dense.outputs;
    const int due = in->count < span_of(layer) ? 0 : (in->count - span_of(layer)) / stride + 1;
    const int together = layer->out_bins == 1 ? due : 1;
    for (int first = 0; first < due; first += together) {
        for (int n = 0; n < together; n++)
            gather(layer, in->rows + (first + n) * stride * in->row_size, in->row_size,
                   network->patches + n * layer->dense.inputs);
        network->model->kernels->dense(&layer->dense, network->patches, together * layer->out_bins,
                                       next_row(out, out_size));
        out->count += together;
    }
    in->count -= due * stride;
    if (due) memmove(in->rows, in->rows + due * stride * in->row_size, (size_t)(in->count * in->row_size));
    return due;
}

spkr_network_outputs spkr_network_step(spkr_network *network) {
    const spkr_model *model = network->model;
    spkr_layer_history *last = &network->histories[model->layer_count];
    spkr_network_outputs outputs = {last->rows, network->attention, network->words, 0, 0};
    last->count = 0;
    for (int i = 0; i < model->layer_count; i++) {
        const spkr_layer_history *out = &network->histories[i + 1];
        const int8_t *fresh = out->rows + out->count * out->row_size;
        int made = run_layer(network, i);
        if (i != model->word_layer) continue;
        model->kernels->dense(&model->word_head.dense, fresh, made, network->words);
        outputs.word_count = (size_t)made;
    }
    model->kernels->dense(&model->attention_head.dense, last->rows, last->count, network->attention);
    outputs.frame_count = (size_t)last->count;
    return outputs;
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
    int8_t signs = 0;
    for (size_t i = 0; i < count * SPKR_BANDS; i++) signs |= input[i];
    if (signs < 0) return SPKR_BAD_ARGUMENT;
    spkr_network network;
    spkr_arena arena = {memory, 0};
    spkr_network_init(&network, &arena, model);
    const size_t channels = (size_t)model->attention_head.dense.inputs;
    for (size_t t = 0; t < count; t++) {
        spkr_network_put(&network, input + t * SPKR_BANDS);
        if ((t + 1) % SPKR_NETWORK_BATCH && t + 1 < count) continue;
        spkr_network_outputs step = spkr_network_step(&network);
        memcpy(words + outputs->word_count * SPKR_WORD_FEATURES, step.words, step.word_count * SPKR_WORD_FEATURES);
        memcpy(attention + outputs->frame_count * SPKR_HEADS, step.attention, step.frame_count * SPKR_HEADS);
        memcpy(frames + outputs->frame_count * channels, step.frames, step.frame_count * channels);
        outputs->word_count += step.word_count;
        outputs->frame_count += step.frame_count;
    }
    return SPKR_OK;
}
