#include "enrolment.h"

#define LEAST_FREE_TAKE_MS 500
#define LEAST_PHRASE_TAKE_MS 400
#define LEAST_DIGIT_MS 120
#define MOST_DIGIT_MS 1600
#define LONGEST_PHRASE_MS 9000
#define LEAST_FIRST_SNR_DB 10 /* noise as loud as the voice measures 9 */
#define LEAST_TELLING_MS 1000 /* a shorter take says too little about its conditions, or whose voice it is */
#define MOST_EXCUSED_DIGITS 3
#define FAINTER_TALK SPKR_DB(12)
#define SAME_RECORDING_Q12 4060

/* More than one word. Below 19 dB, noise hides more and more of each word's weak sounds. */
static int32_t least_mean_phrase_ms(const spkr_quality *quality) {
    return spkr_clamp(900 - (19 * 256 - (int64_t)quality->snr_db_q8) * 60 / 256, 540, 900);
}

int spkr_hears_other_talk(const spkr_enrolment *enrolment, const spkr_listener *listener) {
    const spkr_meter *meter = &listener->meter;
    const spkr_endpointer *utterance = &listener->frontend->utterance;
    const int digits = spkr_count_digits(enrolment->digits);
    if (!enrolment->guided || enrolment->all.mode == SPKR_FREE || !meter->speech.voiced_frames) return 0;
    if (digits
            ? meter->speech.frames * 10 > MOST_DIGIT_MS * digits
            : utterance->heard_ms - utterance->since_vowel_ms > LONGEST_PHRASE_MS && enrolment->all.mode == SPKR_PHRASE)
        return 1;
    /* A television shows in many takes. In a few, it is the speaker's own soft syllable, and a soft digit may follow.
     */
    return 3 * enrolment->takes_with_talk > enrolment->take_count &&
           meter->speech.signal_sum / meter->speech.voiced_frames <
               enrolment->signal_sum / enrolment->speech_ms - FAINTER_TALK;
}

static int repeats_a_take(const spkr_enrolment *enrolment) {
    const spkr_model *model = enrolment->model;
    const spkr_summary *latest = &enrolment->latest;
    for (int take = 0; take < enrolment->take_count; take++)
        if (!memcmp(&enrolment->takes[take].quality, &latest->quality, sizeof latest->quality) ||
            spkr_cosine_q12(model, spkr_take_embedding(enrolment, take), latest->embedding_q14,
                            model->projection.length) > SAME_RECORDING_Q12)
            return 1;
    return 0;
}

static spkr_reason find_objection(const spkr_enrolment *enrolment, const spkr_listener *listener) {
    const spkr_checks *checks = &enrolment->model->calibration.checks;
    const spkr_summary *take = &enrolment->latest;
    const int digits = spkr_count_digits(enrolment->digits), is_phrase = enrolment->all.mode == SPKR_PHRASE,
              is_telling = take->quality.speech_ms >= LEAST_TELLING_MS && digits != 1;
    spkr_reason reason = spkr_meter_objection(&listener->meter, digits      ? LEAST_DIGIT_MS * digits
                                                                : is_phrase ? LEAST_PHRASE_TAKE_MS
                                                                            : LEAST_FREE_TAKE_MS);
    if (reason != SPKR_MATCH) return reason;
    if (!take->has_embedding) return SPKR_NO_SPEECH;
    if (is_telling &&
        (reason = spkr_coverage_objection(checks, &take->conditions, checks->most_odd_speed_q12)) != SPKR_MATCH)
        return reason;
    if (spkr_hears_other_talk(enrolment, listener)) return SPKR_OTHER_TALK;
    if (repeats_a_take(enrolment)) return SPKR_REPEATED_TAKE;
    if (enrolment->addition) return spkr_addition_check_take(enrolment->addition, take, is_telling);
    if (!enrolment->guided) return SPKR_MATCH;
    /* What would spoil all the takes at the end. */
    if (checks->least_steady_db_q8 && take->conditions.steady_db_q8 < checks->least_steady_db_q8 &&
        !enrolment->take_count)
        return SPKR_STEADY_SOUND;
    if (is_phrase && !enrolment->take_count && take->quality.snr_db_q8 < LEAST_FIRST_SNR_DB * 256)
        return SPKR_TOO_NOISY;
    const int32_t mean_ms = (enrolment->speech_ms + take->quality.speech_ms) / (enrolment->take_count + 1);
    return is_phrase && mean_ms < least_mean_phrase_ms(&take->quality) ? SPKR_TOO_SHORT : SPKR_MATCH;
}

spkr_reason spkr_check_take(const spkr_enrolment *enrolment, const spkr_listener *listener) {
    if (enrolment->audio_lost) return SPKR_AUDIO_LOST;
    return enrolment->take_count == SPKR_MOST_TAKES ? SPKR_TOO_LONG : find_objection(enrolment, listener);
}

/* How far a take's cosine with some other speech is above the least that one voice plausibly gives. */
static int32_t plausibility_q12(const spkr_enrolment *enrolment, int take, const int16_t *other_q14, int32_t other_ms) {
    const spkr_model *model = enrolment->model;
    int32_t shortness_q12 = spkr_shortness_q12(enrolment->takes[take].quality.speech_ms) + spkr_shortness_q12(other_ms);
    int64_t least_q12 = model->calibration.checks.same_voice_base_q12 -
                        (((int64_t)model->calibration.checks.same_voice_slope_q12 * shortness_q12) >> 12);
    return spkr_cosine_q12(model, spkr_take_embedding(enrolment, take), other_q14, model->projection.length) -
           spkr_clamp(least_q12, -4096, 4096);
}

/* The take that is plainly not the voice of the others, or of the profile being extended; or -1. */
static int find_odd_voice(const spkr_enrolment *enrolment) {
    const int length = enrolment->model->projection.length;
    const spkr_profile *extend = enrolment->all.extend;
    int32_t worst_q12 = 0;
    int odd = -1;
    for (int take = 0; take < enrolment->take_count; take++) {
        int32_t sums[SPKR_MOST_EMBEDDING] = {0}, margin_q12 = 0;
        int16_t others_q14[SPKR_MOST_EMBEDDING];
        for (int other = 0; other < enrolment->take_count; other++)
            for (int i = 0; other != take && i < length; i++) sums[i] += spkr_take_embedding(enrolment, other)[i];
        if (extend)
            margin_q12 = plausibility_q12(enrolment, take, extend->embedding_q14, extend->header->quality.speech_ms) +
                         spkr_clamp(enrolment->model->calibration.checks.other_day_allowance_q12, 0, 4096);
        else if (spkr_scale_to_length(sums, length, SPKR_UNIT_Q14, others_q14))
            margin_q12 = plausibility_q12(enrolment, take, others_q14,
                                          enrolment->speech_ms - enrolment->takes[take].quality.speech_ms);
        if (margin_q12 < worst_q12 && !enrolment->takes[take].dropped) worst_q12 = margin_q12, odd = take;
    }
    return odd;
}

/* In a quiet room, another person's take stands out from the rest long before it is unlike them in itself. */
static int32_t least_voice_lead_q12(const spkr_enrolment *enrolment, int *odd) {
    const spkr_model *model = enrolment->model;
    const int count = enrolment->take_count;
    int32_t sums_q12[SPKR_MOST_TAKES] = {0}, total_q12 = 0, least_q12 = 0;
    if (count < 3) return 0;
    for (int take = 0; take < count; take++) {
        if (enrolment->takes[take].digit >= 0 || enrolment->takes[take].quality.speech_ms < LEAST_TELLING_MS / 2)
            return 0;
        for (int other = 0; other < take; other++) {
            const int32_t cosine_q12 = spkr_cosine_q12(model, spkr_take_embedding(enrolment, take),
                                                       spkr_take_embedding(enrolment, other), model->projection.length);
            sums_q12[take] += cosine_q12, sums_q12[other] += cosine_q12, total_q12 += cosine_q12;
        }
    }
    for (int take = 0; take < count; take++) {
        const int32_t lead_q12 =
            sums_q12[take] / (count - 1) - (total_q12 - sums_q12[take]) / ((count - 1) * (count - 2) / 2);
        if (lead_q12 < least_q12) least_q12 = lead_q12, *odd = take;
    }
    return least_q12;
}

static int falls_short(int32_t value_q12, int32_t least_q12) { return least_q12 && value_q12 < least_q12; }

static int find_other_person(const spkr_enrolment *enrolment, spkr_progress *progress) {
    const spkr_checks *checks = &enrolment->model->calibration.checks;
    int odd = find_odd_voice(enrolment), lagging = -1, mixed = -1;
    progress->voice_lead_q12 = least_voice_lead_q12(enrolment, &lagging);
    progress->halves_cosine_q12 = enrolment->pieces ? spkr_voice_pieces_halves_q12(enrolment->pieces, &mixed) : 4096;
    if (odd < 0 && falls_short(progress->voice_lead_q12, checks->least_voice_lead_q12)) odd = lagging;
    return odd < 0 && falls_short(progress->halves_cosine_q12, checks->least_halves_cosine_q12) ? mixed : odd;
}

static int64_t least_word_fit_q12(const spkr_enrolment *enrolment) {
    const spkr_checks *calibration = &enrolment->model->calibration.checks;
    const int digits = enrolment->all.mode == SPKR_CHALLENGE;
    int32_t noisiness_q12 = 0;
    for (int take = 0; take < enrolment->take_count; take++)
        noisiness_q12 =
            spkr_max(noisiness_q12, spkr_noisiness_q12(&enrolment->model->settings, &enrolment->takes[take].quality));
    return calibration->same_words_base_q12[digits] -
           ((int64_t)calibration->same_words_slope_q12[digits] * noisiness_q12 >> 12);
}

static int find_other_words(spkr_enrolment *enrolment, spkr_progress *progress, int may_be_dropped) {
    const int digits = enrolment->all.mode == SPKR_CHALLENGE;
    const int32_t least_lead_q12 = enrolment->model->calibration.checks.least_word_lead_q12[digits];
    spkr_train_hmms(enrolment->all.word_trainer, enrolment->model, enrolment->all.words, digits ? 10 : 1);
    const spkr_odd_words odd = spkr_find_odd_words(enrolment->all.word_trainer, enrolment->model, enrolment->all.words);
    progress->word_fit_q12 = odd.fit_q12;
    progress->word_lead_q12 = odd.lead_q12;
    if (falls_short(odd.lead_q12, digits && may_be_dropped ? least_lead_q12 / 3 : least_lead_q12))
        return odd.lagging_take;
    /* Some two takes of a phrase must be alike; and all, if they can be asked for again. */
    const int is_unfit = odd.fit_q12 < least_word_fit_q12(enrolment) ||
                         (!digits && (enrolment->guided ? odd.fit_q12 : odd.closest_q12) < SPKR_SAME_WORDS_Q12);
    return is_unfit ? odd.unfit_take : -1;
}

/* A clipped "six" has hardly a vowel, and one such take in thirty should not waste the rest. */
static int lacks_words(const spkr_enrolment *enrolment, const spkr_progress *progress) {
    if (enrolment->addition) return 0;
    if (enrolment->all.mode != SPKR_CHALLENGE) return enrolment->all.mode == SPKR_PHRASE && progress->percent < 100;
    int excused = 0;
    for (int digit = 0; digit < 10; digit++) {
        if (progress->digit_takes[digit] + enrolment->excused[digit] < SPKR_TAKES_WANTED) return 1;
        excused += progress->digit_takes[digit] < SPKR_TAKES_WANTED;
    }
    return excused > MOST_EXCUSED_DIGITS;
}

static void summarise_takes(spkr_enrolment *enrolment) {
    const int32_t speech_ms = enrolment->speech_ms;
    spkr_summary *all = &enrolment->all.summary;
    int64_t snr = 0, treble = 0;
    for (const spkr_take *take = enrolment->takes; take < enrolment->takes + enrolment->take_count; take++) {
        snr += (int64_t)take->quality.snr_db_q8 * take->quality.speech_ms;
        treble += (int64_t)take->quality.treble_db_q8 * take->quality.speech_ms;
    }
    all->quality = (spkr_quality){
        .speech_ms = speech_ms, .snr_db_q8 = (int32_t)(snr / speech_ms), .treble_db_q8 = (int32_t)(treble / speech_ms)};
    all->has_embedding = spkr_pool_embed(&enrolment->pool, enrolment->model, all->embedding_q14, &all->conditions);
    all->conditions.live_bands_q12 = (int32_t)(enrolment->live_bands_sum / speech_ms);
    all->conditions.steady_db_q8 = (int32_t)(enrolment->steady_sum / speech_ms);
    all->conditions.other_talk_q12 = (int32_t)(enrolment->talk_sum / speech_ms);
}

spkr_reason spkr_check_takes(spkr_enrolment *enrolment, spkr_progress *progress, int may_be_dropped) {
    const spkr_checks *checks = &enrolment->model->calibration.checks;
    const int is_calibrated = enrolment->model->calibration.fields != NULL;
    if (!enrolment->take_count) return SPKR_TOO_FEW_TAKES;
    summarise_takes(enrolment);
    progress->conditions = enrolment->all.summary.conditions;
    if (!enrolment->all.summary.has_embedding) return SPKR_NO_SPEECH;
    spkr_reason reason = spkr_coverage_objection(checks, &progress->conditions, checks->most_enrolled_odd_speed_q12);
    if (reason != SPKR_MATCH) return reason;
    if (lacks_words(enrolment, progress)) return SPKR_TOO_FEW_TAKES;
    const int32_t least_ms[SPKR_MODES] = {
        SPKR_LEAST_FREE_MS, least_mean_phrase_ms(&enrolment->all.summary.quality) * enrolment->take_count, 0};
    if (!enrolment->addition && enrolment->speech_ms < least_ms[enrolment->all.mode]) return SPKR_TOO_SHORT;
    const int other_person = find_other_person(enrolment, progress),
              other_words = enrolment->all.words ? find_other_words(enrolment, progress, may_be_dropped) : -1;
    /* Other words also move the voice, and another voice the words, but each far less. */
    const int blames_words = other_words == other_person && 4 * progress->word_lead_q12 < 7 * progress->voice_lead_q12;
    if (is_calibrated && !blames_words && (progress->take = other_person) >= 0) return SPKR_VOICES_DIFFER;
    if (is_calibrated && (progress->take = other_words) >= 0) return SPKR_WORDS_DIFFER;
    return enrolment->addition ? spkr_addition_check_all(enrolment->addition, &enrolment->all.summary) : SPKR_MATCH;
}
