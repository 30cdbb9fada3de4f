/* From one window of samples to filterbank energies, network input and cepstra. */
#ifndef SPKR_FILTERBANK_H
#define SPKR_FILTERBANK_H

#include "../model/model.h"

#define SPKR_GROUPS 8               /* neighbouring bands are summed into this many groups for the VAD */
#define SPKR_SILENCE_Q9 (-36 * 512) /* the lowest log energy */
#define SPKR_INPUT_STEP_Q9 96       /* 0.56 dB, so the network input's 127 steps span 72 dB */
#define SPKR_INPUT_RANGE_Q9 (127 * SPKR_INPUT_STEP_Q9)

typedef struct {
    uint64_t bands[SPKR_BANDS], groups[SPKR_GROUPS], total;
    int32_t unit_q9; /* log2 of one unit of these energies */
} spkr_energies;

void spkr_measure_energies(const spkr_model *model, const int32_t *window, spkr_energies *energies);
int32_t spkr_log_energy_q9(const spkr_energies *energies, uint64_t energy);

void spkr_compute_log_bands(const spkr_model *model, const spkr_energies *energies, spkr_frame *frame);

/* From the log bands to the network input and the static cepstra. level_q9 is the peak energy nearby. */
void spkr_compute_features(const spkr_model *model, int32_t level_q9, spkr_frame *frame);

/* near holds the frames from two before to two after the one that gets its deltas. */
void spkr_compute_deltas(const spkr_model *model, const spkr_frame *const near[5], spkr_frame *frame);

#endif
