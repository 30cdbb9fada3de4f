/* The VQ matcher's features: cepstra of a linear predictor fitted to the band energies. It follows the peaks of the
 * spectrum and passes over the harmonics, so a raised voice moves it far less than it moves the filterbank's cepstra.
 */
#ifndef SPKR_ENVELOPE_H
#define SPKR_ENVELOPE_H

#include "../model/model.h"

/* Zeroed, it is ready. */
typedef struct {
    int16_t recent_q8[5][SPKR_ENVELOPE_STATICS]; /* the newest is last */
    int started;
} spkr_envelope;

/* Takes each frame of speech in turn. Writes the statics of the frame two before, and then their deltas. */
void spkr_envelope_push(spkr_envelope *envelope, const spkr_model *model, const spkr_frame *frame,
                        int16_t features_q8[SPKR_CEPSTRA]);

#endif
