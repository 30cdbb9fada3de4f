#include "words.h"

#include "../signal/fixed.h"
#include "word_trace.h"

/* Costs are kept as the excess over a path that may use any state at any time. */
#define LAST_WORD_GAIN 256
#define MARGIN_LIMIT 2048
#define HMM_STATES_IN_MEAN 7 /* a state lasts two frames, and a template's one */
#define TYPICAL_STATE_COST 64

/* One place in the prompt. Paths that have followed the prompt so far are kept apart from those that have
 * strayed, so the search ends with the best other prompt as well. */
typedef struct {
    int first_chain, chain_count, first_slot, slot_count; /* of the prompted word */
    int16_t *following; /* the prompted word, entered by paths that follow the prompt */
    int16_t *straying;  /* every word: the prompted one only after a stray, the others from any path */
    spkr_trace *traces; /* for each slot of `following`, or NULL */
} position;

struct spkr_word_search {
    spkr_word_models models;
    int position_count, slot_count;
    position positions[SPKR_MOST_TAKE_DIGITS];
    int16_t followed[SPKR_MOST_TAKE_DIGITS + 1], strayed[SPKR_MOST_TAKE_DIGITS + 1]; /* between the words */
    spkr_trace traces[SPKR_MOST_TAKE_DIGITS + 1];                                    /* of `followed` */
    int32_t peak_q9, expected_states, spoken_q8;
    int64_t filler_sum, free_sum;
};

int spkr_count_digits(const char *text) {
    int count = 0;
    while (text && count <= SPKR_MOST_TAKE_DIGITS && text[count] >= '0' && text[count] <= '9') count++;
    return count && count <= SPKR_MOST_TAKE_DIGITS && !text[count] ? count : 0;
}

int spkr_word_models_read(spkr_word_models *models, const spkr_container *file, int is_hmm, spkr_mode mode) {
    size_t size;
    const int32_t *counts = spkr_container_find(file, is_hmm ? "HMMS" : "DTWT", &size);
    if (size < 2 * sizeof *counts || counts[0] < 1 || counts[0] > SPKR_MOST_CHAINS || counts[1] < 1 ||
        counts[1] > SPKR_MOST_STATES || size != spkr_word_models_size(counts[0], counts[1]))
        return 0;
    models->is_hmm = is_hmm;
    models->chain_count = counts[0];
    models->state_count = counts[1];
    models->chains = (const spkr_chain *)(counts + 2);
    models->means_q7 = (const int8_t *)(models->chains + counts[0]);
    models->stay_cost = (const uint8_t *)models->means_q7 + counts[1] * SPKR_WORD_FEATURES;
    models->enter_cost = models->stay_cost + counts[1];
    int states = 0, word = -1;
    for (int c = 0; c < models->chain_count; c++) {
        if (!models->chains[c].length || (models->chains[c].word != word && models->chains[c].word != word + 1))
            return 0;
        word = models->chains[c].word;
        states += models->chains[c].length;
    }
    return states == models->state_count && word == (mode == SPKR_CHALLENGE ? 9 : 0);
}

spkr_word_scratch spkr_word_scratch_take(spkr_arena *arena, int slots) {
    int16_t *rows[5];
    for (int i = 0; i < 5; i++) rows[i] = spkr_arena_take(arena, (size_t)slots * sizeof(int16_t));
    return (spkr_word_scratch){{rows[0], rows[1], rows[2]}, rows[3], rows[4]};
}

static void restart(spkr_word_search *search) {
    for (int p = 0; p < search->position_count; p++) {
        const position *place = &search->positions[p];
        for (int i = 0; i < place->slot_count; i++) place->following[i] = SPKR_UNREACHED;
        for (int i = 0; place->straying && i < search->slot_count; i++) place->straying[i] = SPKR_UNREACHED;
        search->followed[p + 1] = search->strayed[p + 1] = SPKR_UNREACHED;
    }
    search->followed[0] = 0;
    search->strayed[0] = SPKR_UNREACHED;
    search->traces[0] = (spkr_trace){.recent_state_q4 = TYPICAL_STATE_COST * 16};
    search->peak_q9 = SPKR_SILENCE_Q9;
    search->filler_sum = search->free_sum = search->spoken_q8 = 0;
}

spkr_word_search *spkr_word_search_create(spkr_arena *arena, const spkr_word_models *models, const char *prompt,
                                          int traced) {
    spkr_word_search *search = spkr_arena_take(arena, sizeof *search), made = {.models = *models};
    made.position_count = prompt ? spkr_count_digits(prompt) : 1;
    made.slot_count = spkr_slot_count(models);
    for (int p = 0; p < made.position_count; p++) {
        position *place = &made.positions[p];
        for (int c = 0, word = prompt ? prompt[p] - '0' : 0; c < models->chain_count; c++) {
            int slots = SPKR_CHAIN_GUARD + models->chains[c].length;
            if (models->chains[c].word < word) {
                place->first_chain++;
                place->first_slot += slots;
            } else if (models->chains[c].word == word) {
                place->chain_count++;
                place->slot_count += slots;
            }
        }
        place->following = spkr_arena_take(arena, (size_t)place->slot_count * sizeof(int16_t));
        if (prompt) place->straying = spkr_arena_take(arena, (size_t)made.slot_count * sizeof(int16_t));
        if (traced) place->traces = spkr_arena_take(arena, (size_t)place->slot_count * sizeof(spkr_trace));
        made.expected_states += place->slot_count / place->chain_count - SPKR_CHAIN_GUARD;
    }
    if (!search) return NULL;
    *search = made;
    restart(search);
    return search;
}

static int32_t filler_cost(spkr_word_search *search, const spkr_settings *settings, const spkr_word_frame *frame) {
    const int32_t quiet = settings->quiet_filler_cost, loud = settings->loud_filler_cost;
    search->peak_q9 =
        spkr_max(search->peak_q9 - settings->word_peak_decay_q9, frame->voiced ? frame->signal_q9 : SPKR_SILENCE_Q9);
    if (!frame->foreground || frame->behind) return quiet;
    int32_t above_noise_q9 = frame->voiced ? INT16_MAX : frame->above_noise_q9 - SPKR_DB(3);
    int32_t prominence_q9 = spkr_min(above_noise_q9, frame->signal_q9 - search->peak_q9 + SPKR_DB(32));
    const int32_t above_quiet = spkr_clamp((loud - quiet) * prominence_q9 / SPKR_DB(12), 0, loud - quiet);
    search->spoken_q8 = spkr_min(search->spoken_q8 + frame->speech_q8 * above_quiet / (loud - quiet), INT32_MAX / 2);
    return quiet + (settings->most_speech_percent ? above_quiet * frame->speech_q8 / 255 : above_quiet);
}

/* Fills the scratch with what each move into each state costs, and returns the least cost of all. */
static int32_t price_states(const spkr_word_search *search, const spkr_model *model, const spkr_word_frame *frame,
                            int32_t filler, const spkr_word_scratch *scratch) {
    enum { CHUNK = 64 };
    const spkr_word_models *models = &search->models;
    int16_t *costs = scratch->costs;
    /* Away from speech no state may beat a pause, or the length of a silence would change the score. */
    const int32_t floor = frame->speech && !frame->behind ? 0 : filler;
    int32_t least = filler;
    for (int start = 0; start < models->state_count; start += CHUNK) {
        int32_t products_q21[CHUNK];
        int rows = spkr_min(CHUNK, models->state_count - start);
        model->kernels->matvec8(models->means_q7 + start * SPKR_WORD_FEATURES, rows, frame->features_q14,
                                SPKR_WORD_FEATURES, products_q21);
        for (int i = 0; i < rows; i++) {
            int32_t cost = spkr_min(spkr_max(256 - (products_q21[i] >> 13), floor), 512);
            costs[start + i] = (int16_t)cost;
            least = spkr_min(least, cost);
        }
    }
    for (int c = 0, state = 0, slot = 0; c < models->chain_count; c++) {
        for (int i = 0; i < SPKR_CHAIN_GUARD; i++, slot++)
            scratch->moves.stay[slot] = scratch->moves.enter[slot] = scratch->moves.pass[slot] = 0;
        const int length = models->chains[c].length;
        for (int i = 0; i < length; i++) {
            int32_t cost = costs[state + i];
            scratch->moves.stay[slot + i] = (int16_t)(spkr_min(cost + models->stay_cost[state + i], filler) - least);
            scratch->moves.enter[slot + i] = (int16_t)(cost + models->enter_cost[state + i] - least);
            scratch->moves.pass[slot + i] = (int16_t)(model->settings.skip_cost + cost / 4);
        }
        state += length;
        slot += length;
    }
    return least;
}

static inline int16_t lesser(int16_t a, int16_t b) { return a < b ? a : b; }

/* Advances a run of chains. Those of the prompted word are entered at one cost and the others at another.
 * Returns the least cost at the end of any. */
static int16_t advance_chains(const spkr_word_search *search, const spkr_model *model, const position *place, int whole,
                              int16_t entry, int16_t other_entry, const spkr_word_scratch *scratch) {
    int16_t *slots = whole ? place->straying : place->following, least = SPKR_UNREACHED;
    const int first = whole ? 0 : place->first_chain,
              end = whole ? search->models.chain_count : first + place->chain_count;
    const spkr_chain *chains = search->models.chains;
    for (int c = first, slot = 0; c < end; slot += SPKR_CHAIN_GUARD + chains[c++].length) {
        slots[slot] = slots[slot + 1] = SPKR_UNREACHED;
        slots[slot + 2] = chains[c].word == chains[place->first_chain].word ? entry : other_entry;
    }
    model->kernels->advance(&scratch->moves, whole ? 0 : place->first_slot,
                            whole ? search->slot_count : place->slot_count, slots, scratch->spare);
    for (int c = first, slot = 0; c < end; c++) {
        slot += SPKR_CHAIN_GUARD + chains[c].length;
        least = lesser(least, slots[slot - 1]);
    }
    return least;
}

/* Must come just before the prompted word advances, as it reads the slots and makes the same choices. */
static void trace_position(spkr_word_search *search, int p, int32_t pause, int32_t base,
                           const spkr_word_scratch *scratch) {
    const position *place = &search->positions[p];
    const spkr_moves *moves = &scratch->moves;
    int32_t least = search->followed[p + 1] + pause;
    spkr_trace *after = &search->traces[p + 1];
    *after =
        p + 1 < search->position_count ? spkr_trace_inside(*after, pause, base) : spkr_trace_outside(*after, pause);
    int state = place->first_slot - SPKR_CHAIN_GUARD * place->first_chain;
    for (int c = 0, slot = SPKR_CHAIN_GUARD; c < place->chain_count; c++) {
        const int length = search->models.chains[place->first_chain + c].length, at = place->first_slot + slot;
        place->following[slot - 1] = search->followed[p];
        spkr_traced_chain chain = {place->following + slot,
                                   moves->stay + at,
                                   moves->enter + at,
                                   moves->pass + at,
                                   scratch->costs + state,
                                   length,
                                   HMM_STATES_IN_MEAN * (search->models.is_hmm ? 1 : 2),
                                   base};
        int32_t cost;
        const spkr_trace leaving = spkr_trace_chain(&chain, search->traces[p], place->traces + slot, &cost);
        if (cost < least) {
            least = cost;
            *after = leaving;
        }
        state += length;
        slot += SPKR_CHAIN_GUARD + length;
    }
}

void spkr_word_search_step(spkr_word_search *search, const spkr_model *model, const spkr_word_frame *frame,
                           const spkr_word_scratch *scratch) {
    if (frame->takeover) restart(search);
    const int32_t filler = filler_cost(search, &model->settings, frame),
                  least = price_states(search, model, frame, filler, scratch), pause = filler - least;
    search->filler_sum += filler - model->settings.quiet_filler_cost;
    search->free_sum += least - model->settings.quiet_filler_cost;
    for (int p = search->position_count - 1; p >= 0; p--) {
        const position *place = &search->positions[p];
        int16_t followed = search->followed[p], strayed = search->strayed[p];
        /* A longer string is a rival too, so the last place may be entered again from its own end. */
        if (p == search->position_count - 1 && model->settings.extra_digit_cost)
            strayed = (int16_t)spkr_min(
                strayed, lesser(search->followed[p + 1], search->strayed[p + 1]) + model->settings.extra_digit_cost);
        if (place->traces) trace_position(search, p, pause, least - model->settings.quiet_filler_cost, scratch);
        search->followed[p + 1] = lesser(advance_chains(search, model, place, 0, followed, SPKR_UNREACHED, scratch),
                                         (int16_t)(search->followed[p + 1] + pause));
        if (place->straying)
            search->strayed[p + 1] =
                lesser(advance_chains(search, model, place, 1, strayed, lesser(followed, strayed), scratch),
                       (int16_t)(search->strayed[p + 1] + pause));
    }
    search->followed[0] = lesser((int16_t)(search->followed[0] + pause), SPKR_UNREACHED);
    search->traces[0] = spkr_trace_outside(search->traces[0], pause);
}

int spkr_word_search_complete(const spkr_word_search *search) {
    const int16_t *end = search->followed + search->position_count;
    return end[0] + LAST_WORD_GAIN < end[-1] && end[0] < search->strayed[search->position_count];
}

int spkr_word_search_has_all_words(const spkr_word_search *search) {
    const int end = search->position_count;
    return lesser(search->followed[end], search->strayed[end]) + LAST_WORD_GAIN <
           lesser(search->followed[end - 1], search->strayed[end - 1]);
}

/* Or a recording of the owner could lend its voice to a stranger's words. */
static int heard_much_else(const spkr_word_search *search, const spkr_settings *settings) {
    const int32_t expected = search->expected_states * (search->models.is_hmm ? SPKR_FRAMES_A_STATE : 1);
    return settings->most_speech_percent && search->spoken_q8 / 255 > expected * settings->most_speech_percent / 100;
}

void spkr_word_search_evidence(const spkr_word_search *search, const spkr_model *model, int32_t *evidence_q12) {
    const int end = search->position_count, is_hmm = search->models.is_hmm;
    const int32_t excess = search->followed[end], lead = search->strayed[end] - excess;
    evidence_q12[is_hmm ? SPKR_E_HMM_FIT : SPKR_E_DTW_FIT] =
        spkr_clamp(4096 - (search->free_sum + excess) * 4096 / (search->filler_sum + model->settings.loud_filler_cost),
                   -4096, 8192);
    evidence_q12[is_hmm ? SPKR_E_HMM_ORDER : SPKR_E_DTW_ORDER] =
        excess < SPKR_UNREACHED && !heard_much_else(search, &model->settings)
            ? spkr_min(excess * 16 / search->expected_states, 4095)
            : 4096;
    evidence_q12[is_hmm ? SPKR_E_HMM_MARGIN : SPKR_E_DTW_MARGIN] =
        search->positions->straying ? spkr_clamp(lead, -MARGIN_LIMIT, MARGIN_LIMIT / 2) * (4096 / MARGIN_LIMIT) : 0;
    if (search->positions->straying)
        evidence_q12[is_hmm ? SPKR_E_HMM_LAST : SPKR_E_DTW_LAST] =
            spkr_clamp(lesser(search->followed[end - 1], search->strayed[end - 1]) - excess, -MARGIN_LIMIT / 2,
                       MARGIN_LIMIT / 2) *
            (4096 / MARGIN_LIMIT);
    if (!search->positions->traces) return;
    evidence_q12[is_hmm ? SPKR_E_HMM_MISSING : SPKR_E_DTW_MISSING] = search->traces[end].worst_state_q4;
    evidence_q12[is_hmm ? SPKR_E_HMM_EXTRA : SPKR_E_DTW_EXTRA] = search->traces[end].worst_excess_q4;
    evidence_q12[is_hmm ? SPKR_E_HMM_MEAN : SPKR_E_DTW_MEAN] =
        search->traces[end].state_sum * 128 / search->expected_states;
    evidence_q12[is_hmm ? SPKR_E_HMM_UNEXPLAINED : SPKR_E_DTW_UNEXPLAINED] = search->traces[end].worst_paid_q4;
}
