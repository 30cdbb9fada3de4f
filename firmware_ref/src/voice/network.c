#include "network.h"

#include "../signal/fixed.h"

static int span_of(const spkr_layer *layer) { return (layer->shape.times - 1) * layer->shape.dilation + 1; }

/* In input frames. */
static int reach_of(const spkr_model *model, int index) {
    return (span_of(&model->layers[index]) - 1) * (index ? model->layers[index - 1].stride : 1);
}

static int run_of(const spkr_layer *layer) { return layer->shape.bins * layer->in_channels; }

/* Only a first layer may: with a single channel, its runs can be short and start anywhere. */
static int needs_gathering(const spkr_layer *layer) {
    return run_of(layer) % SPKR_RUN || (layer->in_channels == 1 && (layer->out_bins > 1 || layer->shape.bin_padding));
}

static int most_outputs(const spkr_layer *layer) { return (SPKR_NETWORK_BATCH + layer->stride - 1) / layer->stride; }

static void take_history(spkr_layer_history *history, spkr_arena *arena, int rows, int row_size) {
    *history = (spkr_layer_history){spkr_arena_take(arena, (size_t)(rows * row_size)), 0, row_size};
}

void spkr_network_init(spkr_network *network, spkr_arena *arena, const spkr_model *model) {
    int arriving = SPKR_NETWORK_BATCH, gathered_size = 0;
    *network = (spkr_network){.model = model};
    for (int i = 0; i < model->layer_count; i++) {
        const spkr_layer *layer = &model->layers[i];
        int row_size = (layer->in_bins + 2 * layer->shape.bin_padding) * layer->in_channels;
        take_history(&network->histories[i], arena, span_of(layer) - 1 + arriving, row_size);
        for (int below = 0; below <= i; below++) network->reach[below] += reach_of(model, i);
        arriving = most_outputs(layer);
        int patches = layer->out_bins == 1 ? arriving : layer->out_bins;
        if (needs_gathering(layer)) gathered_size = patches * layer->dense.inputs;
    }
    take_history(&network->histories[model->layer_count], arena, arriving, model->attention_head.dense.inputs);
    network->gathered = spkr_arena_take(arena, (size_t)gathered_size);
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

/* Copies the patches, each into a single run. */
static spkr_patches gather(const spkr_patches *patches, int inputs, int8_t *to) {
    const int count = patches->count, step = patches->step, run = patches->run;
    const int8_t *const first = patches->first;
    for (int done = 0, at = 0; done < inputs; done += run, at += patches->run_step)
        for (int i = 0; i < run; i += 4)
            for (int patch = 0; patch < count; patch++)
                memcpy(to + patch * inputs + done + i, first + patch * step + at + i, 4);
    return (spkr_patches){to, patches->count, inputs, inputs, 0};
}

static void multiply(spkr_network *network, const spkr_layer *layer, spkr_patches patches, int8_t *out) {
    if (!patches.count) return;
    if (needs_gathering(layer)) patches = gather(&patches, layer->dense.inputs, network->gathered);
    const spkr_kernels *kernels = patches.run % SPKR_RUN ? &spkr_kernels_scalar : network->model->kernels;
    kernels->dense(&layer->dense, &patches, out);
}

/* How many of a layer's newest rows reach only outputs that nobody will read. The low layers' rows also reach outputs
 * whose frames are yet to come, so they are always needed. */
static int needless_rows(const spkr_network *network, int index) {
    const spkr_model *model = network->model;
    const int lag = network->reach[0] - model->attention_head.delay;
    if (network->reach[index + 1] > lag || (index <= model->word_layer && !network->ignores_words)) return 0;
    return spkr_max(network->unpooled_frames - lag, 0) / model->layers[index].stride;
}

/* Returns how many rows it added to the next history. */
static int run_layer(spkr_network *network, int index) {
    const spkr_layer *layer = &network->model->layers[index];
    spkr_layer_history *in = &network->histories[index], *out = in + 1;
    const int stride = layer->shape.time_stride, row_step = stride * in->row_size;
    const int due = in->count < span_of(layer) ? 0 : (in->count - span_of(layer)) / stride + 1;
    if (!due) return 0;
    const int needed = spkr_max(due - needless_rows(network, index), 0);
    int8_t *to = next_row(out, layer->out_bins * layer->dense.outputs);
    spkr_patches patches = {in->rows, needed, row_step, run_of(layer), layer->shape.dilation * in->row_size};
    if (layer->out_bins == 1) {
        multiply(network, layer, patches, to);
    } else { /* a patch for each bin, and a row at a time */
        patches.count = layer->out_bins;
        patches.step = layer->shape.bin_stride * layer->in_channels;
        for (int row = 0; row < needed; row++) {
            patches.first = in->rows + row * row_step;
            multiply(network, layer, patches, to + row * out->row_size);
        }
    }
    out->count += due;
    in->count -= due * stride;
    memmove(in->rows, in->rows + due * row_step, (size_t)(in->count * in->row_size));
    return due;
}

static void run_head(spkr_network *network, const spkr_layer *head, const int8_t *rows, int count, int8_t *out) {
    multiply(network, head, (spkr_patches){rows, count, head->dense.inputs, head->dense.inputs, 0}, out);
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
        run_head(network, &model->word_head, fresh, made, network->words);
        outputs.word_count = (size_t)made;
    }
    run_head(network, &model->attention_head, last->rows, last->count, network->attention);
    outputs.frame_count = (size_t)last->count;
    return outputs;
}

int spkr_network_first_output(const spkr_model *model, int layer) {
    int frames = 1;
    for (int i = 0; i <= layer; i++) frames += reach_of(model, i);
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
