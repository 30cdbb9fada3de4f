#include "quality.h"

#include <string.h>

#include "fixed.h"

#define NEAR_FULL_SCALE 2115000000 /* 98.5% */
#define LEAST_CLIPPING_SWING (1 << 26)
#define MOST_CLIPPED_PPM 40000
#define LEAST_SNR_DB 6
#define VOICED_SHARE 6 /* at least a sixth of the speech asked for must be vowels */

static void begin_hop(spkr_meter *meter) {
    meter->hop_remainder += meter->rate;
    meter->hop_left = meter->hop_remainder / 100;
    meter->hop_remainder %= 100;
    meter->clipped_in_hop[meter->hop % SPKR_CLIP_HISTORY] = 0;
}

void spkr_meter_init(spkr_meter *meter, int32_t rate) {
    memset(meter, 0, sizeof *meter);
    meter->rate = rate;
    meter->lowest = NEAR_FULL_SCALE;
    meter->highest = -NEAR_FULL_SCALE;
    begin_hop(meter);
}

size_t spkr_meter_samples(spkr_meter *meter, const int32_t *samples, size_t count) {
    int run = count < (size_t)meter->hop_left ? (int)count : meter->hop_left, clipped = 0;
    int32_t lowest = meter->lowest, highest = meter->highest;
    for (int i = 0; i < run; i++) {
        if (samples[i] > lowest && samples[i] < highest) continue;
        /* Audio that clipped before its gain was lowered keeps hitting the same extremes. */
        int32_t x = spkr_clamp(samples[i], -NEAR_FULL_SCALE, NEAR_FULL_SCALE);
        clipped += (x == lowest || x == highest) && (int64_t)highest - lowest > LEAST_CLIPPING_SWING;
        lowest = spkr_min(lowest, x);
        highest = spkr_max(highest, x);
    }
    meter->lowest = lowest;
    meter->highest = highest;
    uint16_t *in_hop = &meter->clipped_in_hop[meter->hop % SPKR_CLIP_HISTORY];
    *in_hop = (uint16_t)(*in_hop + clipped);
    meter->hop_left -= run;
    if (!meter->hop_left) {
        meter->hop++;
        begin_hop(meter);
    }
    return (size_t)run;
}

void spkr_meter_frame(spkr_meter *meter, const spkr_frame *frame) {
    meter->frames++;
    meter->sounding_frames += !frame->silent && meter->sounding_frames < INT32_MAX;
    if (!frame->speech || !frame->active) return;
    /* The floor is known better as time goes on, so later frames count for more. */
    meter->speech_frames++;
    meter->noise_sum += (int64_t)meter->speech_frames * frame->noise_q9;
    meter->noise_weight += meter->speech_frames;
    meter->treble_sum += frame->treble_q9 - frame->signal_q9;
    if (!frame->voiced) return;
    meter->voiced_frames++;
    meter->signal_sum += frame->signal_q9;
    meter->clipped += meter->clipped_in_hop[meter->frames % SPKR_CLIP_HISTORY];
}

static int32_t decibels_q8(int64_t log2_q9) { return (int32_t)(log2_q9 * 1541 / 1024); }

spkr_quality spkr_meter_read(const spkr_meter *meter) {
    spkr_quality quality = {meter->speech_frames * 10, meter->voiced_frames * 10, 0, 0, 0};
    if (!meter->voiced_frames) return quality;
    quality.snr_db_q8 = decibels_q8(meter->signal_sum / meter->voiced_frames - meter->noise_sum / meter->noise_weight);
    quality.treble_db_q8 = decibels_q8(meter->treble_sum / meter->speech_frames);
    quality.clipped_ppm =
        (int32_t)((int64_t)meter->clipped * 100000000 / ((int64_t)meter->voiced_frames * meter->rate));
    return quality;
}

spkr_reason spkr_meter_objection(const spkr_meter *meter, int32_t least_speech_ms) {
    spkr_quality quality = spkr_meter_read(meter);
    int long_silence = !meter->sounding_frames && meter->frames >= (uint32_t)least_speech_ms / 10;
    if (!long_silence && meter->sounding_frames < least_speech_ms / 10) return SPKR_TOO_SHORT;
    if (!meter->voiced_frames) return SPKR_NO_SPEECH;
    if (quality.clipped_ppm > MOST_CLIPPED_PPM) return SPKR_CLIPPED;
    if (quality.speech_ms < least_speech_ms || quality.voiced_ms < least_speech_ms / VOICED_SHARE)
        return SPKR_TOO_SHORT;
    return quality.snr_db_q8 < LEAST_SNR_DB * 256 ? SPKR_TOO_NOISY : SPKR_MATCH;
}

int32_t spkr_shortness_q12(int32_t speech_ms) { return 4096 * 1000 / spkr_clamp(speech_ms, 250, 15000); }

int32_t spkr_noisiness_q12(const spkr_quality *quality) {
    return spkr_clamp((30 * 256 - (int64_t)quality->snr_db_q8) * 16 / 25, 0, 4096);
}

int32_t spkr_narrowness_q12(const spkr_quality *quality) {
    return spkr_clamp((-20 * 256 - (int64_t)quality->treble_db_q8) * 16 / 10, 0, 4096);
}
