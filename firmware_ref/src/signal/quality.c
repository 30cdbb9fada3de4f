#include "quality.h"

#include <string.h>

#include "fixed.h"

#define NEAR_FULL_SCALE 2115000000 /* 98.5% */
#define LEAST_CLIPPING_SWING (1 << 26)
#define MOST_CLIPPED_PPM 40000
#define LEAST_SNR_DB 6
#define NOISY_SNR_DB 17 /* below this, noise is the likeliest cause of a refusal */
/* Babble has lulls, which make the floor seem low, but it leaves the network unsure of the voice. */
#define BABBLE_SNR_DB 26
#define BABBLE_STRENGTH_Q12 (-2000)
#define MOST_CRESTS_PERCENT 11
#define LEAST_TALK_FRAMES 15
#define PLAIN_TALK_FRAMES 40   /* more than a speaker's own soft syllables come to */
#define FAINT_TALK SPKR_DB(38) /* below the speaker, where other talk begins to matter */
#define LOUD_TALK SPKR_DB(18)
#define HIGHEST_SWAPPED_RATE 32000 /* above this, a swap harms only what resampling removes */
#define LOUD_ABOVE_FLOOR SPKR_DB(12)
#define LEAST_WHISPER_FRAMES 50
#define WHISPER_RATIO 6 /* of loud frames to voiced ones. In speech it is under two */
#define STRONG_RUN 6
#define LIVE_BAND_RANGE SPKR_DB(19)
#define VOICED_SHARE 6 /* at least a sixth of the speech asked for must be vowels */

static void begin_hop(spkr_meter *meter) {
    meter->hop_remainder += meter->rate;
    meter->hop_left = meter->hop_remainder / 100;
    meter->hop_remainder %= 100;
    meter->clipped_in_hop[meter->hop % SPKR_CLIP_HISTORY] = meter->crests_in_hop[meter->hop % SPKR_CLIP_HISTORY] = 0;
    const int32_t width = spkr_max(meter->highest / 7 - meter->lowest / 7, 0);
    meter->crest[0][0] = meter->lowest;
    meter->crest[0][1] = meter->lowest + width;
    meter->crest[1][0] = meter->highest - width;
    meter->crest[1][1] = meter->highest;
}

void spkr_meter_init(spkr_meter *meter, int32_t rate) {
    memset(meter, 0, sizeof *meter);
    meter->rate = rate;
    meter->lowest = NEAR_FULL_SCALE;
    meter->highest = -NEAR_FULL_SCALE;
    begin_hop(meter);
}

static void count_clipped(spkr_meter *meter, const int32_t *samples, int run) {
    int clipped = 0;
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
}

static void count_crests(spkr_meter *meter, const int32_t *samples, int run) {
    const uint32_t low = (uint32_t)meter->crest[0][0], high = (uint32_t)meter->crest[1][0],
                   width = (uint32_t)meter->crest[0][1] - low;
    int crests = 0;
    for (int i = 0; i < run; i++)
        crests += ((uint32_t)samples[i] - low < width) | ((uint32_t)samples[i] - high - 1 < width);
    uint16_t *in_hop = &meter->crests_in_hop[meter->hop % SPKR_CLIP_HISTORY];
    *in_hop = (uint16_t)(*in_hop + crests);
}

static void end_hop(spkr_meter *meter) {
    meter->skews_in_hop[meter->hop++ % SPKR_CLIP_HISTORY] = spkr_steps_end_hop(&meter->steps);
    begin_hop(meter);
}

size_t spkr_meter_samples(spkr_meter *meter, const spkr_kernels *kernels, const int32_t *samples, size_t count) {
    const int run = count < (size_t)meter->hop_left ? (int)count : meter->hop_left;
    int32_t range[2] = {INT32_MAX, INT32_MIN};
    kernels->extremes(samples, run, range);
    if (range[0] < meter->crest[0][1] || range[1] > meter->crest[1][0]) count_crests(meter, samples, run);
    if (range[0] <= meter->lowest || range[1] >= meter->highest) count_clipped(meter, samples, run);
    spkr_steps_add(&meter->steps, samples, run, meter->hop_left);
    meter->hop_left -= run;
    if (!meter->hop_left) end_hop(meter);
    return (size_t)run;
}

void spkr_meter_frame(spkr_meter *meter, const spkr_frame *frame) {
    meter->frames++;
    meter->sounding_frames += !frame->silent && meter->sounding_frames < INT32_MAX;
    if (meter->frames < INT32_MAX) {
        meter->loud_frames += frame->active && frame->signal_q9 > frame->noise_q9 + LOUD_ABOVE_FLOOR;
        meter->voiced_frames += frame->voiced;
    }
    if (frame->takeover) {
        meter->talk_frames += meter->speech.voiced_frames;
        meter->talk_sum += meter->speech.signal_sum;
        memset(&meter->speech, 0, sizeof meter->speech);
    }
    if (frame->voiced && !frame->foreground && meter->talk_frames < INT32_MAX / 2) {
        meter->talk_frames++;
        meter->talk_sum += frame->signal_q9;
    }
    if (!frame->foreground || !frame->active) return;
    meter->speech.steady_q9 =
        meter->speech.frames ? spkr_min(meter->speech.steady_q9, frame->steady_q9) : frame->steady_q9;
    for (int b = 0; b < SPKR_BANDS; b++) meter->speech.band_sums_q9[b] += frame->log_bands_q9[b];
    /* The floor is known better as time goes on, so later frames count for more. */
    meter->speech.frames++;
    meter->speech.noise_sum += (int64_t)meter->speech.frames * frame->noise_q9;
    meter->speech.noise_weight += meter->speech.frames;
    meter->speech.treble_sum += frame->treble_q9 - frame->signal_q9;
    if (!frame->voiced) return;
    meter->speech.voiced_frames++;
    meter->speech.loudness_sum += frame->loudness_q9;
    meter->speech.signal_sum += frame->signal_q9;
    meter->speech.clipped += meter->clipped_in_hop[meter->frames % SPKR_CLIP_HISTORY];
    for (int i = 0; i < SPKR_SKEWS; i++)
        meter->speech.skew_sums[i] += meter->skews_in_hop[meter->frames % SPKR_CLIP_HISTORY].percent[i];
    meter->speech.crests += meter->crests_in_hop[meter->frames % SPKR_CLIP_HISTORY];
}

int32_t spkr_meter_signal_q9(const spkr_meter *meter) {
    return (int32_t)(meter->speech.signal_sum / spkr_max(meter->speech.voiced_frames, 1));
}

int32_t spkr_meter_talk_q9(const spkr_meter *meter) {
    return meter->talk_frames < LEAST_TALK_FRAMES ? SPKR_SILENCE_Q9 : (int32_t)(meter->talk_sum / meter->talk_frames);
}

static int32_t other_talk_q12(const spkr_meter *meter) {
    if (meter->talk_frames < LEAST_TALK_FRAMES) return 0;
    const int64_t below_q9 = spkr_meter_signal_q9(meter) - spkr_meter_talk_q9(meter);
    return spkr_clamp((FAINT_TALK - below_q9) * 4096 / (FAINT_TALK - LOUD_TALK), 0, 4096);
}

static spkr_sample_order sample_order(const spkr_meter *meter) {
    return spkr_sample_order_of(meter->speech.skew_sums, meter->speech.voiced_frames);
}

int spkr_meter_is_doubled(const spkr_meter *meter) { return sample_order(meter) == SPKR_DOUBLED; }

static int32_t decibels_q8(int64_t log2_q9) { return (int32_t)(log2_q9 * 1541 / 1024); }

spkr_quality spkr_meter_read(const spkr_meter *meter) {
    spkr_quality quality = {meter->speech.frames * 10, meter->speech.voiced_frames * 10, 0, 0, 0};
    if (!meter->speech.voiced_frames) return quality;
    quality.snr_db_q8 = decibels_q8(spkr_meter_signal_q9(meter) - meter->speech.noise_sum / meter->speech.noise_weight);
    quality.treble_db_q8 = decibels_q8(meter->speech.treble_sum / meter->speech.frames);
    quality.clipped_ppm =
        (int32_t)((int64_t)meter->speech.clipped * 100000000 / ((int64_t)meter->speech.voiced_frames * meter->rate));
    return quality;
}

void spkr_meter_conditions(const spkr_meter *meter, const spkr_model *model, spkr_conditions *conditions) {
    const int32_t *sums_q9 = meter->speech.band_sums_q9, bands = model->filterbank->bands;
    if (!meter->speech.voiced_frames) return;
    conditions->other_talk_q12 = other_talk_q12(meter);
    conditions->steady_db_q8 =
        decibels_q8(meter->speech.loudness_sum / meter->speech.voiced_frames - meter->speech.steady_q9);
    /* The strongest level that a run of bands holds, which a tone or a resonance cannot raise. */
    int32_t top_q9 = INT32_MIN, live = 0;
    for (int b = 0; b + STRONG_RUN <= bands; b++) {
        int32_t weakest_q9 = sums_q9[b];
        for (int i = 1; i < STRONG_RUN; i++) weakest_q9 = spkr_min(weakest_q9, sums_q9[b + i]);
        top_q9 = spkr_max(top_q9, weakest_q9);
    }
    for (int b = 0; b < bands; b++) live += sums_q9[b] > top_q9 - LIVE_BAND_RANGE * meter->speech.frames;
    conditions->live_bands_q12 = live * 4096 / bands;
}

spkr_reason spkr_meter_objection(const spkr_meter *meter, int32_t least_speech_ms) {
    spkr_quality quality = spkr_meter_read(meter);
    int long_silence = !meter->sounding_frames && meter->frames >= (uint32_t)least_speech_ms / 10;
    if (!long_silence && meter->sounding_frames < least_speech_ms / 10) return SPKR_TOO_SHORT;
    if (!meter->speech.voiced_frames) return SPKR_NO_SPEECH;
    if (quality.clipped_ppm > MOST_CLIPPED_PPM) return SPKR_CLIPPED;
    if (meter->rate < HIGHEST_SWAPPED_RATE && sample_order(meter) == SPKR_OUT_OF_ORDER) return SPKR_SWAPPED_SAMPLES;
    if (quality.speech_ms < least_speech_ms || quality.voiced_ms < least_speech_ms / VOICED_SHARE)
        return SPKR_TOO_SHORT;
    return quality.snr_db_q8 < LEAST_SNR_DB * 256 ? SPKR_TOO_NOISY : SPKR_MATCH;
}

spkr_reason spkr_meter_explain(const spkr_meter *meter, const spkr_conditions *conditions, spkr_reason refusal) {
    const int is_mismatch = refusal == SPKR_OTHER_VOICE || refusal == SPKR_OTHER_WORDS;
    if (!meter->speech.voiced_frames || !(is_mismatch || refusal == SPKR_TOO_SHORT || refusal == SPKR_NO_SPEECH))
        return refusal;
    if (conditions->speech_share_q12 > 2048 && meter->loud_frames >= LEAST_WHISPER_FRAMES &&
        meter->loud_frames / WHISPER_RATIO > meter->voiced_frames)
        return SPKR_WHISPERED;
    if (is_mismatch && (int64_t)meter->speech.crests * 10000 >
                           (int64_t)MOST_CRESTS_PERCENT * meter->speech.voiced_frames * meter->rate)
        return SPKR_CLIPPED;
    if (is_mismatch && meter->talk_frames >= PLAIN_TALK_FRAMES) return SPKR_OTHER_TALK;
    /* In less audio than this, the quietest moment may be a part of the speech. */
    const int floor_is_known = meter->sounding_frames > 80;
    const int least_db = conditions->strength_q12 < BABBLE_STRENGTH_Q12 ? BABBLE_SNR_DB : NOISY_SNR_DB;
    return floor_is_known && spkr_meter_read(meter).snr_db_q8 < least_db * 256 ? SPKR_TOO_NOISY : refusal;
}

spkr_reason spkr_coverage_objection(const spkr_checks *checks, const spkr_conditions *conditions,
                                    int32_t most_odd_speed_q12) {
    if (most_odd_speed_q12 && conditions->slowed_q12 > most_odd_speed_q12) return SPKR_SLOWED_DOWN;
    if (conditions->live_bands_q12 < checks->least_live_bands_q12) return SPKR_NARROW_BAND;
    if (checks->least_steady_db_q8 && conditions->steady_db_q8 < checks->least_steady_db_q8) return SPKR_STEADY_SOUND;
    if (conditions->speech_share_q12 < checks->least_speech_share_q12) return SPKR_NO_SPEECH;
    return most_odd_speed_q12 && conditions->sped_up_q12 > most_odd_speed_q12 ? SPKR_SPED_UP : SPKR_MATCH;
}

int32_t spkr_shortness_q12(int32_t speech_ms) { return 4096 * 1000 / spkr_clamp(speech_ms, 250, 15000); }

int32_t spkr_noisiness_q12(const spkr_settings *settings, const spkr_quality *quality) {
    const int32_t range_db = settings->clean_snr_db - settings->noisy_snr_db;
    return spkr_clamp((settings->clean_snr_db * 256 - (int64_t)quality->snr_db_q8) * 16 / range_db, 0, 4096);
}

int32_t spkr_narrowness_q12(const spkr_settings *settings, const spkr_quality *quality) {
    const int32_t range_db = settings->narrow_treble_db - settings->wide_treble_db;
    return spkr_clamp((-settings->wide_treble_db * 256 - (int64_t)quality->treble_db_q8) * 16 / range_db, 0, 4096);
}
