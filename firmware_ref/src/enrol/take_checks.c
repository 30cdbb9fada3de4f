/* Whether one take is any use, whatever the others say. */
#include "enrolment.h"

#define LEAST_DIGIT_MS 60
#define MOST_DIGIT_MS 1600
#define LONGEST_PHRASE_MS 9000
#define LEAST_FIRST_SNR_DB 10 /* noise as loud as the voice measures 9 */
#define LEAST_TELLING_MS 1000 /* a shorter take says too little about its conditions, or whose voice it is */
#define FAINTER_TALK SPKR_DB(12)
#define SAME_RECORDING_Q12 4060

/* A television shows in many takes. In a few, it is the speaker's own soft syllable, and a soft digit may follow. */
static int is_fainter_talk(const spkr_enrolment *enrolment, int32_t signal_q9) {
    int32_t with_talk = 0, signal_sum_q9 = 0;
    for (int take = 0; take < enrolment->take_count; take++) {
        with_talk += enrolment->takes[take].other_talk_q12 > 0;
        signal_sum_q9 += enrolment->takes[take].signal_q9;
    }
    return 3 * with_talk > enrolment->take_count && signal_q9 < signal_sum_q9 / enrolment->take_count - FAINTER_TALK;
}

int spkr_hears_other_talk(const spkr_enrolment *enrolment, const spkr_listener *listener) {
    const spkr_meter *meter = &listener->meter;
    const spkr_endpointer *utterance = &listener->frontend->utterance;
    const int digits = spkr_count_digits(enrolment->current.digits);
    if (!enrolment->guided || enrolment->all.mode == SPKR_FREE || !meter->speech.voiced_frames) return 0;
    if (digits && meter->speech.frames * 10 > MOST_DIGIT_MS * digits) return 1;
    if (enrolment->all.mode == SPKR_PHRASE && utterance->heard_ms - utterance->since_vowel_ms > LONGEST_PHRASE_MS)
        return 1;
    return is_fainter_talk(enrolment, spkr_meter_signal_q9(meter));
}

static int repeats_a_take(const spkr_enrolment *enrolment) {
    const spkr_model *model = enrolment->model;
    const spkr_summary *latest = &enrolment->latest;
    /* A steady speaker's digits come as close as copies do. */
    const int32_t most_q12 = spkr_count_digits(enrolment->current.digits) == 1 ? 4096 : SAME_RECORDING_Q12;
    for (int take = 0; take < enrolment->take_count; take++)
        if (!memcmp(&enrolment->takes[take].quality, &latest->quality, sizeof latest->quality) ||
            spkr_cosine_q12(model, spkr_take_embedding(enrolment, take), latest->embedding_q14,
                            model->projection.length) > most_q12)
            return 1;
    return 0;
}

/* What would spoil all the takes at the end is better said at the first. */
static spkr_reason check_first_take(const spkr_enrolment *enrolment) {
    const spkr_summary *take = &enrolment->latest;
    const int32_t least_steady_db_q8 = enrolment->model->calibration.checks.least_steady_db_q8;
    if (least_steady_db_q8 && take->conditions.steady_db_q8 < least_steady_db_q8) return SPKR_STEADY_SOUND;
    if (enrolment->all.mode != SPKR_PHRASE) return SPKR_MATCH;
    if (take->quality.snr_db_q8 < LEAST_FIRST_SNR_DB * 256) return SPKR_TOO_NOISY;
    return enrolment->current.spoken_ms < SPKR_LEAST_PHRASE_MS ? SPKR_TOO_SHORT : SPKR_MATCH;
}

spkr_reason spkr_check_take(const spkr_enrolment *enrolment, const spkr_listener *listener) {
    static const int32_t least_ms[SPKR_MODES] = {500, 400, 500};
    const spkr_checks *checks = &enrolment->model->calibration.checks;
    const spkr_summary *take = &enrolment->latest;
    const int digits = spkr_count_digits(enrolment->current.digits);
    const int is_telling = take->quality.speech_ms >= LEAST_TELLING_MS && digits != 1;
    if (enrolment->audio_lost) return SPKR_AUDIO_LOST;
    if (enrolment->take_count == SPKR_MOST_TAKES) return SPKR_TOO_LONG;
    spkr_reason reason =
        spkr_meter_objection(&listener->meter, digits ? LEAST_DIGIT_MS * digits : least_ms[enrolment->all.mode]);
    if (reason == SPKR_MATCH && is_telling)
        reason = spkr_coverage_objection(checks, &take->conditions, checks->most_odd_speed_q12);
    if (reason != SPKR_MATCH) return reason;
    if (!take->has_embedding || take->conditions.speech_share_q12 < checks->least_speech_share_q12)
        return SPKR_NO_SPEECH;
    if (spkr_hears_other_talk(enrolment, listener)) return SPKR_OTHER_TALK;
    if (repeats_a_take(enrolment)) return SPKR_REPEATED_TAKE;
    if (enrolment->addition) return spkr_addition_check_take(enrolment->addition, take, is_telling);
    return enrolment->guided && !enrolment->take_count ? check_first_take(enrolment) : SPKR_MATCH;
}
