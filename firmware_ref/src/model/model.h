/* A model file after checking: pointers into its bytes. A part that the file lacks is left zero. */
#ifndef SPKR_MODEL_H
#define SPKR_MODEL_H

#include "../../kernels/kernels.h"
#include "container.h"

#define SPKR_SINC_CROSSINGS 24
#define SPKR_SINC_STEPS 64

typedef struct {
    int32_t bands;
    int16_t first_bin[SPKR_BANDS], bin_count[SPKR_BANDS];
    uint16_t weights_q15[]; /* each band's in turn */
} spkr_filterbank;

typedef struct {
    int32_t statics;
    int32_t exponent_q8; /* energies are raised to this power; 0 takes the logarithm */
    int32_t offset_q22[SPKR_CEPSTRA];
    int16_t delta_gain_q12[SPKR_CEPSTRA];
    int16_t dct[]; /* [statics][SPKR_BANDS] */
} spkr_cepstrum_tables;

typedef struct {
    int32_t prior_frames;         /* the typical spectrum counts as this much speech */
    int32_t carried_frames;       /* and the spectrum of earlier takes as at most this much */
    int32_t memory_shift;         /* the mean follows the last 2^shift frames of speech */
    int16_t shape_q9[SPKR_BANDS]; /* the typical spectrum, about its own mean */
} spkr_band_mean_tables;

#define SPKR_ENVELOPE_ORDER 24
#define SPKR_ENVELOPE_STATICS 28

typedef struct {
    int32_t cosines_q24[SPKR_ENVELOPE_ORDER + 1][SPKR_BANDS]; /* from band energies to autocorrelation */
    int16_t mean_q10[SPKR_ENVELOPE_STATICS], gain_q10[SPKR_CEPSTRA];
} spkr_envelope_tables;

#define SPKR_MOST_LAYERS 14
#define SPKR_MOST_CHANNELS (SPKR_MOST_STATISTICS / 2)
#define SPKR_MOST_DELAY 60 /* frames that one output of the network may look ahead */
#define SPKR_HEADS 16
#define SPKR_WORD_FEATURES 32

typedef struct {
    int32_t channels, times, bins, bin_padding, time_stride, bin_stride, dilation;
} spkr_layer_shape;

typedef struct {
    spkr_layer_shape shape;
    int in_bins, in_channels, out_bins;
    int stride, delay; /* input frames between outputs, and from the first frame seen to the middle */
    spkr_dense dense;
} spkr_layer;

typedef struct {
    int length;                               /* of the embedding */
    const uint8_t *attention_weight;          /* [128], by the head's output */
    const int32_t *bias, *gain_q16;           /* [length] */
    const int16_t *centre_q7, *input_gain_q8; /* [2 * channels]: means, then deviations */
    const int8_t *weights;                    /* [length][2 * channels] */
} spkr_projection;

#define SPKR_MOST_COHORT 1024

typedef struct {
    int32_t length, count, nearest;
    int8_t vectors_q8[]; /* [count][length], each of unit length */
} spkr_cohort;

#define SPKR_MOST_MIXTURES 256

typedef struct {
    int mixtures, relevance;
    const int32_t *constant_q16;                   /* log2 density = constant + rows . [x, x^2] */
    const int16_t *rows_q8;                        /* [mixtures][2 * SPKR_CEPSTRA] */
    const int16_t *mean_q8, *inverse_deviation_q8; /* [mixtures][SPKR_CEPSTRA] */
    const int16_t *root_weight_q15;
} spkr_gmm;

#define SPKR_MOST_CODEWORDS 256

typedef struct {
    int count;
    const int32_t *energy_q8;
    const int8_t *words_q4; /* [count][SPKR_CEPSTRA] */
} spkr_codebook;

#define SPKR_MOST_SVM_MIXTURES 16
#define SPKR_MOST_SVM_COHORT 256

typedef struct {
    int32_t count, length;
    int8_t vectors_q9[]; /* [count][length], each of unit length */
} spkr_svm_cohort;

#define SPKR_USE_WORDS (SPKR_USE_DTW | SPKR_USE_HMM)
#define SPKR_USE_ALL 63

#define SPKR_USE_CLASSIC (SPKR_USE_VQ | SPKR_USE_GMM | SPKR_USE_SVM)
/* Those of the matchers that this build has. With a constant, the code of the others is left out. */
#define SPKR_BUILT(matchers) \
    ((matchers) & ~(SPKR_USE_CLASSIC * !SPKR_WITH_CLASSICAL) & ~(SPKR_USE_DTW * !SPKR_WITH_DTW))

#define SPKR_UNREACHABLE_Q12 (-SPKR_LOWEST_SCORE_Q12) /* the threshold where there is none */

/* The rules as the file has them, with as many terms of evidence and rules a mode as its writer knew. */
typedef struct {
    int terms, rules, tail;
    int has_old_order, has_first_thresholds; /* see legacy.h */
    const int32_t *fields;                   /* NULL if the model was never calibrated */
    spkr_checks checks;
} spkr_calibration;

/* Two linear probes on the pooled statistics, for speech that is slowed down and sped up. */
typedef struct {
    int32_t bias_q12[2], gain_q24[2];
    int8_t weights[]; /* [2][2 * channels] */
} spkr_speed_probes;

struct spkr_model {
    const spkr_kernels *kernels;
    uint32_t identity[2];

    const int32_t *sinc_q30;
    const spkr_spectrum_tables *spectrum;
    const spkr_filterbank *filterbank;
    const spkr_cepstrum_tables *cepstrum;
    const spkr_envelope_tables *envelope;
    const spkr_band_mean_tables *band_mean; /* NULL if the network takes the bands as they are */
    spkr_settings settings;

    int layer_count, word_layer; /* with no layers, the model is a front end alone */
    spkr_layer layers[SPKR_MOST_LAYERS], attention_head, word_head;
    spkr_projection projection;
    const spkr_cohort *cohort;

    int matchers; /* SPKR_USE_ bits: a lean model has no classical matchers */
    spkr_gmm ubm, svm_gmm;
    spkr_codebook background;
    const spkr_svm_cohort *svm_cohort;

    int outside_length; /* 0 without an outside embedder; padded with zeros to a multiple of 16 when used */
    const spkr_cohort *outside_cohort; /* from the site: for the outside embedder, or else for the model's own */
    const spkr_speed_probes *speed_probes;
    spkr_calibration calibration;
    uint32_t serial; /* of the shipped calibration that it has, or 0 */
};

static inline int spkr_padded_length(int length) { return (length + 15) & ~15; }

/* Of the vectors that the outside cohort has. */
static inline int spkr_outside_length(const spkr_model *model) {
    return model->outside_length ? spkr_padded_length(model->outside_length) : model->projection.length;
}

#endif
