#include "profile.h"

static int read_embeddings(spkr_profile *profile, const spkr_model *model, const spkr_container *file) {
    const int length = model->projection.length, outside_length = spkr_outside_length(model);
    profile->embedding_q14 = spkr_container_exact(file, "EMBD", (size_t)length * sizeof(int16_t));
    profile->outside_q14 =
        spkr_container_exact(file, model->outside_length ? "OUTV" : "EMBD", (size_t)outside_length * sizeof(int16_t));
    if (!spkr_is_unit_vector(profile->embedding_q14, length) ||
        !spkr_is_unit_vector(profile->outside_q14, outside_length))
        return 0;
    profile->crowding_q12 = spkr_crowding_q12(model, model->cohort, profile->embedding_q14);
    profile->outside_crowding_q12 = spkr_crowding_q12(model, model->outside_cohort, profile->outside_q14);
    return 1;
}

static int read_lessons(spkr_profile *profile, const spkr_model *model, const spkr_container *file) {
    size_t size;
    const spkr_learned *learned = profile->learned = spkr_container_find(file, "LRND", &size);
    profile->enrolled_q14 = learned ? learned->enrolled_q14 : profile->embedding_q14;
    return !learned || (size >= sizeof *learned && spkr_within(learned->count, 1, SPKR_MOST_LESSONS) &&
                        size == spkr_learned_size(model->projection.length, learned->count) &&
                        spkr_is_unit_vector(learned->enrolled_q14, model->projection.length));
}

static int32_t read_repetition_q12(const spkr_profile *profile, const spkr_container *file) {
    if (profile->header->mode != SPKR_FREE) return 4096;
    const int32_t *recorded_q12 = spkr_container_exact(file, "REPT", sizeof *recorded_q12);
    return spkr_clamp(recorded_q12 ? *recorded_q12 : profile->model->calibration.checks.unknown_repetition_q12, 0,
                      4096);
}

static void read_classic_matchers(spkr_profile *profile, const spkr_model *model, const spkr_container *file) {
    profile->codebook = spkr_container_exact(file, "VQCB", sizeof(spkr_speaker_codebook));
    profile->gmm = spkr_container_exact(file, "GMMA", (size_t)model->ubm.mixtures * sizeof(spkr_adapted_mixture));
    profile->svm_gmm =
        spkr_container_exact(file, "SVMA", (size_t)model->svm_gmm.mixtures * sizeof(spkr_adapted_mixture));
    profile->svm = spkr_container_exact(file, "SVMW", spkr_svm_size(model));
    profile->matchers |= (profile->codebook ? SPKR_USE_VQ : 0) | (profile->gmm ? SPKR_USE_GMM : 0) |
                         (profile->svm && profile->svm_gmm ? SPKR_USE_SVM : 0);
}

static int read_words(spkr_profile *profile, const spkr_container *file) {
    spkr_mode mode = (spkr_mode)profile->header->mode;
    if (mode == SPKR_FREE) return 1;
    size_t size;
    const int has_templates = SPKR_WITH_DTW && spkr_container_find(file, "DTWT", &size);
    profile->matchers |= has_templates ? SPKR_USE_WORDS : SPKR_USE_HMM;
    return (!has_templates || spkr_word_models_read(&profile->templates, file, 0, mode)) &&
           spkr_word_models_read(&profile->hmms, file, 1, mode) && profile->hmms.state_count <= SPKR_MOST_HMM_STATES;
}

size_t spkr_profile_size(void) { return sizeof(spkr_profile); }

spkr_status spkr_profile_open(void *memory, size_t size, const spkr_model *model, const void *bytes, size_t byte_count,
                              spkr_profile **opened) {
    *opened = NULL;
    if (!spkr_memory_fits(memory, size, sizeof(spkr_profile))) return SPKR_BAD_MEMORY;
    spkr_status status = spkr_container_check(bytes, byte_count, "ESPP", SPKR_PROFILE_VERSION);
    if (status != SPKR_OK) return status;
    spkr_profile *profile = memset(memory, 0, sizeof *profile);
    const spkr_profile_header *header = profile->header = spkr_container_exact(bytes, "HEAD", sizeof *header);
    if (!header || header->mode < 0 || header->mode >= SPKR_MODES || header->quality.speech_ms <= 0)
        return SPKR_DAMAGED;
    if (!model->layer_count || memcmp(header->model_identity, model->identity, sizeof model->identity))
        return SPKR_OTHER_MODEL;
    profile->model = model;
    profile->file = bytes;
    profile->matchers = SPKR_USE_NETWORK;
    if (!read_embeddings(profile, model, bytes) || !read_lessons(profile, model, bytes) || !read_words(profile, bytes))
        return SPKR_DAMAGED;
    profile->repetition_q12 = read_repetition_q12(profile, bytes);
    if (model->matchers & SPKR_BUILT(SPKR_USE_CLASSIC)) read_classic_matchers(profile, model, bytes);
    profile->conditions = spkr_container_exact(bytes, "COND", sizeof(spkr_conditions));
    *opened = profile;
    return SPKR_OK;
}

spkr_profile spkr_profile_as_enrolled(const spkr_profile *profile) {
    spkr_profile enrolled = *profile;
    enrolled.learned = NULL;
    enrolled.embedding_q14 = profile->enrolled_q14;
    enrolled.crowding_q12 = spkr_crowding_q12(profile->model, profile->model->cohort, profile->enrolled_q14);
    return enrolled;
}

int spkr_profile_is_covered(const spkr_profile *profile) {
    const int32_t most_q12 = profile->model->calibration.checks.most_unchecked_crowding_q12;
    return profile->conditions || !most_q12 || profile->crowding_q12 <= most_q12;
}

spkr_mode spkr_profile_mode(const spkr_profile *profile) { return (spkr_mode)profile->header->mode; }
