#include "model.h"

#include "arena.h"

#define LINE 64 /* headers are padded to a cache line, so that no wide load of weights straddles two */

static int within(int32_t x, int32_t low, int32_t high) { return x >= low && x <= high; }

static int read_frontend(spkr_model *model, const spkr_container *file) {
    model->sinc_q30 = spkr_container_exact(file, "SINC", (SPKR_SINC_CROSSINGS * SPKR_SINC_STEPS + 1) * sizeof(int32_t));
    const int32_t *spectrum = spkr_container_exact(file, "SPEC", sizeof(spkr_spectrum_tables));
    if (!model->sinc_q30 || !spectrum) return 0;
    for (size_t i = 0; i < sizeof(spkr_spectrum_tables) / sizeof(int32_t); i++)
        if (spectrum[i] % 2) return 0;
    model->spectrum = (const spkr_spectrum_tables *)spectrum;

    size_t size;
    int weights = 0;
    const spkr_filterbank *bank = model->filterbank = spkr_container_find(file, "BANK", &size);
    if (size < sizeof *bank || !within(bank->bands, 8, SPKR_BANDS)) return 0;
    for (int b = 0; b < bank->bands; b++) {
        if (bank->first_bin[b] < 0 || !within(bank->bin_count[b], 1, SPKR_BINS - bank->first_bin[b])) return 0;
        weights += bank->bin_count[b];
    }
    if (size != sizeof *bank + (size_t)weights * sizeof(uint16_t)) return 0;

    const spkr_cepstrum_tables *cepstrum = model->cepstrum = spkr_container_find(file, "CEPS", &size);
    return size >= sizeof *cepstrum && within(cepstrum->statics, 1, SPKR_CEPSTRA) &&
           within(cepstrum->exponent_q8, 0, 256) &&
           size == sizeof *cepstrum + (size_t)cepstrum->statics * SPKR_BANDS * sizeof(int16_t);
}

typedef struct {
    const uint8_t *next;
    size_t left;
    int overrun;
} reader;

static reader read_section(const spkr_container *file, const char *tag) {
    reader section = {0};
    section.next = spkr_container_find(file, tag, &section.left);
    return section;
}

static const void *take(reader *section, int count, size_t width) {
    size_t bytes = (size_t)count * width;
    if (section->overrun || bytes > section->left) {
        section->overrun = 1;
        return NULL;
    }
    section->next += bytes;
    section->left -= bytes;
    return section->next - bytes;
}

/* 0 if it is missing or out of range. */
static int take_count(reader *section, int32_t most) {
    const int32_t *count = take(section, 1, sizeof(int32_t));
    return count && within(*count, 1, most) ? *count : 0;
}

static int read_whole(const reader *section) { return !section->overrun && !section->left; }

static int read_layer(reader *section, spkr_layer *layer, const spkr_layer *source) {
    const spkr_layer_shape *shape = take(section, 1, sizeof *shape);
    layer->in_bins = source->out_bins;
    layer->in_channels = source->shape.channels;
    if (!shape || !within(shape->channels, 16, SPKR_MOST_CHANNELS) || shape->channels % 16 ||
        !within(shape->times, 1, 8) || !within(shape->bin_padding, 0, 1) || !within(shape->bins, 1, layer->in_bins) ||
        !within(shape->time_stride, 1, 2) || !within(shape->bin_stride, 1, 4) || !within(shape->dilation, 1, 8))
        return 0;
    if (shape->time_stride > shape->times || shape->bin_padding >= layer->in_bins) return 0;
    take(section, 1, LINE - sizeof *shape);
    layer->shape = *shape;
    layer->out_bins = (layer->in_bins + 2 * shape->bin_padding - shape->bins) / shape->bin_stride + 1;
    layer->stride = source->stride * shape->time_stride;
    layer->delay = source->delay + (shape->times - 1) * shape->dilation * source->stride / 2;

    spkr_dense *dense = &layer->dense;
    dense->inputs = shape->times * shape->bins * layer->in_channels;
    dense->outputs = shape->channels;
    if (dense->inputs % 8 || dense->inputs > 4096 || layer->stride > 8 || layer->delay > SPKR_MOST_DELAY) return 0;
    if (shape->bins * layer->in_channels % 4) return 0;
    dense->multiplier = take(section, dense->outputs, sizeof(int32_t));
    dense->offset = take(section, dense->outputs, sizeof(int32_t));
    dense->shift = take(section, dense->outputs, sizeof(int32_t));
    dense->weights = take(section, dense->outputs * dense->inputs, 1);
    for (int o = 0; !section->overrun && o < dense->outputs; o++)
        if (!within(dense->shift[o], 0, 31)) return 0;
    return !section->overrun;
}

static int read_head(reader *section, spkr_layer *head, const spkr_layer *source, int channels) {
    return source->out_bins == 1 && read_layer(section, head, source) && head->dense.outputs == channels &&
           head->dense.inputs == source->shape.channels;
}

static int read_network(spkr_model *model, const spkr_container *file) {
    static const spkr_layer input = {.shape = {.channels = 1}, .out_bins = SPKR_BANDS, .stride = 1};
    reader section = read_section(file, "NETW");
    model->layer_count = take_count(&section, SPKR_MOST_LAYERS);
    model->word_layer = take_count(&section, model->layer_count) - 1;
    if (model->word_layer < 0) return 0;
    take(&section, 1, LINE - 2 * sizeof(int32_t));
    const spkr_layer *last = &input;
    for (int i = 0; i < model->layer_count; last = &model->layers[i++])
        if (!read_layer(&section, &model->layers[i], last)) return 0;
    if (!read_head(&section, &model->attention_head, last, SPKR_HEADS) ||
        !read_head(&section, &model->word_head, &model->layers[model->word_layer], SPKR_WORD_FEATURES) ||
        !read_whole(&section))
        return 0;

    spkr_projection *projection = &model->projection;
    int pooled = 2 * last->shape.channels;
    section = read_section(file, "POOL");
    projection->length = take_count(&section, SPKR_MOST_EMBEDDING);
    projection->attention_weight = take(&section, 128, 1);
    projection->bias = take(&section, projection->length, sizeof(int32_t));
    projection->gain_q16 = take(&section, projection->length, sizeof(int32_t));
    projection->centre_q7 = take(&section, pooled, sizeof(int16_t));
    projection->input_gain_q8 = take(&section, pooled, sizeof(int16_t));
    projection->weights = take(&section, projection->length * pooled, 1);
    return projection->length && projection->length % 16 == 0 && read_whole(&section);
}

static int read_cohort(const spkr_cohort **found, const spkr_container *file, const char *tag, int length) {
    size_t size;
    const spkr_cohort *cohort = *found = spkr_container_find(file, tag, &size);
    return size >= sizeof *cohort && cohort->length == length && within(cohort->count, 2, SPKR_MOST_COHORT) &&
           within(cohort->nearest, 2, cohort->count) && size == sizeof *cohort + (size_t)(cohort->count * length);
}

static int read_gmm(spkr_gmm *gmm, const spkr_container *file, const char *tag, int most_mixtures) {
    reader section = read_section(file, tag);
    gmm->mixtures = take_count(&section, most_mixtures);
    gmm->relevance = take_count(&section, 100);
    gmm->constant_q16 = take(&section, gmm->mixtures, sizeof(int32_t));
    gmm->rows_q8 = take(&section, gmm->mixtures * 2 * SPKR_CEPSTRA, sizeof(int16_t));
    gmm->mean_q8 = take(&section, gmm->mixtures * SPKR_CEPSTRA, sizeof(int16_t));
    gmm->inverse_deviation_q8 = take(&section, gmm->mixtures * SPKR_CEPSTRA, sizeof(int16_t));
    gmm->root_weight_q15 = take(&section, gmm->mixtures, sizeof(int16_t));
    return gmm->mixtures >= 8 && gmm->relevance && read_whole(&section);
}

static int read_classic_matchers(spkr_model *model, const spkr_container *file) {
    reader section = read_section(file, "VQBG");
    spkr_codebook *codebook = &model->background;
    codebook->count = take_count(&section, SPKR_MOST_CODEWORDS);
    codebook->energy_q8 = take(&section, codebook->count, sizeof(int32_t));
    codebook->words_q4 = take(&section, codebook->count * SPKR_CEPSTRA, 1);
    if (!codebook->count || !read_whole(&section) || !read_gmm(&model->ubm, file, "UBM ", SPKR_MOST_MIXTURES) ||
        !read_gmm(&model->svm_gmm, file, "SVMG", SPKR_MOST_SVM_MIXTURES))
        return 0;
    size_t size;
    const spkr_svm_cohort *cohort = model->svm_cohort = spkr_container_find(file, "SVMC", &size);
    return size >= sizeof *cohort && within(cohort->count, 1, SPKR_MOST_SVM_COHORT) &&
           cohort->length == model->svm_gmm.mixtures * SPKR_CEPSTRA &&
           size == sizeof *cohort + (size_t)(cohort->count * cohort->length);
}

static int present(const spkr_container *file, const char *tag) { return read_section(file, tag).next != NULL; }

static int read_outside(spkr_model *model, const spkr_container *file) {
    int length = model->projection.length;
    if (present(file, "OUTS")) {
        reader section = read_section(file, "OUTS"); /* the length, then the caller's own description */
        model->outside_length = take_count(&section, SPKR_MOST_OUTSIDE_LENGTH);
        length = spkr_padded_length(model->outside_length);
    }
    return length && (!present(file, "ocoh") || read_cohort(&model->outside_cohort, file, "ocoh", length));
}

static int read_calibration(spkr_model *model, const spkr_container *file) {
    if (!present(file, "calb")) return 1;
    const spkr_calibration *calibration = model->calibration = spkr_container_exact(file, "calb", sizeof *calibration);
    if (!calibration) return 0;
    for (int mode = 0; mode < SPKR_MODES; mode++) {
        for (int backend = 0; backend < SPKR_CALIBRATED_BACKENDS; backend++) {
            const spkr_rule *rule = &calibration->rules[mode][backend];
            int checks_words = (rule->matchers & SPKR_USE_WORDS) && (rule->matchers & SPKR_USE_NETWORK);
            if (!within(rule->matchers, 0, SPKR_USE_ALL) || (rule->matchers && mode != SPKR_FREE && !checks_words))
                return 0;
            for (int i = 0; i < SPKR_THRESHOLDS; i++)
                if (!within(rule->thresholds_q12[i], i ? rule->thresholds_q12[i - 1] : SPKR_LOWEST_SCORE_Q12 + 1,
                            1 << 24))
                    return 0;
        }
    }
    return 1;
}

static int read_matchers(spkr_model *model, const spkr_container *file) {
    model->envelope = spkr_container_exact(file, "ENVL", sizeof(spkr_envelope_tables));
    if (!present(file, "NETW")) return 1;
    return model->envelope && read_network(model, file) &&
           read_cohort(&model->cohort, file, "coho", model->projection.length) && read_classic_matchers(model, file) &&
           read_outside(model, file) && read_calibration(model, file);
}

size_t spkr_model_size(void) { return sizeof(spkr_model); }

spkr_status spkr_model_open(void *memory, size_t size, const void *bytes, size_t byte_count, spkr_model **opened) {
    *opened = NULL;
    if (!spkr_memory_fits(memory, size, sizeof(spkr_model))) return SPKR_BAD_MEMORY;
    spkr_status status = spkr_container_check(bytes, byte_count, "ESPM");
    if (status != SPKR_OK) return status;
    spkr_model *model = memset(memory, 0, sizeof *model);
    model->kernels = spkr_kernels_at(0);
    if (!read_frontend(model, bytes) || !read_matchers(model, bytes)) return SPKR_DAMAGED;
    spkr_container_identity(bytes, model->identity);
    *opened = model;
    return SPKR_OK;
}

const char *spkr_kernel_set_name(int index) {
    const spkr_kernels *kernels = spkr_kernels_at(index);
    return kernels ? kernels->name : NULL;
}

spkr_status spkr_model_use_kernel_set(spkr_model *model, int index) {
    const spkr_kernels *kernels = spkr_kernels_at(index);
    if (!kernels) return SPKR_BAD_ARGUMENT;
    model->kernels = kernels;
    return SPKR_OK;
}
