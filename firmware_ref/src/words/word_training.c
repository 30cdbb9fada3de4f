#include "word_training.h"

#include "../signal/fixed.h"

#define TRAINING_PASSES 6
#define COST_OF_A_BIT 6
#define SKIP_COST 40
#define STEADY_FIT_Q12 \
    4300 /* only beside takes that are this alike does another stand out by its words, and not its mood */
#define NO_FIT_Q12 (-4096)
#define TEMPLATE_STAY_COST 8

static void count_states(spkr_word_trainer *trainer, const spkr_word_takes *takes) {
    int32_t frames[10] = {0}, sayings[10] = {0};
    for (int s = 0; s < takes->segment_count; s++) {
        frames[takes->segments[s].word] += takes->segments[s].length;
        sayings[takes->segments[s].word]++;
    }
    for (int word = 0; word < trainer->words; word++) {
        int32_t states =
            spkr_clamp(frames[word] / (sayings[word] * SPKR_FRAMES_A_STATE), 3, SPKR_MOST_HMM_STATES / trainer->words);
        trainer->first_state[word + 1] = trainer->first_state[word] + states;
    }
}

static void spread_evenly(spkr_word_trainer *trainer, const spkr_segment *segment) {
    const int first = trainer->first_state[segment->word], states = trainer->first_state[segment->word + 1] - first;
    for (int t = 0; t < segment->length; t++)
        trainer->state_of_frame[segment->start + t] = (uint8_t)(first + (2 * t + 1) * states / (2 * segment->length));
}

static uint8_t cost_of_chance(int32_t times, int32_t out_of) {
    return (uint8_t)((spkr_log2_q9((uint64_t)out_of + 2) - spkr_log2_q9((uint64_t)times + 1)) * COST_OF_A_BIT / 512);
}

static void estimate(spkr_word_trainer *trainer, const spkr_word_takes *takes) {
    for (int state = 0; state < trainer->first_state[trainer->words]; state++) {
        int32_t sums[SPKR_WORD_FEATURES] = {0}, frames = 0, stays = 0;
        for (int t = 0; t < takes->kept; t++) {
            if (trainer->state_of_frame[t] != state) continue;
            for (int i = 0; i < SPKR_WORD_FEATURES; i++) sums[i] += takes->frames_q7[t][i];
            frames++;
            stays += t && trainer->state_of_frame[t - 1] == state;
        }
        int16_t mean_q7[SPKR_WORD_FEATURES];
        if (spkr_scale_to_length(sums, SPKR_WORD_FEATURES, 128, mean_q7))
            for (int i = 0; i < SPKR_WORD_FEATURES; i++) trainer->means_q7[state][i] = spkr_saturate8(mean_q7[i]);
        trainer->stay_cost[state] = cost_of_chance(stays, frames);
        trainer->enter_cost[state] = cost_of_chance(frames - stays, frames);
    }
}

static void widen(const int8_t *frame_q7, int16_t *frame_q14) {
    for (int i = 0; i < SPKR_WORD_FEATURES; i++) frame_q14[i] = (int16_t)(frame_q7[i] * 128);
}

/* The best path through a row of states. Returns 0 if the frames are too few to reach its end. */
static int find_path(spkr_word_trainer *trainer, const spkr_model *model, const int8_t *frames_q7, int length,
                     const uint8_t *row, int states) {
    const int32_t unreached = INT32_MAX / 2;
    int32_t paths[SPKR_MOST_STRING_STATES] = {0}, products_q21[SPKR_MOST_HMM_STATES];
    memset(trainer->work.moves, 0, sizeof trainer->work.moves);
    for (int j = 1; j < states; j++) paths[j] = unreached;
    for (int t = 1; t < length; t++) {
        int16_t frame_q14[SPKR_WORD_FEATURES];
        widen(frames_q7 + t * SPKR_WORD_FEATURES, frame_q14);
        model->kernels->matvec8(trainer->means_q7[0], trainer->first_state[trainer->words], frame_q14,
                                SPKR_WORD_FEATURES, products_q21);
        for (int j = states - 1; j >= 0; j--) {
            int32_t least = paths[j] + trainer->stay_cost[row[j]];
            int best_move = 0;
            for (int move = 1; move <= spkr_min(j, 3); move++) {
                int32_t cost = paths[j - move] + trainer->enter_cost[row[j]] + (move - 1) * SKIP_COST;
                if (cost >= least) continue;
                least = cost;
                best_move = move;
            }
            paths[j] = least < unreached ? least + spkr_max(256 - (products_q21[row[j]] >> 13), 0) : unreached;
            trainer->work.moves[t][j / 4] |= (uint8_t)(best_move << (j % 4 * 2));
        }
    }
    return paths[states - 1] < unreached;
}

/* Aligns the segments of one take with their words' states, and moves the boundaries to suit. */
static void align(spkr_word_trainer *trainer, const spkr_model *model, const spkr_word_takes *takes,
                  spkr_segment *segments, int count) {
    uint8_t row[SPKR_MOST_STRING_STATES], segment_of[SPKR_MOST_STRING_STATES];
    int states = 0;
    for (int s = 0; s < count; s++) {
        for (int state = trainer->first_state[segments[s].word]; state < trainer->first_state[segments[s].word + 1];
             state++) {
            segment_of[states] = (uint8_t)s;
            row[states++] = (uint8_t)state;
        }
    }
    const int start = segments[0].start, length = segments[count - 1].start + segments[count - 1].length - start;
    if (!find_path(trainer, model, takes->frames_q7[start], length, row, states)) return;
    for (int s = 0; s < count; s++) segments[s].length = 0;
    for (int t = length - 1, j = states - 1; t >= 0; t--) {
        trainer->state_of_frame[start + t] = row[j];
        segments[segment_of[j]].start = (int16_t)(start + t);
        segments[segment_of[j]].length++;
        j -= trainer->work.moves[t][j / 4] >> (j % 4 * 2) & 3;
    }
}

void spkr_train_hmms(spkr_word_trainer *trainer, const spkr_model *model, spkr_word_takes *takes, int words) {
    trainer->words = words;
    count_states(trainer, takes);
    for (int s = 0; s < takes->segment_count; s++) spread_evenly(trainer, &takes->segments[s]);
    for (int pass = 0; pass < TRAINING_PASSES; pass++) {
        estimate(trainer, takes);
        for (int first = 0, end = 1; first < takes->segment_count; first = end++) {
            while (end < takes->segment_count && takes->segments[end].take == takes->segments[first].take) end++;
            align(trainer, model, takes, takes->segments + first, end - first);
        }
    }
    estimate(trainer, takes);
}

static int32_t fit_to_template_q12(spkr_word_trainer *trainer, const spkr_model *model, const spkr_word_takes *takes,
                                   const spkr_segment *said, const spkr_segment *other) {
    static const uint8_t free_moves[SPKR_MOST_TAKE_FRAMES] = {0};
    spkr_chain chain = {0, (uint16_t)other->length};
    spkr_word_models template = {1, other->length, 0, &chain, takes->frames_q7[other->start], free_moves, free_moves};
    spkr_arena arena = {(uint8_t *)trainer->work.comparing, 0};
    const spkr_word_scratch scratch = spkr_word_scratch_take(&arena, spkr_slot_count(&template));
    spkr_word_search *search = spkr_word_search_create(&arena, &template, NULL, 0);
    for (int t = 0; t < said->length; t++) {
        spkr_word_frame frame = {.speech = 1, .voiced = 1, .foreground = 1, .speech_q8 = 255};
        widen(takes->frames_q7[said->start + t], frame.features_q14);
        spkr_word_search_step(search, model, &frame, &scratch);
    }
    int32_t evidence_q12[SPKR_EVIDENCE_COUNT];
    spkr_word_search_evidence(search, model, evidence_q12);
    return evidence_q12[SPKR_E_DTW_FIT];
}

spkr_odd_words spkr_find_odd_words(spkr_word_trainer *trainer, const spkr_model *model, const spkr_word_takes *takes) {
    const spkr_segment *end = takes->segments + takes->segment_count;
    spkr_odd_words odd = {INT32_MAX, INT32_MAX, NO_FIT_Q12, 0, 0};
    for (const spkr_segment *said = takes->segments; said < end; said++) {
        int32_t own_q12 = NO_FIT_Q12, rival_q12 = NO_FIT_Q12;
        for (const spkr_segment *other = takes->segments; other < end; other++) {
            int32_t *best_q12 = other->word == said->word ? &own_q12 : &rival_q12;
            if (other != said) *best_q12 = spkr_max(*best_q12, fit_to_template_q12(trainer, model, takes, said, other));
        }
        odd.closest_q12 = spkr_max(odd.closest_q12, own_q12);
        if (own_q12 == NO_FIT_Q12 && trainer->words > 1) continue; /* a digit's only take */
        if (own_q12 < odd.fit_q12) {
            odd.fit_q12 = own_q12;
            odd.unfit_take = said->take;
        }
        if (own_q12 - rival_q12 < odd.lead_q12) {
            odd.lead_q12 = own_q12 - rival_q12;
            odd.lagging_take = said->take;
        }
    }
    if (trainer->words == 1) odd.lead_q12 = odd.closest_q12 > STEADY_FIT_Q12 ? odd.fit_q12 - odd.closest_q12 : 0;
    return odd;
}

typedef struct {
    spkr_chain *chains;
    int8_t *means_q7;
    uint8_t *stay_cost, *enter_cost;
} blank_models;

static blank_models add_models(spkr_container *profile, const char *tag, int chains, int states) {
    int32_t *counts = spkr_container_add(profile, tag, spkr_word_models_size(chains, states));
    counts[0] = chains;
    counts[1] = states;
    int8_t *means_q7 = (int8_t *)((spkr_chain *)(counts + 2) + chains);
    uint8_t *costs = (uint8_t *)means_q7 + states * SPKR_WORD_FEATURES;
    return (blank_models){(spkr_chain *)(counts + 2), means_q7, costs, costs + states};
}

/* The first takes of each word. A slow speaker's lose frames evenly until they fit. */
void spkr_write_templates(const spkr_word_trainer *trainer, const spkr_word_takes *takes, spkr_container *profile) {
    const int words = trainer->words;
    const spkr_segment *chosen[SPKR_MOST_CHAINS];
    int chains = 0, frames = 0, states = 0, lengths[SPKR_MOST_CHAINS];
    for (int word = 0; word < words; word++)
        for (int s = 0, found = 0; s < takes->segment_count && found < SPKR_TAKES_WANTED; s++) {
            if (takes->segments[s].word != word) continue;
            chosen[chains++] = &takes->segments[s];
            frames += takes->segments[s].length;
            found++;
        }
    const int room = spkr_min(frames, SPKR_MOST_STATES - SPKR_MOST_CHAINS);
    for (int c = 0; c < chains; c++) states += lengths[c] = (chosen[c]->length * room + frames - 1) / frames;

    blank_models models = add_models(profile, "DTWT", chains, states);
    memset(models.stay_cost, TEMPLATE_STAY_COST, (size_t)states);
    for (int c = 0; c < chains; c++) {
        models.chains[c] = (spkr_chain){chosen[c]->word, (uint16_t)lengths[c]};
        for (int j = 0; j < lengths[c]; j++, models.means_q7 += SPKR_WORD_FEATURES)
            memcpy(models.means_q7, takes->frames_q7[chosen[c]->start + j * chosen[c]->length / lengths[c]],
                   SPKR_WORD_FEATURES);
    }
}

void spkr_write_hmms(const spkr_word_trainer *trainer, spkr_container *profile) {
    const int states = trainer->first_state[trainer->words];
    blank_models models = add_models(profile, "HMMS", trainer->words, states);
    for (int word = 0; word < trainer->words; word++)
        models.chains[word] =
            (spkr_chain){(uint16_t)word, (uint16_t)(trainer->first_state[word + 1] - trainer->first_state[word])};
    memcpy(models.means_q7, trainer->means_q7, (size_t)states * SPKR_WORD_FEATURES);
    memcpy(models.stay_cost, trainer->stay_cost, (size_t)states);
    memcpy(models.enter_cost, trainer->enter_cost, (size_t)states);
}
