/* Finds a recording that comes twice in an enrolment: a loop, or a device that speaks in every take. Each frame is
 * reduced to the ups and downs of its spectrum, which nobody makes the same way twice. */
#ifndef SPKR_REPEATS_H
#define SPKR_REPEATS_H

#include "../model/model.h"

#define SPKR_PRINTED_FRAMES 2048
#define SPKR_PRINT_BITS 24
#define SPKR_PRINT_LAG 3

/* Zeroed, it is ready. */
typedef struct {
    uint32_t prints[SPKR_PRINTED_FRAMES]; /* a level above the bits; 0 for a frame that is not to be compared */
    int kept, count;                      /* frames of earlier takes, and with the current take's */
    uint32_t time;
    int16_t slopes_q9[SPKR_PRINT_LAG][SPKR_PRINT_BITS];
} spkr_repeats;

typedef enum { SPKR_REPEATS_NOTHING, SPKR_REPEATS_ITSELF, SPKR_REPEATS_A_TAKE } spkr_repeat;

void spkr_repeats_begin_take(spkr_repeats *repeats);

/* `time` counts frames, pauses too. */
void spkr_repeats_hear(spkr_repeats *repeats, const spkr_frame *frame, uint32_t time);
spkr_repeat spkr_repeats_end_take(spkr_repeats *repeats);
void spkr_repeats_keep_take(spkr_repeats *repeats);

#endif
