#include "classic.h"

#include "../voice/envelope.h"

#define MOST_FRAMES 3600
#define MOST_TAKE_FRAMES 2400 /* so that one long take which is left out leaves room for others */

typedef struct {
    int8_t cepstra_q4[SPKR_CEPSTRA], envelope_q4[SPKR_CEPSTRA];
    uint8_t take;
} kept_frame;

struct spkr_classic {
    const spkr_model *model;
    spkr_envelope envelope;
    int take, take_start, count;
    kept_frame frames[MOST_FRAMES];
    union {
        spkr_vq_trainer vq;
        spkr_mixture_sums sums[SPKR_MOST_MIXTURES];
    } work;
    spkr_supervector supervector;
};

spkr_classic *spkr_classic_create(spkr_arena *arena, const spkr_model *model) {
    spkr_classic *classic = spkr_arena_take(arena, sizeof *classic);
    if (classic) classic->model = model;
    return classic;
}

void spkr_classic_begin_take(spkr_classic *classic, int take) {
    if (take != classic->take) classic->take_start = classic->count;
    classic->count = classic->take_start;
    classic->take = take;
    classic->envelope.started = 0;
}

void spkr_classic_collect(spkr_classic *classic, const spkr_frame *heard) {
    int16_t envelope_q8[SPKR_CEPSTRA];
    if (classic->count == spkr_min(classic->take_start + MOST_TAKE_FRAMES, MOST_FRAMES)) return;
    kept_frame *frame = &classic->frames[classic->count++];
    spkr_envelope_push(&classic->envelope, classic->model, heard, envelope_q8);
    for (int i = 0; i < SPKR_CEPSTRA; i++) {
        frame->cepstra_q4[i] = spkr_saturate8(spkr_round_shift(heard->cepstra_q8[i], 4));
        frame->envelope_q4[i] = spkr_saturate8(spkr_round_shift(envelope_q8[i], 4));
    }
    frame->take = (uint8_t)classic->take;
}

static void widen(const int8_t *values_q4, int16_t *values_q8) {
    for (int i = 0; i < SPKR_CEPSTRA; i++) values_q8[i] = (int16_t)(values_q4[i] * 16);
}

static void write_codebook(spkr_classic *classic, const spkr_profile *extend, spkr_container *file) {
    spkr_vq_trainer *trainer = memset(&classic->work.vq, 0, sizeof *trainer);
    if (extend) spkr_vq_seed(trainer, extend->codebook);
    spkr_vq_begin_take(trainer);
    for (int t = 0; t < classic->count; t++) {
        int16_t envelope_q8[SPKR_CEPSTRA];
        widen(classic->frames[t].envelope_q4, envelope_q8);
        spkr_vq_collect(trainer, envelope_q8);
    }
    spkr_vq_keep_take(trainer);
    spkr_vq_train(classic->model, trainer, spkr_container_add(file, "VQCB", sizeof(spkr_speaker_codebook)));
}

static const spkr_mixture_sums *sum_up(spkr_classic *classic, const spkr_gmm *gmm,
                                       const spkr_adapted_mixture *earlier) {
    spkr_mixture_sums *sums = memset(classic->work.sums, 0, sizeof classic->work.sums);
    if (earlier) spkr_gmm_recover_sums(gmm, earlier, sums);
    for (int t = 0; t < classic->count; t++) {
        int16_t cepstra_q8[SPKR_CEPSTRA];
        spkr_gmm_frame frame;
        widen(classic->frames[t].cepstra_q4, cepstra_q8);
        spkr_gmm_analyse(classic->model, gmm, cepstra_q8, &frame);
        spkr_gmm_accumulate(sums, &frame);
    }
    return sums;
}

void spkr_classic_write(spkr_classic *classic, int matchers, uint64_t takes, const spkr_profile *extend,
                        spkr_container *file) {
    const spkr_model *model = classic->model;
    const int heard = classic->count;
    classic->count = 0;
    for (const kept_frame *frame = classic->frames; frame < classic->frames + heard; frame++)
        if (frame->take < SPKR_MOST_TAKES && takes >> frame->take & 1) classic->frames[classic->count++] = *frame;
    if (matchers & SPKR_USE_VQ) write_codebook(classic, extend, file);
    if (matchers & SPKR_USE_GMM)
        spkr_gmm_adapt(&model->ubm, sum_up(classic, &model->ubm, extend ? extend->gmm : NULL),
                       spkr_container_add(file, "GMMA", (size_t)model->ubm.mixtures * sizeof(spkr_adapted_mixture)));
    if (!(matchers & SPKR_USE_SVM)) return;
    const size_t adapted_size = (size_t)model->svm_gmm.mixtures * sizeof(spkr_adapted_mixture);
    spkr_make_supervector(model, sum_up(classic, &model->svm_gmm, extend ? extend->svm_gmm : NULL),
                          &classic->supervector);
    memcpy(spkr_container_add(file, "SVMA", adapted_size), classic->supervector.adapted, adapted_size);
    spkr_svm_train(model, &classic->supervector, spkr_container_add(file, "SVMW", spkr_svm_size(model)));
}
