/* A linear SVM on GMM supervectors, trained at enrolment against the model's cohort. */
#ifndef SPKR_SVM_H
#define SPKR_SVM_H

#include "gmm.h"

/* As stored in a profile. */
typedef struct {
    int32_t bias_q12;
    int16_t weights_q12[];
} spkr_svm;

typedef struct {
    spkr_adapted_mixture adapted[SPKR_MOST_SVM_MIXTURES];
    int32_t wide[SPKR_MOST_SVM_MIXTURES * SPKR_CEPSTRA];
    int16_t unit_q14[SPKR_MOST_SVM_MIXTURES * SPKR_CEPSTRA];
} spkr_supervector;

static inline size_t spkr_svm_size(const spkr_model *model) {
    return sizeof(spkr_svm) + (size_t)model->svm_cohort->length * sizeof(int16_t);
}

void spkr_make_supervector(const spkr_model *model, const spkr_mixture_sums *sums, spkr_supervector *supervector);
int32_t spkr_svm_score_q12(const spkr_model *model, const spkr_svm *svm, const spkr_supervector *supervector);

/* svm starts as zeros. */
void spkr_svm_train(const spkr_model *model, spkr_supervector *owner, spkr_svm *svm);

#endif
