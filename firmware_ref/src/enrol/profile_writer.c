#include "profile_writer.h"

#include "../signal/fixed.h"

#define MOST_WEIGHED_MS 20000 /* an extended profile's past counts as no more than this */
#define MOST_SECTIONS 11

static int32_t blend(int32_t past, int32_t past_ms, int32_t now, int32_t now_ms) {
    return (int32_t)(((int64_t)past * past_ms + (int64_t)now * now_ms) / (past_ms + now_ms));
}

static void write_header(const spkr_model *model, const spkr_gathered *gathered, int32_t past_ms,
                         spkr_container *file) {
    spkr_profile_header *header = spkr_container_add(file, "HEAD", sizeof *header);
    const spkr_profile *extend = gathered->extend;
    const spkr_quality *now = &gathered->summary.quality, *past = extend ? &extend->header->quality : now;
    memcpy(header->model_identity, model->identity, sizeof header->model_identity);
    header->mode = (int32_t)gathered->mode;
    header->quality.speech_ms = past_ms + now->speech_ms;
    header->quality.snr_db_q8 = blend(past->snr_db_q8, past_ms, now->snr_db_q8, now->speech_ms);
    header->quality.treble_db_q8 = blend(past->treble_db_q8, past_ms, now->treble_db_q8, now->speech_ms);
    if (extend && !extend->conditions) return; /* good takes do not vouch for unchecked ones */
    spkr_conditions *conditions = spkr_container_add(file, "COND", sizeof *conditions);
    *conditions = gathered->summary.conditions;
    if (extend)
        conditions->strength_q12 =
            blend(extend->conditions->strength_q12, past_ms, conditions->strength_q12, now->speech_ms);
}

/* sums are weighted by tenths of a second, and so is the vector from the profile being extended. */
static void write_vector(spkr_container *file, const char *tag, int32_t *sums, int length, const int16_t *past_q14,
                         int32_t past_ms) {
    for (int i = 0; past_q14 && i < length; i++) sums[i] += past_q14[i] * (past_ms / 100);
    spkr_scale_to_length(sums, length, SPKR_UNIT_Q14, spkr_container_add(file, tag, (size_t)length * sizeof(int16_t)));
}

static void write_embeddings(const spkr_model *model, spkr_gathered *gathered, int32_t past_ms, spkr_container *file) {
    const spkr_profile *extend = gathered->extend;
    int32_t sums[SPKR_MOST_EMBEDDING];
    for (int i = 0; i < model->projection.length; i++)
        sums[i] =
            gathered->summary.embedding_q14[i] * (spkr_min(gathered->summary.quality.speech_ms, MOST_WEIGHED_MS) / 100);
    write_vector(file, "EMBD", sums, model->projection.length, extend ? extend->enrolled_q14 : NULL, past_ms);
    if (model->outside_length)
        write_vector(file, "OUTV", gathered->outside_sum, spkr_padded_length(model->outside_length),
                     extend ? extend->outside_q14 : NULL, past_ms);
}

static void write_repetition(const spkr_gathered *gathered, int32_t past_ms, spkr_container *file) {
    const int32_t past_q12 = gathered->extend ? gathered->extend->repetition_q12 : 0;
    int32_t *repetition_q12 = spkr_container_add(file, "REPT", sizeof *repetition_q12);
    *repetition_q12 =
        blend(past_q12, past_ms, spkr_repetition_q12(gathered->sounds), gathered->summary.quality.speech_ms);
}

static void copy_word_models(const spkr_word_models *models, const char *tag, spkr_container *file) {
    size_t size = spkr_word_models_size(models->chain_count, models->state_count);
    memcpy(spkr_container_add(file, tag, size), (const int32_t *)models->chains - 2, size);
}

size_t spkr_write_profile(const spkr_model *model, spkr_gathered *gathered, spkr_container *file) {
    const spkr_profile *extend = gathered->extend;
    const int32_t past_ms = extend ? spkr_min(extend->header->quality.speech_ms, MOST_WEIGHED_MS) : 0;
    spkr_container_begin(file, "ESPP", MOST_SECTIONS);
    write_header(model, gathered, past_ms, file);
    write_embeddings(model, gathered, past_ms, file);
    if (gathered->sounds) write_repetition(gathered, past_ms, file);
    if (SPKR_WITH_CLASSICAL && gathered->classic)
        spkr_classic_write(gathered->classic, gathered->matchers, gathered->voice_takes, extend, file);
    if (gathered->words) spkr_write_hmms(gathered->word_trainer, file);
    if (gathered->words && gathered->matchers & SPKR_BUILT(SPKR_USE_DTW))
        spkr_write_templates(gathered->word_trainer, gathered->words, file);
    if (extend && gathered->mode != SPKR_FREE) {
        copy_word_models(&extend->hmms, "HMMS", file);
        if (extend->matchers & SPKR_USE_DTW) copy_word_models(&extend->templates, "DTWT", file);
    }
    return spkr_container_seal(file);
}
