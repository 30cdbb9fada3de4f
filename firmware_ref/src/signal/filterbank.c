#include "filterbank.h"

#include "fixed.h"

#define CEPSTRUM_LIMIT_Q8 (6 * 256)

void spkr_measure_energies(const spkr_model *model, const int32_t *window, spkr_energies *energies) {
    uint64_t power[SPKR_BINS];
    int shift = model->kernels->spectrum(model->spectrum, window, power);
    /* A 16-bit step leaves the kernel as 2^(5 + shift), and the weights add 15 bits to its square. */
    energies->unit_q9 = (SPKR_POWER_SHIFT - 15 - 2 * (5 + shift)) * 512;

    const spkr_filterbank *bank = model->filterbank;
    const uint16_t *weights = bank->weights_q15;
    uint64_t total = 0;
    for (int group = 0, b = 0; group < SPKR_GROUPS; group++) {
        uint64_t group_sum = 0;
        for (int end = (group + 1) * bank->bands / SPKR_GROUPS; b < end; b++) {
            const uint64_t *bin = power + bank->first_bin[b], *last = bin + bank->bin_count[b];
            uint64_t sum = 0;
            do {
                sum += *bin++ * *weights++;
                __asm__("" : "+r"(sum)); /* keeps this short loop from being vectorised, which only slows it */
            } while (bin < last);
            group_sum += energies->bands[b] = sum;
        }
        total += energies->groups[group] = group_sum;
    }
    energies->total = total;
}

static inline int32_t log_energy_q9(uint64_t energy, int32_t unit_q9) {
    return energy ? spkr_max(spkr_log2_q9(energy) + unit_q9, SPKR_SILENCE_Q9) : SPKR_SILENCE_Q9;
}

int32_t spkr_log_energy_q9(const spkr_energies *energies, uint64_t energy) {
    return log_energy_q9(energy, energies->unit_q9);
}

static inline int16_t limit_cepstrum(int32_t x_q8) {
    return (int16_t)spkr_min(spkr_max(x_q8, -CEPSTRUM_LIMIT_Q8), CEPSTRUM_LIMIT_Q8);
}

void spkr_compute_log_bands(const spkr_model *model, const spkr_energies *energies, spkr_frame *frame) {
    const int bands = model->filterbank->bands;
    const int32_t unit_q9 = energies->unit_q9;
    int b = 0;
    for (; b < bands; b++) frame->log_bands_q9[b] = (int16_t)log_energy_q9(energies->bands[b], unit_q9);
    for (; b < SPKR_BANDS; b++) frame->log_bands_q9[b] = SPKR_SILENCE_Q9;
}

void spkr_compute_features(const spkr_model *model, int32_t level_q9, spkr_frame *frame) {
    const spkr_cepstrum_tables *tables = model->cepstrum;
    const int statics = tables->statics;
    int16_t compressed[SPKR_BANDS];
    const int16_t top = (int16_t)spkr_max(level_q9, SPKR_SILENCE_Q9 + SPKR_INPUT_RANGE_Q9),
                  bottom = (int16_t)(top - SPKR_INPUT_RANGE_Q9);
    for (int b = 0; b < SPKR_BANDS; b++) {
        int16_t band = frame->log_bands_q9[b];
        band = band > top ? top : band;
        band = band < bottom ? bottom : band;
        compressed[b] = (int16_t)(band - top);
        frame->network_input[b] = (int8_t)((uint16_t)(band - bottom + SPKR_INPUT_STEP_Q9 / 2) / SPKR_INPUT_STEP_Q9);
    }
    if (tables->exponent_q8)
        for (int b = 0; b < SPKR_BANDS; b++)
            compressed[b] = (int16_t)(spkr_exp2_q15((compressed[b] * tables->exponent_q8) >> 8) >> 1);

    int32_t sums[SPKR_CEPSTRA];
    model->kernels->matvec16(tables->dct, SPKR_BANDS, statics, compressed, SPKR_BANDS, sums);
    for (int i = 0; i < statics; i++)
        frame->cepstra_q8[i] = limit_cepstrum(spkr_wrap_add(sums[i], tables->offset_q22[i]) >> 14);
}

void spkr_compute_deltas(const spkr_model *model, const spkr_frame *const near[5], spkr_frame *frame) {
    const int statics = model->cepstrum->statics, deltas = spkr_min(statics, SPKR_CEPSTRA - statics);
    const int16_t *gain_q12 = model->cepstrum->delta_gain_q12;
    int16_t result[SPKR_CEPSTRA / 2];
    for (int i = 0; i < SPKR_CEPSTRA / 2; i++) {
        int16_t slope = (int16_t)(near[3]->cepstra_q8[i] - near[1]->cepstra_q8[i] +
                                  2 * (near[4]->cepstra_q8[i] - near[0]->cepstra_q8[i]));
        result[i] = limit_cepstrum((slope * gain_q12[i] + 2048) >> 12);
    }
    for (int i = 0; i < deltas; i++) frame->cepstra_q8[statics + i] = result[i];
}
