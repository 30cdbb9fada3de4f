#include "vad.h"

#include <string.h>

#include "fixed.h"

#define BLOCK_FRAMES 25
#define LOW_GROUPS 6       /* up to about 4 kHz, which every microphone has */
#define SETTLING_FRAMES 30 /* audio may begin in mid-word, before any floor was heard */
#define SILENT_BELOW_Q9 (-12 * 512)

/* What pre-emphasis takes from each group. */
static const int16_t emphasis_loss_q9[SPKR_GROUPS] = {SPKR_DB(20), SPKR_DB(15), SPKR_DB(10), SPKR_DB(6),
                                                      SPKR_DB(2),  0,           -SPKR_DB(4), -SPKR_DB(6)};
#define VOWEL_GROUPS 5

/* The voicing test works at 4 kHz. */
#define SPAN 96
#define SHORTEST_PERIOD 9 /* 444 Hz */
#define LONGEST_PERIOD 64 /* 62 Hz */
#define HIGH_PASS 14

static void follow_floor(spkr_vad *vad, const int16_t *groups_q9) {
    if (!vad->frames_heard) {
        memcpy(vad->smoothed_q9, groups_q9, sizeof vad->smoothed_q9);
        memcpy(vad->floor_q9, groups_q9, sizeof vad->floor_q9);
        for (int block = 0; block < SPKR_VAD_BLOCKS; block++)
            memcpy(vad->minima_q9[block], groups_q9, sizeof vad->floor_q9);
        for (int lag = 0; lag < SPKR_VAD_FLUX_LAG; lag++) memcpy(vad->past_q9[lag], groups_q9, sizeof vad->floor_q9);
    }
    int16_t *minima = vad->minima_q9[vad->block];
    for (int g = 0; g < SPKR_GROUPS; g++) {
        int16_t smoothed = vad->smoothed_q9[g] = (int16_t)((vad->smoothed_q9[g] + groups_q9[g]) >> 1);
        minima[g] = smoothed < minima[g] ? smoothed : minima[g];
        vad->floor_q9[g] = smoothed < vad->floor_q9[g] ? smoothed : vad->floor_q9[g];
    }
    vad->frames_heard += vad->frames_heard < SETTLING_FRAMES;
    if (++vad->block_frames < BLOCK_FRAMES) return;
    vad->block_frames = 0;
    vad->block = (vad->block + 1) % SPKR_VAD_BLOCKS;
    memcpy(vad->minima_q9[vad->block], vad->smoothed_q9, sizeof vad->floor_q9);
    for (int g = 0; g < SPKR_GROUPS; g++) {
        int32_t lowest = INT16_MAX;
        for (int block = 0; block < SPKR_VAD_BLOCKS; block++) lowest = spkr_min(lowest, vad->minima_q9[block][g]);
        vad->floor_q9[g] = (int16_t)lowest;
    }
}

/* Hum and held tones keep still where they are loud; speech does not. */
static int moves(const spkr_vad *vad, const int16_t *groups_q9, int32_t least_q9) {
    int32_t loudest = INT16_MIN, change = 0, counted = 0;
    for (int g = 0; g < LOW_GROUPS; g++) loudest = spkr_max(loudest, groups_q9[g]);
    for (int g = 0; g < LOW_GROUPS; g++) {
        int loud = groups_q9[g] > loudest - SPKR_DB(15);
        change += loud * spkr_abs(groups_q9[g] - vad->past_q9[vad->oldest][g]);
        counted += loud;
    }
    return change > counted * least_q9;
}

/* Rules out hiss and clicks (flat), thumps and whistles (centroid), and beeps and knocks (one peak). */
static int vowel_shaped(const spkr_model *model, const spkr_energies *energies, const spkr_frame *frame) {
    const int bands = model->filterbank->bands * LOW_GROUPS / SPKR_GROUPS;
    uint64_t sum = 0, moment = 0, highest = 0;
    int32_t log_sum = 0;
    int peak = 0;
    for (int b = bands - 1; b >= 0; b--) {
        uint64_t energy = energies->bands[b] >> 7;
        sum += energy;
        moment += sum;
        log_sum += frame->log_bands_q9[b];
        if (energy > highest) highest = energy, peak = b;
    }
    uint64_t around_peak = 0;
    for (int b = spkr_max(peak - 2, 0); b < spkr_min(peak + 3, bands); b++) around_peak += energies->bands[b] >> 7;
    int32_t flatness_q9 = log_sum / bands - (spkr_log_energy_q9(energies, sum << 7) - spkr_log2_q9((uint64_t)bands));
    int centroid_in_range = moment > sum * (uint64_t)bands / 12 && moment < sum * (uint64_t)(bands - 1);
    return flatness_q9 < -model->settings.least_peakiness_q9 && centroid_in_range && sum - around_peak > sum >> 6;
}

/* Whether the audio between about 200 and 1,000 Hz repeats at some pitch period. */
static int repeats(const spkr_kernels *kernels, const int32_t *samples, int32_t least_q6) {
    enum { LENGTH = SPAN + LONGEST_PERIOD, LAGS = LONGEST_PERIOD - SHORTEST_PERIOD + 1 };
    int32_t low[LENGTH + HIGH_PASS], band[LENGTH], products[LAGS], energy, peak = 0, around = 0;
    for (int i = 0; i < LENGTH + HIGH_PASS; i++) {
        const int32_t *x = samples + SPKR_VAD_SAMPLES - 4 * (LENGTH + HIGH_PASS - i);
        low[i] = (x[0] >> 8) + (x[1] >> 8) + (x[2] >> 8) + (x[3] >> 8);
    }
    for (int i = 0; i < HIGH_PASS; i++) around += low[i];
    for (int i = 0; i < LENGTH; i++) {
        band[i] = (low[i + HIGH_PASS / 2 - 1] + low[i + HIGH_PASS / 2]) * (HIGH_PASS / 2) - around;
        around += low[i + HIGH_PASS] - low[i];
        peak |= spkr_abs(band[i]);
    }
    int16_t x[LENGTH];
    int shift = spkr_max(spkr_top_bit((uint64_t)peak | 1) - 11, 0);
    for (int i = 0; i < LENGTH; i++) x[i] = (int16_t)(band[i] >> shift);

    kernels->matvec16(x, 1, LAGS, x + LONGEST_PERIOD, SPAN, products);
    kernels->matvec16(x + LONGEST_PERIOD, 0, 1, x + LONGEST_PERIOD, SPAN, &energy);
    int32_t earlier;
    kernels->matvec16(x, 0, 1, x, SPAN, &earlier);
    for (int i = 0; i < LAGS; i++) {
        if (products[i] > 0 && (int64_t)products[i] * products[i] > (int64_t)energy * (earlier / 64 * least_q6 + 1))
            return 1;
        earlier += x[i + SPAN] * x[i + SPAN] - x[i] * x[i];
    }
    return 0;
}

void spkr_vad_classify(spkr_vad *vad, const spkr_model *model, const int32_t *samples, const spkr_energies *energies,
                       int32_t level_q9, spkr_frame *frame) {
    const spkr_settings *settings = &model->settings;
    int16_t groups_q9[SPKR_GROUPS];
    for (int g = 0; g < SPKR_GROUPS; g++) groups_q9[g] = (int16_t)spkr_log_energy_q9(energies, energies->groups[g]);
    int32_t total_q9 = spkr_log_energy_q9(energies, energies->total);

    /* Digital silence says nothing about the room, so it leaves the floor alone. */
    frame->silent = total_q9 < SILENT_BELOW_Q9;
    if (!frame->silent) follow_floor(vad, groups_q9);

    int32_t signal = 0, noise = 0, excess = 0, prominence = 0;
    for (int g = 0; g < LOW_GROUPS; g++) {
        signal += groups_q9[g];
        noise += vad->floor_q9[g];
        excess += spkr_max(groups_q9[g] - vad->floor_q9[g], 0);
        prominence = spkr_max(prominence, groups_q9[g] - vad->floor_q9[g]);
    }
    frame->signal_q9 = (int16_t)(signal / LOW_GROUPS);
    frame->noise_q9 = (int16_t)(noise / LOW_GROUPS);
    frame->treble_q9 = groups_q9[SPKR_GROUPS - 1];
    int32_t loudness_q9 = SPKR_SILENCE_Q9, steady_q9 = SPKR_SILENCE_Q9;
    for (int g = 0; g < SPKR_GROUPS; g++) {
        if (g < VOWEL_GROUPS) loudness_q9 = spkr_max(loudness_q9, groups_q9[g] + emphasis_loss_q9[g]);
        steady_q9 = spkr_max(steady_q9, vad->floor_q9[g] + emphasis_loss_q9[g]);
    }
    frame->loudness_q9 = spkr_saturate16(loudness_q9);
    frame->steady_q9 = spkr_saturate16(steady_q9);
    frame->active = !frame->silent && total_q9 > level_q9 - settings->active_below_peak_q9 &&
                    (excess > LOW_GROUPS * settings->active_above_floor_q9 || vad->frames_heard < SETTLING_FRAMES);

    int vowel =
        frame->active && moves(vad, groups_q9, settings->least_movement_q9) && vowel_shaped(model, energies, frame);
    vad->periodic_age = spkr_min(vad->periodic_age + 1, 2);
    if (vowel && vad->periodic_age == 2) { /* the costly test runs on every second frame at most */
        vad->periodic = repeats(model->kernels, samples, settings->least_periodicity_q6);
        vad->periodic_age = 0;
    }
    /* A knock rings like a vowel, but only dies away. */
    int32_t rise_q9 = prominence - vad->prominence_q9;
    vad->falls = rise_q9 > settings->knock_step_q9
                     ? 0
                     : spkr_min(vad->falls + (rise_q9 < -settings->knock_step_q9), settings->knock_falls);
    vad->prominence_q9 = prominence;
    int may_start = vad->vowel_run || vad->falls < settings->knock_falls;
    vad->vowel_run = vowel && vad->periodic && may_start ? spkr_min(vad->vowel_run + 1, settings->vowel_frames) : 0;
    frame->voiced = vad->vowel_run == settings->vowel_frames;

    memcpy(vad->past_q9[vad->oldest], groups_q9, sizeof groups_q9);
    vad->oldest = (vad->oldest + 1) % SPKR_VAD_FLUX_LAG;
}
