/* Whether an enrolment's takes are of one voice, and say the same words. */
#include "enrolment.h"

#define LEAST_SPREAD_Q12 614 /* added to each distance, as takes that are very alike differ by chance */

static int list_takes(const spkr_enrolment *enrolment, spkr_voice_part *parts) {
    int count = 0;
    for (int16_t take = 0; take < enrolment->take_count; take++) {
        const int16_t tenths = (int16_t)spkr_clamp(enrolment->takes[take].spoken_ms / 100, 1, 200);
        const char *digits = enrolment->takes[take].digits;
        const int digit = !enrolment->addition && spkr_count_digits(digits) == 1 ? 1 << (digits[0] - '0') : 0;
        if (spkr_take_is_kept(&enrolment->takes[take]))
            parts[count++] = (spkr_voice_part){spkr_take_embedding(enrolment, take), tenths, take, (uint16_t)digit};
    }
    return count;
}

/* One voice says one phrase much the same way, so another stands out long before it is unlike in itself. Returns the
 * take that is furthest from the others, or -1 if they are too few to tell. */
static int find_furthest(const spkr_model *model, const spkr_voice_part *takes, int count, spkr_agreement *agreement) {
    int32_t sums_q12[SPKR_MOST_TAKES] = {0}, total_q12 = 0;
    int odd = 0;
    agreement->voice_distance_q12 = 4096;
    agreement->voice_lead_q12 = 0;
    if (count < 3) return -1;
    for (int take = 0; take < count; take++) {
        for (int other = 0; other < count; other++)
            sums_q12[take] += 4096 - spkr_cosine_q12(model, takes[take].embedding_q14, takes[other].embedding_q14,
                                                     model->projection.length);
        total_q12 += sums_q12[take];
        if (sums_q12[take] > sums_q12[odd]) odd = take;
    }
    const int32_t to_others_q12 = sums_q12[odd] / (count - 1);
    const int32_t among_others_q12 = spkr_max(total_q12 - 2 * sums_q12[odd], 0) / ((count - 1) * (count - 2));
    agreement->voice_distance_q12 = (to_others_q12 + LEAST_SPREAD_Q12) * 4096 / (among_others_q12 + LEAST_SPREAD_Q12);
    agreement->voice_lead_q12 = among_others_q12 - to_others_q12;
    return takes[odd].take;
}

/* A mood moves a phrase as far as a like voice does. Leaving such a take's voice out costs its owner little. */
static uint64_t find_odd_phrase_take(spkr_enrolment *enrolment, const spkr_voice_part *takes, int count) {
    const spkr_agreement_limits *limits = spkr_limits(enrolment->model);
    spkr_agreement *agreement = &enrolment->agreement;
    const int furthest = find_furthest(enrolment->model, takes, count, agreement);
    const int is_doubtful = agreement->voice_distance_q12 > limits->doubtful_voice_distance_q12 ||
                            agreement->likeness_q12 < limits->doubtful_likeness_q12;
    for (int take = 0; take < enrolment->take_count; take++)
        enrolment->takes[take].is_doubtful = is_doubtful && take == furthest;
    return furthest >= 0 && agreement->voice_distance_q12 > limits->most_voice_distance_q12 ? (uint64_t)1 << furthest
                                                                                            : 0;
}

static uint64_t find_other_voice(spkr_enrolment *enrolment) {
    const spkr_model *model = enrolment->model;
    const spkr_mode mode = enrolment->all.mode;
    spkr_voice_part takes[SPKR_MOST_TAKES] = {{0}}, pieces[SPKR_MOST_TAKES] = {{0}};
    const int count = list_takes(enrolment, takes);
    const uint64_t kept = spkr_kept_takes(enrolment);
    const int piece_count = enrolment->pieces ? spkr_voice_pieces_list(enrolment->pieces, kept, pieces) : 0;
    const spkr_voice_split between = spkr_split_voices(model, takes, count);
    /* With no more pieces than takes, they would only repeat that. */
    const spkr_voice_split within = spkr_split_voices(model, pieces, piece_count > count ? piece_count : 0);
    enrolment->agreement.likeness_q12 = between.likeness_q12;
    enrolment->agreement.piece_likeness_q12 = within.likeness_q12;
    const uint64_t distant = mode == SPKR_PHRASE ? find_odd_phrase_take(enrolment, takes, count) : 0;
    if (distant) return distant;
    if (between.likeness_q12 < spkr_limits(model)->least_likeness_q12[mode]) return between.takes;
    return within.likeness_q12 < spkr_limits(model)->least_piece_likeness_q12 ? within.takes : 0;
}

static uint64_t find_other_words(spkr_enrolment *enrolment) {
    const spkr_agreement_limits *limits = spkr_limits(enrolment->model);
    const int digits = enrolment->all.mode == SPKR_CHALLENGE;
    spkr_train_hmms(enrolment->all.word_trainer, enrolment->model, enrolment->all.words, digits ? 10 : 1);
    const spkr_odd_words odd = spkr_find_odd_words(enrolment->all.word_trainer, enrolment->model, enrolment->all.words);
    enrolment->agreement.word_fit_q12 = odd.fit_q12;
    enrolment->agreement.word_lead_q12 = odd.lead_q12;
    enrolment->agreement.closest_fit_q12 = odd.closest_q12;
    /* A digit that can be asked for again costs a second, so less doubt is enough. */
    const int32_t strictness = digits && enrolment->guided ? 2 : 1;
    if (odd.lead_q12 * strictness < limits->least_word_lead_q12[digits]) return (uint64_t)1 << odd.lagging_take;
    const int is_unfit = odd.fit_q12 < limits->least_word_fit_q12[digits] ||
                         (!digits && odd.closest_q12 < limits->least_closest_fit_q12);
    return is_unfit ? (uint64_t)1 << odd.unfit_take : 0;
}

spkr_odd_takes spkr_find_odd_takes(spkr_enrolment *enrolment) {
    const uint64_t other_voice = find_other_voice(enrolment);
    const uint64_t other_words = enrolment->all.words ? find_other_words(enrolment) : 0;
    if (!enrolment->model->calibration.fields) return (spkr_odd_takes){SPKR_MATCH, 0};
    /* Other words also move the voice, and another voice the words, but each far less. */
    const spkr_agreement *agreement = &enrolment->agreement;
    const int blames_words = other_words == other_voice && 4 * agreement->word_lead_q12 < 7 * agreement->voice_lead_q12;
    if (other_voice && !blames_words) return (spkr_odd_takes){SPKR_VOICES_DIFFER, other_voice};
    return (spkr_odd_takes){other_words ? SPKR_WORDS_DIFFER : SPKR_MATCH, other_words};
}
