#include "steps.h"

#include <string.h>

#include "fixed.h"

#define STEPS_A_HOP (3 * SPKR_STEP_PLACES)
/* In a vowel whose samples are swapped in pairs, the steps at one place are three times those at the other: a skew of
 * 50. If each sample comes twice, it is 100. */
#define LEAST_ODD_SKEW 14
#define LEAST_DOUBLED_SKEW 75

void spkr_steps_add(spkr_steps *steps, const int32_t *samples, int count, int left) {
    for (int i = spkr_max(left - STEPS_A_HOP, 0); i < count; i++) {
        const int32_t step = (samples[i] >> 10) - ((i ? samples[i - 1] : steps->previous) >> 10);
        steps->sums[(steps->place + i) % SPKR_STEP_PLACES] += spkr_abs(step);
    }
    steps->previous = samples[count - 1];
    steps->place = (steps->place + count) % SPKR_STEP_PLACES;
}

spkr_skews spkr_steps_end_hop(spkr_steps *steps) {
    int32_t threes[3] = {0}, fours[4] = {0}, all = 0;
    for (int place = 0; place < SPKR_STEP_PLACES; place++) {
        threes[place % 3] += steps->sums[place];
        fours[place % 4] += steps->sums[place];
        all += steps->sums[place];
    }
    memset(steps->sums, 0, sizeof steps->sums);
    const int32_t differences[SPKR_SKEWS] = {fours[0] + fours[2] - fours[1] - fours[3], threes[0] - threes[1],
                                             threes[1] - threes[2], fours[0] - fours[2], fours[1] - fours[3]};
    spkr_skews skews;
    for (int i = 0; i < SPKR_SKEWS; i++) skews.percent[i] = (int8_t)((int64_t)differences[i] * 100 / (all + 1));
    return skews;
}

spkr_sample_order spkr_sample_order_of(const int32_t *skew_sums, int32_t vowels) {
    int32_t longer_patterns = 0;
    for (int i = 1; i < SPKR_SKEWS; i++) longer_patterns = spkr_max(longer_patterns, spkr_abs(skew_sums[i]));
    if (!vowels) return SPKR_IN_ORDER;
    if (longer_patterns >= 2 * LEAST_ODD_SKEW * vowels) return SPKR_OUT_OF_ORDER;
    if (spkr_abs(skew_sums[0]) >= LEAST_DOUBLED_SKEW * vowels) return SPKR_DOUBLED;
    return spkr_abs(skew_sums[0]) >= LEAST_ODD_SKEW * vowels ? SPKR_OUT_OF_ORDER : SPKR_IN_ORDER;
}
