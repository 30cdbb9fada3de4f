#include "addition.h"

#include "../verdict/decision.h"
#include "../verdict/evidence.h"

#define TAKE_ONE_IN 10 /* this only keeps a stranger's take from hiding among the owner's */
#define DOUBTFUL_ONE_IN 20
#define ALL_ONE_IN 100
#define TAKE_ALLOWANCE_Q12 (2 * 4096) /* one honest take in ten that fails would refuse most additions */
#define LEAST_TELLING_MS 1500
#define WORDS_ALLOWANCE_Q12 (2 * 4096)

struct spkr_addition {
    const spkr_profile *profile;
    spkr_rule rule;
    uint8_t *search_memory;
    spkr_word_scratch scratch;
    spkr_word_search *search; /* NULL if the take's words are not known */
};

static size_t largest_search(const spkr_profile *profile) {
    char digits[SPKR_MOST_TAKE_DIGITS + 1] = {0};
    size_t most = 0;
    for (int digit = 0; digit < 10; digit++) {
        spkr_arena counter = {NULL, 0};
        memset(digits, '0' + digit, SPKR_MOST_TAKE_DIGITS);
        spkr_word_search_create(&counter, &profile->hmms, spkr_profile_mode(profile) == SPKR_CHALLENGE ? digits : NULL,
                                1);
        most = counter.used > most ? counter.used : most;
    }
    return most;
}

spkr_addition *spkr_addition_create(spkr_arena *arena, const spkr_profile *profile) {
    spkr_addition *addition = spkr_arena_take(arena, sizeof *addition), made = {.profile = profile};
    const spkr_mode mode = spkr_profile_mode(profile);
    spkr_model_rule(profile->model, mode, SPKR_ADDING_RULE, &made.rule);
    if (mode != SPKR_FREE) {
        made.search_memory = spkr_arena_take(arena, largest_search(profile));
        made.scratch = spkr_word_scratch_take(arena, spkr_slot_count(&profile->hmms));
    }
    if (addition) *addition = made;
    return addition;
}

void spkr_addition_begin_take(spkr_addition *addition, const char *digits) {
    spkr_arena arena = {addition->search_memory, 0};
    addition->search = digits || spkr_profile_mode(addition->profile) == SPKR_PHRASE
                           ? spkr_word_search_create(&arena, &addition->profile->hmms, digits, 1)
                           : NULL;
}

void spkr_addition_hear_words(spkr_addition *addition, const spkr_word_frame *frame) {
    if (addition->search) spkr_word_search_step(addition->search, addition->profile->model, frame, &addition->scratch);
}

static spkr_result judge(const spkr_addition *addition, const spkr_summary *heard, const spkr_word_search *search,
                         uint64_t one_in) {
    const spkr_profile *profile = addition->profile;
    const spkr_model *model = profile->model;
    const spkr_profile enrolled = spkr_profile_as_enrolled(profile);
    spkr_result result = {.objection = spkr_profile_is_covered(profile) ? SPKR_MATCH : SPKR_ENROL_AGAIN,
                          .hindrance = SPKR_MATCH};
    spkr_gather_voice(&enrolled, heard, spkr_crowding_q12(model, model->cohort, heard->embedding_q14),
                      result.evidence_q12);
    if (search) spkr_word_search_evidence(search, model, result.evidence_q12);
    spkr_decide(&result, (spkr_standard){&addition->rule, one_in, search != NULL, 0});
    return result;
}

spkr_reason spkr_addition_check_take(const spkr_addition *addition, const spkr_summary *take, int shows_the_voice) {
    const spkr_result result = judge(addition, take, addition->search, TAKE_ONE_IN);
    if (result.verdict == SPKR_RETRY) return result.reason;
    if (shows_the_voice && result.score_q12 + TAKE_ALLOWANCE_Q12 <= result.threshold_q12) return SPKR_VOICES_DIFFER;
    return result.word_score_q12 + WORDS_ALLOWANCE_Q12 < result.word_threshold_q12 ? SPKR_WORDS_DIFFER : SPKR_MATCH;
}

/* The owner's speech can carry a stranger's through as a whole. So the pieces that are less like the profile than the
 * mean must pass by themselves. */
static int hides_another_voice(const spkr_addition *addition, const spkr_summary *takes, const spkr_voice_part *pieces,
                               int count) {
    const spkr_model *model = addition->profile->model;
    const int length = model->projection.length;
    int32_t cosines_q12[SPKR_MOST_TAKES], total_q12 = 0, sums[SPKR_MOST_EMBEDDING] = {0};
    for (int n = 0; n < count; n++) {
        cosines_q12[n] = spkr_cosine_q12(model, addition->profile->enrolled_q14, pieces[n].embedding_q14, length);
        total_q12 += cosines_q12[n];
    }
    spkr_summary doubtful = *takes;
    doubtful.quality.speech_ms = 0;
    for (int n = 0; n < count; n++) {
        if (cosines_q12[n] * count >= total_q12) continue;
        doubtful.quality.speech_ms += 100 * pieces[n].tenths;
        for (int i = 0; i < length; i++) sums[i] += pieces[n].embedding_q14[i] * pieces[n].tenths;
    }
    return doubtful.quality.speech_ms >= LEAST_TELLING_MS &&
           spkr_scale_to_length(sums, length, SPKR_UNIT_Q14, doubtful.embedding_q14) &&
           judge(addition, &doubtful, NULL, DOUBTFUL_ONE_IN).verdict != SPKR_ACCEPT;
}

spkr_reason spkr_addition_check_all(const spkr_addition *addition, const spkr_summary *takes,
                                    const spkr_voice_pieces *pieces, uint64_t kept_takes) {
    const spkr_result result = judge(addition, takes, NULL, ALL_ONE_IN);
    if (result.verdict == SPKR_RETRY) return result.reason;
    spkr_voice_part parts[SPKR_MOST_TAKES];
    const int count = spkr_voice_pieces_list(pieces, kept_takes, parts);
    return result.verdict == SPKR_REJECT || hides_another_voice(addition, takes, parts, count) ? SPKR_VOICES_DIFFER
                                                                                               : SPKR_MATCH;
}
