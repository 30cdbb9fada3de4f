/* A profile's voice is its enrolment and the latest few visits, less the one that is least like the rest. A stranger
 * who gets in once is that one, and so teaches nothing. */
#include "../verdict/decision.h"
#include "../verdict/evidence.h"

#define ENROLMENT_WEIGHT 3 /* in lessons */
#define LESSON_ONE_IN 100  /* against the enrolment alone, a lesson passes at this rate, */
#define VOUCHED_ONE_IN 10  /* or at this if someone vouches for it */
#define HOUSEMATE_LEAD_Q12 (2 * 4096)

static int32_t voice_score_q12(const spkr_profile *profile, const spkr_summary *heard, spkr_rule *rule) {
    const spkr_model *model = profile->model;
    int32_t evidence_q12[SPKR_EVIDENCE_COUNT] = {0};
    spkr_model_rule(model, spkr_profile_mode(profile), SPKR_ADDING_RULE, rule);
    spkr_gather_voice(profile, heard, spkr_crowding_q12(model, model->cohort, heard->embedding_q14), evidence_q12);
    return spkr_fuse_q12(rule->voice_weights_q12, evidence_q12);
}

/* It is held against the enrolment, and not against what was learned since, so that lessons cannot lead away. */
static int is_theirs(const spkr_profile *profile, const spkr_lesson *lesson, const spkr_learning_options *options) {
    spkr_summary heard = {.has_embedding = 1, .quality = profile->header->quality};
    if (profile->conditions) heard.conditions = *profile->conditions;
    heard.quality.speech_ms = lesson->speech_ms;
    memcpy(heard.embedding_q14, lesson->embedding_q14, sizeof heard.embedding_q14);
    spkr_rule rule;
    const spkr_profile enrolled = spkr_profile_as_enrolled(profile);
    const int32_t score_q12 = voice_score_q12(&enrolled, &heard, &rule);
    if (!rule.matchers || score_q12 <= spkr_threshold_q12(&rule, options->is_vouched ? VOUCHED_ONE_IN : LESSON_ONE_IN))
        return 0;
    for (size_t i = 0; i < options->housemate_count; i++) {
        if (options->housemates[i]->model != profile->model) continue;
        const spkr_profile housemate = spkr_profile_as_enrolled(options->housemates[i]);
        if (voice_score_q12(&housemate, &heard, &rule) + HOUSEMATE_LEAD_Q12 > score_q12) return 0;
    }
    return 1;
}

static const int8_t *voice_of(const spkr_learned *learned, int length, int lesson) {
    return (const int8_t *)(learned->enrolled_q14 + length) + lesson * length;
}

static void add_voice(int32_t *sums, const int8_t *voice_q8, int length, int sign) {
    for (int i = 0; i < length; i++) sums[i] += voice_q8[i] * 64 * sign;
}

/* Leaves the embedding as it is if the newest lesson is the odd one. */
static void blend(const spkr_model *model, const spkr_learned *learned, int16_t *embedding_q14) {
    const int length = model->projection.length;
    int32_t sums[SPKR_MOST_EMBEDDING], least = INT32_MAX;
    int16_t rest_q14[SPKR_MOST_EMBEDDING];
    int odd = -1;
    for (int i = 0; i < length; i++) sums[i] = learned->enrolled_q14[i] * ENROLMENT_WEIGHT;
    for (int n = 0; n < learned->count; n++) add_voice(sums, voice_of(learned, length, n), length, 1);
    for (int n = 0; n < learned->count; n++) {
        int32_t likeness;
        add_voice(sums, voice_of(learned, length, n), length, -1);
        spkr_scale_to_length(sums, length, SPKR_UNIT_Q14, rest_q14);
        add_voice(sums, voice_of(learned, length, n), length, 1);
        model->kernels->matvec8(voice_of(learned, length, n), 1, rest_q14, length, &likeness);
        if (learned->vouched >> n & 1 || likeness >= least) continue;
        least = likeness;
        odd = n;
    }
    if (odd == 0) return;
    if (odd > 0) add_voice(sums, voice_of(learned, length, odd), length, -1);
    spkr_scale_to_length(sums, length, SPKR_UNIT_Q14, embedding_q14);
}

/* The newest lesson comes first, and the oldest makes way. */
static const spkr_learned *write_lessons(const spkr_profile *profile, const int8_t *newest_q8, int is_vouched,
                                         spkr_container *file) {
    const int length = profile->model->projection.length;
    const int kept = profile->learned ? spkr_min(profile->learned->count, SPKR_MOST_LESSONS - 1) : 0;
    spkr_learned *learned = spkr_container_add(file, "LRND", spkr_learned_size(length, kept + 1));
    int8_t *voices_q8 = (int8_t *)(learned->enrolled_q14 + length);
    learned->count = kept + 1;
    learned->vouched = (kept ? profile->learned->vouched << 1 : 0u) | (is_vouched != 0);
    memcpy(learned->enrolled_q14, profile->enrolled_q14, (size_t)length * sizeof(int16_t));
    memcpy(voices_q8, newest_q8, (size_t)length);
    if (kept) memcpy(voices_q8 + length, voice_of(profile->learned, length, 0), (size_t)(kept * length));
    return learned;
}

/* Or a second copy of a stranger's would survive the first's being left out. */
static int is_known(const spkr_profile *profile, const int8_t *voice_q8) {
    const int length = profile->model->projection.length;
    for (int n = 0; profile->learned && n < profile->learned->count; n++)
        if (!memcmp(voice_of(profile->learned, length, n), voice_q8, (size_t)length)) return 1;
    return 0;
}

spkr_status spkr_profile_learn(const spkr_profile *profile, const spkr_lesson *lesson,
                               const spkr_learning_options *options, void *bytes, size_t *byte_count) {
    static const spkr_learning_options usual = {NULL, 0, 0};
    const spkr_model *model = profile->model;
    const int length = model->projection.length;
    int8_t voice_q8[SPKR_MOST_EMBEDDING];
    *byte_count = 0;
    options = options ? options : &usual;
    if (!bytes || (uintptr_t)bytes % 4) return SPKR_BAD_MEMORY;
    if (lesson) {
        if (memcmp(lesson->model_identity, model->identity, sizeof model->identity)) return SPKR_OTHER_MODEL;
        if (!spkr_is_unit_vector(lesson->embedding_q14, length) || lesson->speech_ms <= 0) return SPKR_DAMAGED;
        for (int i = 0; i < length; i++) voice_q8[i] = spkr_saturate8(spkr_round_shift(lesson->embedding_q14[i], 6));
        if (!spkr_profile_is_covered(profile) || is_known(profile, voice_q8) || !is_theirs(profile, lesson, options))
            return SPKR_OK;
    }
    const size_t spare = lesson ? spkr_learned_size(length, SPKR_MOST_LESSONS) : 0;
    if (!spkr_container_copy(bytes, profile->file, "LRND", SPKR_MOST_PROFILE_BYTES - spare)) return SPKR_BAD_MEMORY;
    const size_t size = (size_t)length * sizeof(int16_t);
    int16_t *embedding_q14 = (int16_t *)spkr_container_exact(bytes, "EMBD", size);
    if (lesson) blend(model, write_lessons(profile, voice_q8, options->is_vouched, bytes), embedding_q14);
    else memcpy(embedding_q14, profile->enrolled_q14, size);
    *byte_count = spkr_container_seal(bytes);
    return SPKR_OK;
}
