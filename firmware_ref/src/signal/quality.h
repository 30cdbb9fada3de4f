/* How much speech there was and how good it was, and whether that is enough to decide on. */
#ifndef SPKR_QUALITY_H
#define SPKR_QUALITY_H

#include "filterbank.h"
#include "steps.h"

#define SPKR_CLIP_HISTORY 32

typedef struct {
    /* Clipped samples are counted for each 10 ms of input, and charged to the frame if it turns out voiced. */
    int32_t rate, hop_left, hop_remainder, lowest, highest;
    uint32_t hop, frames;
    uint16_t clipped_in_hop[SPKR_CLIP_HISTORY];

    int32_t sounding_frames;
    /* Resampling rounds off clipped peaks, but leaves them crowded just below the extremes: between these levels. */
    int32_t crest[2][2];
    uint16_t crests_in_hop[SPKR_CLIP_HISTORY];
    spkr_steps steps;
    spkr_skews skews_in_hop[SPKR_CLIP_HISTORY];
    int32_t loud_frames, voiced_frames; /* of any sound, the nearest voice or not */
    int32_t talk_frames;                /* vowels in the background */
    int64_t talk_sum;
    struct {
        int32_t frames, voiced_frames, clipped, crests, steady_q9, skew_sums[SPKR_SKEWS];
        int64_t signal_sum, treble_sum, noise_sum, noise_weight, loudness_sum;
        int32_t band_sums_q9[SPKR_BANDS];
    } speech; /* of the nearest voice */
} spkr_meter;

void spkr_meter_init(spkr_meter *meter, int32_t rate);

/* Looks at the samples up to the end of the current 10 ms, and returns how many those were. */
size_t spkr_meter_samples(spkr_meter *meter, const spkr_kernels *kernels, const int32_t *samples, size_t count);
void spkr_meter_frame(spkr_meter *meter, const spkr_frame *frame);
spkr_quality spkr_meter_read(const spkr_meter *meter);

/* Writes the conditions that need no network. */
void spkr_meter_conditions(const spkr_meter *meter, const spkr_model *model, spkr_conditions *conditions);

/* The signal level of the speech's vowels, or 0 if it has none. */
int32_t spkr_meter_signal_q9(const spkr_meter *meter);

/* The signal level of talk in the background, or SPKR_SILENCE_Q9 if there has been too little to tell. */
int32_t spkr_meter_talk_q9(const spkr_meter *meter);

/* Whether each sample comes twice, so that the true rate is half of that given. */
int spkr_meter_is_doubled(const spkr_meter *meter);

/* What about the audio most likely caused this refusal. That may be the refusal's own reason. */
spkr_reason spkr_meter_explain(const spkr_meter *meter, const spkr_conditions *conditions, spkr_reason refusal);

/* SPKR_MATCH if the audio can be judged. */
spkr_reason spkr_meter_objection(const spkr_meter *meter, int32_t least_speech_ms);

/* SPKR_MATCH if the calibration covers such audio. */
spkr_reason spkr_coverage_objection(const spkr_checks *checks, const spkr_conditions *conditions,
                                    int32_t most_odd_speed_q12);

int32_t spkr_shortness_q12(int32_t speech_ms);
int32_t spkr_noisiness_q12(const spkr_settings *settings, const spkr_quality *quality);
int32_t spkr_narrowness_q12(const spkr_settings *settings, const spkr_quality *quality);

#endif
