#include "svm.h"

#include "../signal/fixed.h"

#define PASSES 40
#define MOST_MULTIPLIER_Q12 (8 * 4096) /* the soft margin's C */

void spkr_make_supervector(const spkr_model *model, const spkr_mixture_sums *sums, spkr_supervector *supervector) {
    const spkr_gmm *gmm = &model->svm_gmm;
    spkr_gmm_adapt(gmm, sums, supervector->adapted);
    for (int m = 0; m < gmm->mixtures; m++)
        for (int i = 0; i < SPKR_CEPSTRA; i++)
            supervector->wide[m * SPKR_CEPSTRA + i] = supervector->adapted[m].offset_q6[i] * gmm->root_weight_q15[m];
    spkr_scale_to_length(supervector->wide, model->svm_cohort->length, 1 << 14, supervector->unit_q14);
}

int32_t spkr_svm_score_q12(const spkr_model *model, const spkr_svm *svm, const spkr_supervector *supervector) {
    int32_t product_q26;
    model->kernels->matvec16(svm->weights_q12, 0, 1, supervector->unit_q14, model->svm_cohort->length, &product_q26);
    return spkr_wrap_add(product_q26 >> 14, svm->bias_q12);
}

/* One step of dual coordinate descent. The bias is a feature that is always one, so each vector's
 * squared length is two. Returns how much of the vector to add to the weights. */
static int32_t descend(int32_t *multiplier_q12, int32_t label, int32_t score_q12) {
    int32_t before = *multiplier_q12;
    *multiplier_q12 = spkr_clamp(before + (4096 - (int64_t)label * score_q12) / 2, 0, MOST_MULTIPLIER_Q12);
    return label * (*multiplier_q12 - before);
}

void spkr_svm_train(const spkr_model *model, spkr_supervector *owner, spkr_svm *svm) {
    const spkr_svm_cohort *cohort = model->svm_cohort;
    const int length = cohort->length;
    int32_t multipliers_q12[SPKR_MOST_SVM_COHORT] = {0}, owner_multiplier_q12 = 0, *weights_q21 = owner->wide;
    memset(weights_q21, 0, sizeof owner->wide);
    for (int pass = 0; pass < PASSES; pass++) {
        for (int n = -1; n < cohort->count; n++) {
            int32_t step_q12;
            if (n < 0) {
                step_q12 = descend(&owner_multiplier_q12, 1, spkr_svm_score_q12(model, svm, owner));
                for (int i = 0; i < length; i++) weights_q21[i] += (step_q12 * owner->unit_q14[i] + 16) >> 5;
            } else {
                const int8_t *stranger_q9 = cohort->vectors_q9 + n * length;
                int32_t product_q21;
                model->kernels->matvec8(stranger_q9, 1, svm->weights_q12, length, &product_q21);
                step_q12 = descend(&multipliers_q12[n], -1, (product_q21 >> 9) + svm->bias_q12);
                if (!step_q12) continue;
                for (int i = 0; i < length; i++) weights_q21[i] += step_q12 * stranger_q9[i];
            }
            svm->bias_q12 += step_q12;
            for (int i = 0; i < length; i++)
                svm->weights_q12[i] = (int16_t)spkr_min(spkr_max((weights_q21[i] + 256) >> 9, -INT16_MAX), INT16_MAX);
        }
    }
}
