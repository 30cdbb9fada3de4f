#include "foreground.h"

#include "filterbank.h"

#define MEAN_VOWELS 128
#define PAST_THE_PEAK SPKR_DB(2)

spkr_nearness spkr_foreground_follow(spkr_foreground *foreground, const spkr_settings *settings,
                                     const spkr_frame *frame) {
    const int32_t loudness_q9 = frame->loudness_q9;
    if (!settings->background_q9) return frame->voiced ? SPKR_NEAREST : SPKR_BEHIND;
    foreground->peak_q9 = spkr_max(foreground->peak_q9 - settings->foreground_decay_q9, SPKR_SILENCE_Q9);
    if (!frame->voiced || loudness_q9 < foreground->peak_q9 - PAST_THE_PEAK)
        foreground->earlier_peak_q9 = foreground->peak_q9;
    if (!frame->voiced || (foreground->vowels && loudness_q9 < foreground->peak_q9 - settings->background_q9))
        return SPKR_BEHIND;
    const int nearer =
        foreground->vowels && loudness_q9 > foreground->mean_q9 + settings->takeover_q9 &&
        (!settings->takeover_peak_q9 || loudness_q9 > foreground->earlier_peak_q9 + settings->takeover_peak_q9);
    if (nearer || !foreground->vowels) *foreground = (spkr_foreground){loudness_q9, loudness_q9, 0, loudness_q9};
    foreground->vowels += foreground->vowels < MEAN_VOWELS;
    foreground->mean_q9 += (loudness_q9 - foreground->mean_q9) / foreground->vowels;
    foreground->peak_q9 = spkr_max(foreground->peak_q9, loudness_q9);
    return nearer ? SPKR_NEARER : SPKR_NEAREST;
}
