#include "visit.h"

#include "decision.h"
#include "evidence.h"

#define MOST_REQUESTS (SPKR_VISIT_TRIES + 2) /* lost audio uses up no try */
#define OWN_AGREEMENT_Q12 820

/* Two people who are both like the profile agree by about the product of their cosines with it. One person's tries
 * agree by more. */
static int is_one_speaker(spkr_try earlier, spkr_try latest, int32_t agreement_q12) {
    const int32_t explained_q12 = spkr_max(earlier.cosine_q12, 0) * spkr_max(latest.cosine_q12, 0) >> 12;
    return earlier.speech_ms && agreement_q12 > explained_q12 + OWN_AGREEMENT_Q12;
}

static unsigned sum_tries(const spkr_try *tries, int latest, const int32_t *agreements_q12, int32_t *evidence_q12) {
    unsigned summed = 1u << latest;
    spkr_try sum = tries[latest];
    int32_t squared_length_q12 = 4096;
    for (int i = 0; i < latest && tries[latest].speech_ms; i++) {
        if (!is_one_speaker(tries[i], tries[latest], agreements_q12[i + latest - 1])) continue;
        /* No earlier try counts as better than the latest, so the owner's is worth no more to a stranger than their
         * own. */
        sum.cosine_q12 += spkr_min(tries[i].cosine_q12, tries[latest].cosine_q12);
        sum.crowding_q12 += tries[i].crowding_q12;
        sum.speech_ms += tries[i].speech_ms;
        squared_length_q12 += 4096;
        for (int j = 0; j <= latest; j++)
            if (summed >> j & 1) squared_length_q12 += 2 * spkr_max(agreements_q12[i + j - 1], OWN_AGREEMENT_Q12);
        summed |= 1u << i;
    }
    if (summed == 1u << latest) return summed;
    const int32_t length_q12 = (int32_t)spkr_sqrt((uint64_t)squared_length_q12 << 12);
    evidence_q12[SPKR_E_COSINE] = sum.cosine_q12 * 4096 / length_q12;
    evidence_q12[SPKR_E_CROWDING] = sum.crowding_q12 * 4096 / length_q12;
    evidence_q12[SPKR_E_SHORTNESS] = spkr_shortness_q12(sum.speech_ms);
    evidence_q12[SPKR_E_LENGTH] = spkr_length_q12(sum.speech_ms);
    return summed;
}

unsigned spkr_visit_sum(const spkr_visit *visit, int number, const spkr_profile *profile, int32_t *evidence_q12) {
    const spkr_model *model = visit->model;
    spkr_try tries[SPKR_VISIT_TRIES];
    for (int i = 0; i <= number; i++) {
        const int32_t cosine_q12 =
            spkr_cosine_q12(model, profile->embedding_q14, visit->embeddings_q14[i], model->projection.length);
        tries[i] = (spkr_try){cosine_q12, visit->crowdings_q12[i], visit->speech_ms[i]};
    }
    return sum_tries(tries, number, visit->agreements_q12, evidence_q12);
}

void spkr_rule_judge_visits(const spkr_rule *rule, uint32_t false_accept_one_in, spkr_result *results,
                            const int32_t *agreements_q12, size_t count) {
    const spkr_standard standard = {rule, false_accept_one_in ? false_accept_one_in : SPKR_DEFAULT_ONE_IN,
                                    rule->matchers & SPKR_USE_WORDS, 1};
    for (size_t visit = 0; visit < count; visit++) {
        spkr_try tries[SPKR_VISIT_TRIES];
        for (int number = 0; number < SPKR_VISIT_TRIES; number++) {
            spkr_result *result = &results[visit * SPKR_VISIT_TRIES + (size_t)number];
            int32_t *evidence_q12 = result->evidence_q12;
            tries[number] = (spkr_try){evidence_q12[SPKR_E_COSINE], evidence_q12[SPKR_E_CROWDING],
                                       result->objection == SPKR_MATCH ? result->quality.speech_ms : 0};
            sum_tries(tries, number, agreements_q12 + visit * SPKR_VISIT_TRIES, evidence_q12);
            spkr_decide(result, standard);
        }
    }
}

size_t spkr_visit_size(size_t claims) { return claims ? sizeof(spkr_visit) : 0; }

spkr_status spkr_visit_init(void *memory, size_t size, size_t claims, spkr_visit **visit) {
    *visit = NULL;
    if (!claims) return SPKR_BAD_ARGUMENT;
    if (!spkr_memory_fits(memory, size, sizeof **visit)) return SPKR_BAD_MEMORY;
    *visit = memset(memory, 0, sizeof **visit);
    (*visit)->claims = claims;
    return SPKR_OK;
}

int spkr_visit_tries_left(const spkr_visit *visit) { return visit->has_opened ? 0 : SPKR_VISIT_TRIES - visit->tries; }

void spkr_visit_forget(spkr_visit *visit) {
    memset(visit->speech_ms, 0, sizeof visit->speech_ms);
    visit->one_speakers = 0;
}

int spkr_visit_has_used(const spkr_visit *visit, int number, const char *prompt) {
    int has_used = 0;
    for (int i = 0; prompt[0] && i < number; i++) has_used |= !memcmp(visit->prompts[i], prompt, SPKR_PROMPT_DIGITS);
    return has_used;
}

spkr_step spkr_visit_next(spkr_visit *visit, uint32_t random, char *prompt) {
    if (visit->has_opened) return SPKR_OPEN;
    const int has_gone = visit->requests && !visit->was_answered;
    if (has_gone || visit->is_hopeless || visit->requests == MOST_REQUESTS || visit->tries == SPKR_VISIT_TRIES)
        return SPKR_REFUSE;
    do spkr_draw_prompt(random++, prompt);
    while (spkr_visit_has_used(visit, visit->tries, prompt));
    visit->requests++;
    visit->was_answered = 0;
    return SPKR_ASK;
}

spkr_status spkr_visit_begin_try(spkr_visit *visit, const spkr_model *model, size_t claims, uint32_t roll,
                                 const char *prompt, int *number) {
    if (!spkr_visit_tries_left(visit)) return SPKR_WRONG_STATE;
    if (claims != visit->claims || (visit->model && (model != visit->model || roll != visit->roll)))
        return SPKR_BAD_ARGUMENT;
    visit->model = model;
    visit->roll = roll;
    *number = visit->tries++;
    memcpy(visit->prompts[*number], prompt, SPKR_PROMPT_DIGITS);
    visit->speech_ms[*number] = 0;
    return SPKR_OK;
}

void spkr_visit_hear(spkr_visit *visit, int number, const spkr_summary *heard, int32_t crowding_q12) {
    const spkr_model *model = visit->model;
    memcpy(visit->embeddings_q14[number], heard->embedding_q14, sizeof heard->embedding_q14);
    visit->crowdings_q12[number] = crowding_q12;
    visit->speech_ms[number] = heard->has_embedding ? heard->quality.speech_ms : 0;
    for (int i = 0; i < number; i++)
        visit->agreements_q12[i + number - 1] =
            spkr_cosine_q12(model, visit->embeddings_q14[i], heard->embedding_q14, model->projection.length);
}

void spkr_visit_end_try(spkr_visit *visit, int number, const spkr_result *best, unsigned summed) {
    const int lost_audio = best->objection == SPKR_AUDIO_LOST, somebody_spoke = best->quality.voiced_ms > 0;
    if ((lost_audio || !somebody_spoke) && visit->tries == number + 1) visit->tries--;
    if (best->objection == SPKR_MATCH) visit->one_speakers = summed;
    else visit->speech_ms[number] = 0;
    visit->was_answered = lost_audio || somebody_spoke;
    visit->has_opened |= best->verdict == SPKR_ACCEPT;
    visit->is_hopeless = best->reason == SPKR_UNCALIBRATED || best->reason == SPKR_ENROL_AGAIN;
}

int spkr_visit_lesson(const spkr_visit *visit, spkr_lesson *lesson) {
    int32_t sums[SPKR_MOST_EMBEDDING] = {0};
    memset(lesson, 0, sizeof *lesson);
    if (!visit->one_speakers) return 0;
    const int length = visit->model->projection.length;
    memcpy(lesson->model_identity, visit->model->identity, sizeof lesson->model_identity);
    for (int number = 0; number < SPKR_VISIT_TRIES; number++) {
        if (!(visit->one_speakers >> number & 1)) continue;
        lesson->speech_ms += visit->speech_ms[number];
        for (int i = 0; i < length; i++) sums[i] += visit->embeddings_q14[number][i];
    }
    return spkr_scale_to_length(sums, length, SPKR_UNIT_Q14, lesson->embedding_q14);
}
