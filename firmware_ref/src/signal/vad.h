/* Says of each frame whether it stands above the noise, and whether it sounds like a vowel. */
#ifndef SPKR_VAD_H
#define SPKR_VAD_H

#include "filterbank.h"

#define SPKR_VAD_SAMPLES 704 /* how much audio the voicing test looks at */
#define SPKR_VAD_BLOCKS 6
#define SPKR_VAD_FLUX_LAG 10 /* 100 ms: whole periods of both 50 and 60 Hz */

typedef struct {
    /* The floor is the lowest smoothed energy of the last 1.5 s, kept as the minima of six blocks. */
    int16_t smoothed_q9[SPKR_GROUPS], minima_q9[SPKR_VAD_BLOCKS][SPKR_GROUPS], floor_q9[SPKR_GROUPS];
    int16_t past_q9[SPKR_VAD_FLUX_LAG][SPKR_GROUPS];
    int block, block_frames, oldest, frames_heard;
    int periodic, periodic_age, vowel_run, falls;
    int32_t prominence_q9; /* of the frame before: the most that a group stood above its floor */
} spkr_vad;

/* Sets everything in the frame but its features and its speech flag. A zeroed spkr_vad is ready. */
void spkr_vad_classify(spkr_vad *vad, const spkr_model *model, const int32_t *samples, const spkr_energies *energies,
                       int32_t level_q9, spkr_frame *frame);

#endif
