#include "model.h"

#include "arena.h"
#include "calibration.h"

#define LINE 64 /* headers are padded to a cache line, so that no wide load of weights straddles two */
#define KNOWN_SECTIONS "SINCSPECBANKCEPSMEANENVLNETWPOOLVQBGUBM SVMGSVMCOUTS"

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
    if (size < sizeof *bank || !spkr_within(bank->bands, 8, SPKR_BANDS)) return 0;
    for (int b = 0; b < bank->bands; b++) {
        if (bank->first_bin[b] < 0 || !spkr_within(bank->bin_count[b], 1, SPKR_BINS - bank->first_bin[b])) return 0;
        weights += bank->bin_count[b];
    }
    if (size != sizeof *bank + (size_t)weights * sizeof(uint16_t)) return 0;

    const spkr_cepstrum_tables *cepstrum = model->cepstrum = spkr_container_find(file, "CEPS", &size);
    return size >= sizeof *cepstrum && spkr_within(cepstrum->statics, 1, SPKR_CEPSTRA) &&
           spkr_within(cepstrum->exponent_q8, 0, 256) &&
           size == sizeof *cepstrum + (size_t)cepstrum->statics * SPKR_BANDS * sizeof(int16_t);
}

static int read_band_mean(spkr_model *model, const spkr_container *file) {
    size_t size;
    const spkr_band_mean_tables *tables = model->band_mean = spkr_container_find(file, "MEAN", &size);
    return !tables || (size == sizeof *tables && spkr_within(tables->prior_frames, 1, 1024) &&
                       spkr_within(tables->carried_frames, tables->prior_frames, 1024) &&
                       spkr_within(tables->memory_shift, 4, 10));
}

typedef struct {
    const uint8_t *next;
    size_t left;
    int overrun;
    int has_unknown_field; /* in a header's padding, where a later release may say more */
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
    return count && spkr_within(*count, 1, most) ? *count : 0;
}

static void take_padding(reader *section, size_t used) {
    const uint8_t *padding = take(section, 1, LINE - used);
    for (size_t i = 0; padding && i < LINE - used; i++) section->has_unknown_field |= padding[i];
}

static int read_whole(const reader *section) { return !section->overrun && !section->left; }

static int read_layer(reader *section, spkr_layer *layer, const spkr_layer *source) {
    const spkr_layer_shape *shape = take(section, 1, sizeof *shape);
    layer->in_bins = source->out_bins;
    layer->in_channels = source->shape.channels;
    if (!shape || !spkr_within(shape->channels, 16, SPKR_MOST_CHANNELS) || shape->channels % 16 ||
        !spkr_within(shape->times, 1, 8) || !spkr_within(shape->bin_padding, 0, 1) ||
        !spkr_within(shape->bins, 1, layer->in_bins) || !spkr_within(shape->time_stride, 1, 2) ||
        !spkr_within(shape->bin_stride, 1, 4) || !spkr_within(shape->dilation, 1, 8))
        return 0;
    if (shape->time_stride > shape->times || shape->bin_padding >= layer->in_bins) return 0;
    take_padding(section, sizeof *shape);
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
        if (!spkr_within(dense->shift[o], 0, 31)) return 0;
    dense->has_light_groups = !section->overrun && spkr_has_light_groups(dense);
    return !section->overrun;
}

static int read_head(reader *section, spkr_layer *head, const spkr_layer *source, int channels) {
    return source->out_bins == 1 && read_layer(section, head, source) && head->dense.outputs == channels &&
           head->dense.inputs == source->shape.channels;
}

static int read_layers(spkr_model *model, reader *section) {
    static const spkr_layer input = {.shape = {.channels = 1}, .out_bins = SPKR_BANDS, .stride = 1};
    model->layer_count = take_count(section, SPKR_MOST_LAYERS);
    model->word_layer = take_count(section, model->layer_count) - 1;
    if (model->word_layer < 0) return 0;
    take_padding(section, 2 * sizeof(int32_t));
    const spkr_layer *last = &input;
    for (int i = 0; i < model->layer_count; last = &model->layers[i++])
        if (!read_layer(section, &model->layers[i], last)) return 0;
    return read_head(section, &model->attention_head, last, SPKR_HEADS) &&
           read_head(section, &model->word_head, &model->layers[model->word_layer], SPKR_WORD_FEATURES) &&
           read_whole(section);
}

static int read_projection(spkr_model *model, const spkr_container *file) {
    spkr_projection *projection = &model->projection;
    const int pooled = 2 * model->attention_head.dense.inputs;
    reader section = read_section(file, "POOL");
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
    return size >= sizeof *cohort && cohort->length == length && spkr_within(cohort->count, 2, SPKR_MOST_COHORT) &&
           spkr_within(cohort->nearest, 2, cohort->count) && size == sizeof *cohort + (size_t)(cohort->count * length);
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
    return size >= sizeof *cohort && spkr_within(cohort->count, 1, SPKR_MOST_SVM_COHORT) &&
           cohort->length == model->svm_gmm.mixtures * SPKR_CEPSTRA &&
           size == sizeof *cohort + (size_t)(cohort->count * cohort->length);
}

static int present(const spkr_container *file, const char *tag) { return read_section(file, tag).next != NULL; }

static int read_outside(spkr_model *model, const spkr_container *file) {
    reader section = read_section(file, "OUTS"); /* the length, then the caller's own description */
    model->outside_length = take_count(&section, SPKR_MOST_OUTSIDE_LENGTH);
    return model->outside_length || !present(file, "OUTS");
}

static int read_speed_probes(spkr_model *model, const spkr_container *file) {
    const size_t size = sizeof *model->speed_probes + 4 * (size_t)model->attention_head.dense.inputs;
    model->speed_probes = spkr_container_exact(file, "rate", size);
    return model->speed_probes || !present(file, "rate");
}

static uint32_t read_serial(const spkr_container *file) {
    reader section = read_section(file, "seri");
    return (uint32_t)take_count(&section, INT32_MAX);
}

/* The lower-case sections, which may change under existing profiles. */
static spkr_status read_amendable(spkr_model *model, const spkr_container *file) {
    spkr_status status = spkr_read_settings(&model->settings, file);
    if (status != SPKR_OK || !model->layer_count) return status;
    model->serial = read_serial(file);
    model->outside_cohort = NULL;
    if (!read_cohort(&model->cohort, file, "coho", model->projection.length) || !read_speed_probes(model, file) ||
        (present(file, "ocoh") && !read_cohort(&model->outside_cohort, file, "ocoh", spkr_outside_length(model))))
        return SPKR_DAMAGED;
    return spkr_read_calibration(&model->calibration, file);
}

static spkr_status read_matchers(spkr_model *model, const spkr_container *file) {
    model->envelope = spkr_container_exact(file, "ENVL", sizeof(spkr_envelope_tables));
    if (!present(file, "NETW")) return SPKR_OK;
    model->matchers = SPKR_BUILT(present(file, "VQBG") ? SPKR_USE_ALL : SPKR_USE_ALL & ~SPKR_USE_CLASSIC);
    reader network = read_section(file, "NETW");
    const int has_layers = read_layers(model, &network);
    if (network.has_unknown_field) return SPKR_NEWER_FORMAT;
    if (!has_layers || !read_projection(model, file) || !read_outside(model, file)) return SPKR_DAMAGED;
    if (!(model->matchers & SPKR_BUILT(SPKR_USE_CLASSIC))) return SPKR_OK;
    return model->envelope && read_classic_matchers(model, file) ? SPKR_OK : SPKR_DAMAGED;
}

size_t spkr_model_size(void) { return sizeof(spkr_model); }

spkr_status spkr_model_open(void *memory, size_t size, const void *bytes, size_t byte_count, spkr_model **opened) {
    *opened = NULL;
    if (!spkr_memory_fits(memory, size, sizeof(spkr_model))) return SPKR_BAD_MEMORY;
    spkr_status status = spkr_container_check(bytes, byte_count, "ESPM", SPKR_MODEL_VERSION);
    if (status != SPKR_OK) return status;
    if (!spkr_container_has_only(bytes, KNOWN_SECTIONS)) return SPKR_NEWER_FORMAT;
    spkr_model *model = memset(memory, 0, sizeof *model);
    model->kernels = spkr_kernels_at(0);
    if (!read_frontend(model, bytes) || !read_band_mean(model, bytes)) return SPKR_DAMAGED;
    status = read_matchers(model, bytes);
    if (status != SPKR_OK) return status;
    /* A lean copy names the whole model, so that their profiles are interchangeable. */
    const void *whole = spkr_container_exact(bytes, "idnt", sizeof model->identity);
    if (whole) memcpy(model->identity, whole, sizeof model->identity);
    else spkr_container_identity(bytes, model->identity);
    status = read_amendable(model, bytes);
    if (status == SPKR_OK) *opened = model;
    return status;
}

spkr_status spkr_model_amend(spkr_model *model, const void *bytes, size_t byte_count) {
    spkr_status status = spkr_container_check(bytes, byte_count, "ESPA", SPKR_MODEL_VERSION);
    if (status != SPKR_OK) return status;
    const void *meant_for = spkr_container_exact(bytes, "idnt", sizeof model->identity);
    if (!meant_for || memcmp(meant_for, model->identity, sizeof model->identity)) return SPKR_OTHER_MODEL;
    if (read_serial(bytes) <= model->serial) return SPKR_OK;
    spkr_model amended = *model;
    status = read_amendable(&amended, bytes);
    if (status == SPKR_OK) *model = amended;
    return status;
}

uint64_t spkr_model_identity(const spkr_model *model) {
    return (uint64_t)model->identity[1] << 32 | model->identity[0];
}

const spkr_settings *spkr_model_settings(const spkr_model *model) { return &model->settings; }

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
