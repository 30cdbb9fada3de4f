/* The steps from one sample to the next are as large at every place in the stream, unless a driver repeats samples or
 * puts them out of order. The images that this makes cause all voices to sound alike. */
#ifndef SPKR_STEPS_H
#define SPKR_STEPS_H

#include <stdint.h>

#define SPKR_STEP_PLACES 12 /* whole patterns of two, three and four samples */
#define SPKR_SKEWS 5

/* Zeroed, it is ready. */
typedef struct {
    int32_t previous, place, sums[SPKR_STEP_PLACES];
} spkr_steps;

/* Differences between places, in percent of all steps: one for the pattern of two, and two for each of the others. */
typedef struct {
    int8_t percent[SPKR_SKEWS];
} spkr_skews;

typedef enum { SPKR_IN_ORDER, SPKR_DOUBLED, SPKR_OUT_OF_ORDER } spkr_sample_order;

/* `left` samples of the hop were still to come before these. Only its last few are looked at. */
void spkr_steps_add(spkr_steps *steps, const int32_t *samples, int count, int left);
spkr_skews spkr_steps_end_hop(spkr_steps *steps);

/* From the skews of so many vowels, added up. */
spkr_sample_order spkr_sample_order_of(const int32_t *skew_sums, int32_t vowels);

#endif
