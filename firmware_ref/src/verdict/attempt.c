/* Sets up an attempt, and scores its utterance frame by frame. */
#include "../voice/envelope.h"
#include "decision.h"
#include "judging.h"

#define LONGEST_USEFUL_SPEECH_MS 8000
#define MOST_CLAIMS 100000
#define MOST_SEARCHED_AT_ONCE 32
#define REPLAYED_FRAMES 1000
#define REPLAYED_FRAMES_IN_A_CROWD 3000
#define MOST_PARTS 7 /* the whole, two sides, and two sides of each */

/* The pauses that end an utterance. Right words end it at once. */
#define FINISHED_PAUSE_MS 1000
#define PHRASE_PAUSE_MS 1600
#define BETWEEN_DIGITS_MS 3500
#define LONGEST_UTTERANCE_MS 15000

/* Early in a pause the words must pass by a lead, as the search has yet to hear their very end. */
#define WORDS_OVER_LEAD_Q12 2048
#define SETTLED_PAUSE_MS 320
#define SETTLED_WORD_FRAMES 24 /* words that pass for so long are over, whatever else is heard */

/* Early looks come at fixed amounts of speech, and each may spend only a twentieth of the false-accept rate. */
#define LOOK_STRICTNESS 20
#define HOPELESS_Q12 (-6 * 4096)
static const int32_t look_frames[] = {150, 250, 400, 600};

struct spkr_attempt {
    spkr_hearing hearing;
    spkr_listener *listener;
    spkr_rule rules[SPKR_MODES];
    int matchers, all_free;
    uint32_t one_in, crowd; /* the false-accept rate, and how many share it */
    spkr_envelope envelope;
    spkr_mixture_sums *svm_sums;
    int16_t *outside_q14;
    size_t best, looks;
    int passing_frames, sought_the_speaker;
    int enough, gave_up, was_pausing, has_all_words, finished;
};

static void take_outside_vector(spkr_hearing *hearing, const int16_t *vector_q14) {
    hearing->outside_q14 = vector_q14;
    hearing->outside_crowding_q12 = spkr_crowding_q12(hearing->model, hearing->model->outside_cohort, vector_q14);
}

/* NULL for the whole utterance. */
static void summarise(spkr_attempt *attempt, const spkr_span *part) {
    spkr_hearing *hearing = &attempt->hearing;
    const spkr_model *model = hearing->model;
    hearing->is_a_part = SPKR_WITH_STRETCHES && part;
    if (hearing->is_a_part) spkr_listener_summarise_span(attempt->listener, *part, &hearing->heard);
    else spkr_listener_summarise(attempt->listener, &hearing->heard);
    if (hearing->replay && hearing->is_a_part)
        spkr_word_replay_narrow(hearing->replay, spkr_stretch_time(attempt->listener->stretches, part->first),
                                spkr_stretch_time(attempt->listener->stretches, part->end));
    else if (hearing->replay) spkr_word_replay_narrow(hearing->replay, 0, UINT32_MAX);
    hearing->crowding_q12 = spkr_crowding_q12(model, model->cohort, hearing->heard.embedding_q14);
    if (model->outside_cohort && !model->outside_length) take_outside_vector(hearing, hearing->heard.embedding_q14);
    if (SPKR_WITH_CLASSICAL && hearing->supervector)
        spkr_make_supervector(model, attempt->svm_sums, hearing->supervector);
    if (hearing->visit) spkr_visit_hear(hearing->visit, hearing->try_number, &hearing->heard, hearing->crowding_q12);
}

/* Where the voice changes, the utterance is cut without regard to any claim. Returns 1 if there is only the whole. */
static int list_parts(spkr_attempt *attempt, spkr_span *parts) {
    spkr_stretches *stretches = attempt->listener->stretches;
    const spkr_word_replay *replay = attempt->hearing.replay;
    attempt->hearing.has_voices = 0;
    if (!SPKR_WITH_STRETCHES || !stretches || (replay && spkr_word_replay_is_full(replay))) return 1;
    int count = 1;
    parts[0] = spkr_stretches_all(stretches);
    for (int n = 0; n < count && count < MOST_PARTS; n++) {
        const spkr_change change = spkr_find_change_of_voice(stretches, parts[n]);
        if (!change.at) continue;
        attempt->hearing.has_voices |= change.is_plain;
        parts[count++] = (spkr_span){parts[n].first, change.at};
        parts[count++] = (spkr_span){change.at, parts[n].end};
    }
    return count;
}

/* Summarises the part whose words pass and whose voice fits best, or else the whole. Returns whether it is a part. */
static int find_speaker(spkr_attempt *attempt) {
    spkr_hearing *hearing = &attempt->hearing;
    spkr_span parts[MOST_PARTS];
    const int count = list_parts(attempt, parts);
    int32_t best_q12 = INT32_MIN;
    int best = 0, passing = 0;
    hearing->chances = 1;
    uint32_t with_words = 0; /* a bit for each stretch that begins a part whose words pass */
    for (int n = count - 1; count > 1 && n >= 0; n--) {
        /* What surrounds such a part only adds another voice to it. */
        if (with_words % (1u << parts[n].end) >> parts[n].first) continue;
        summarise(attempt, n ? &parts[n] : NULL);
        const int32_t lead_q12 = spkr_best_lead_q12(hearing);
        passing += lead_q12 > INT32_MIN || hearing->count > MOST_SEARCHED_AT_ONCE;
        if (lead_q12 > INT32_MIN && !attempt->all_free) with_words |= 1u << parts[n].first;
        if (lead_q12 <= best_q12) continue;
        best_q12 = lead_q12;
        best = n;
    }
    hearing->chances = (uint32_t)spkr_max(passing, 1);
    summarise(attempt, best ? &parts[best] : NULL);
    return best != 0;
}

static void look(spkr_attempt *attempt) {
    const spkr_hearing *hearing = &attempt->hearing;
    int hopeless = attempt->looks++ > 1; /* or it may have heard only a device's reply */
    spkr_listener_catch_up(attempt->listener);
    find_speaker(attempt);
    for (size_t i = 0; i < hearing->count && !attempt->enough; i++) {
        const spkr_claim_state *claim = &hearing->claims[i];
        spkr_result result;
        spkr_judge_claim(hearing, claim, &result);
        attempt->enough = result.verdict == SPKR_ACCEPT &&
                          result.score_q12 > spkr_threshold_q12(claim->claimed.rule,
                                                                hearing->one_in * hearing->chances * LOOK_STRICTNESS);
        hopeless &= result.score_q12 < HOPELESS_Q12;
    }
    attempt->gave_up = hopeless && !attempt->enough;
    attempt->enough |= hopeless;
}

static void forget_speech(void *receiver) {
    spkr_attempt *attempt = receiver;
    const spkr_hearing *hearing = &attempt->hearing;
    for (size_t i = 0; i < hearing->count; i++) hearing->claims[i].vq_sum_q9 = hearing->claims[i].gmm_sum_q9 = 0;
    if (attempt->svm_sums)
        memset(attempt->svm_sums, 0, (size_t)hearing->model->svm_gmm.mixtures * sizeof *attempt->svm_sums);
}

static void score_speech(void *receiver, const spkr_frame *heard) {
    const int16_t *cepstra_q8 = heard->cepstra_q8;
    int16_t envelope_q8[SPKR_CEPSTRA];
    spkr_attempt *attempt = receiver;
    const spkr_hearing *hearing = &attempt->hearing;
    const spkr_model *model = hearing->model;
    spkr_gmm_frame frame;
    int32_t background_q9 = 0;
    if (attempt->matchers & SPKR_BUILT(SPKR_USE_SVM)) {
        spkr_gmm_analyse(model, &model->svm_gmm, cepstra_q8, &frame);
        spkr_gmm_accumulate(attempt->svm_sums, &frame);
    }
    if (attempt->matchers & SPKR_BUILT(SPKR_USE_GMM)) spkr_gmm_analyse(model, &model->ubm, cepstra_q8, &frame);
    if (attempt->matchers & SPKR_BUILT(SPKR_USE_VQ)) {
        spkr_envelope_push(&attempt->envelope, model, heard, envelope_q8);
        background_q9 = spkr_vq_log_distortion_q9(model, model->background, envelope_q8);
    }
    for (size_t i = 0; (attempt->matchers & SPKR_BUILT(SPKR_USE_GMM | SPKR_USE_VQ)) && i < hearing->count; i++) {
        spkr_claim_state *claim = &hearing->claims[i];
        if (claim->claimed.matchers & SPKR_BUILT(SPKR_USE_GMM))
            claim->gmm_sum_q9 +=
                spkr_clamp(spkr_gmm_log_ratio_q9(model, &frame, claim->claimed.profile->gmm), -32768, 32767);
        if (claim->claimed.matchers & SPKR_BUILT(SPKR_USE_VQ))
            claim->vq_sum_q9 +=
                background_q9 -
                spkr_vq_log_distortion_q9(model, spkr_view_codebook(claim->claimed.profile->codebook, SPKR_CODEWORDS),
                                          envelope_q8);
    }

    int32_t frames = attempt->listener->meter.speech.frames;
    int may_look =
        attempt->all_free && !model->outside_length && attempt->looks < sizeof look_frames / sizeof *look_frames;
    if (may_look && !attempt->enough && !attempt->finished && frames == look_frames[attempt->looks]) look(attempt);
    attempt->enough |= frames * 10 >= LONGEST_USEFUL_SPEECH_MS;
}

/* Only the words decide when to stop, so the voice is still judged once. */
static void check_for_the_end(spkr_attempt *attempt, int pausing) {
    spkr_hearing *hearing = &attempt->hearing;
    const spkr_claim_state *first = hearing->claims, *end = first + hearing->count;
    const int is_settled = pausing && spkr_attempt_pause_ms(attempt) >= SETTLED_PAUSE_MS;
    const int is_a_crowd = hearing->count > MOST_SEARCHED_AT_ONCE;
    if (is_a_crowd && !pausing) return;
    if (is_a_crowd && !attempt->was_pausing) {
        summarise(attempt, NULL);
        attempt->best = spkr_compare_voices(hearing);
    }
    if (is_a_crowd) {
        first += attempt->best;
        end = first + 1;
    }
    hearing->heard.quality = spkr_meter_read(hearing->meter);
    if (pausing && !attempt->was_pausing)
        spkr_meter_conditions(hearing->meter, hearing->model, &hearing->heard.conditions);
    int passes = 0;
    attempt->has_all_words = 1;
    for (const spkr_claim_state *claim = first; claim < end; claim++) {
        const spkr_word_check words = spkr_claim_words(hearing, claim);
        if (!words.dtw && !words.hmm) continue;
        const int32_t lead_q12 = claim->claimed.rule->matchers ? spkr_claim_word_lead_q12(hearing, claim) : -1;
        passes |= lead_q12 >= 0;
        attempt->has_all_words &= spkr_word_search_has_all_words(words.hmm ? words.hmm : words.dtw);
        attempt->enough |=
            pausing && lead_q12 >= (is_settled ? 0 : WORDS_OVER_LEAD_Q12) && spkr_word_check_complete(words);
    }
    attempt->passing_frames = passes ? attempt->passing_frames + 1 : 0;
    attempt->enough |= attempt->passing_frames >= SETTLED_WORD_FRAMES;
    if (is_settled && !attempt->sought_the_speaker && !attempt->enough && !is_a_crowd && attempt->has_all_words) {
        attempt->enough = find_speaker(attempt);
        summarise(attempt, NULL);
        attempt->sought_the_speaker = 1;
    }
    attempt->sought_the_speaker &= is_settled;
}

static void score_words(void *receiver, const spkr_word_frame *frame) {
    spkr_attempt *attempt = receiver;
    const spkr_hearing *hearing = &attempt->hearing;
    const int has_begun = spkr_attempt_pause_ms(attempt) >= 0;
    if (hearing->replay) spkr_word_replay_keep(hearing->replay, frame);
    for (size_t i = 0; i < hearing->count; i++)
        spkr_word_check_step(hearing->claims[i].words, hearing->model, frame, &hearing->word_scratch);
    if (has_begun && !attempt->finished && !attempt->enough) check_for_the_end(attempt, frame->pausing);
    attempt->was_pausing = has_begun && frame->pausing;
}

/* With no matchers for a backend that only gathers evidence. */
static void find_rules(const spkr_model *model, spkr_backend backend, spkr_rule rules[SPKR_MODES]) {
    for (int mode = 0; mode < SPKR_MODES; mode++)
        spkr_model_rule(model, (spkr_mode)mode, (unsigned)backend < SPKR_CALIBRATED_BACKENDS ? (int)backend : -1,
                        &rules[mode]);
}

static spkr_status check_claim(const spkr_model *model, const spkr_attempt_options *options, const spkr_rule *rules,
                               const spkr_claim *claim) {
    if (!claim->profile) return SPKR_BAD_ARGUMENT;
    if (claim->profile->model != model) return SPKR_OTHER_MODEL;
    spkr_mode mode = spkr_profile_mode(claim->profile);
    if (mode == SPKR_CHALLENGE ? spkr_count_digits(claim->prompt) != SPKR_PROMPT_DIGITS : claim->prompt != NULL)
        return SPKR_BAD_PROMPT;
    const spkr_rule *rule = &rules[mode];
    if (!rule->matchers)
        return options->backend == SPKR_BACKEND_EVIDENCE || options->backend == SPKR_BACKEND_DEFAULT ? SPKR_OK
                                                                                                     : SPKR_UNSUPPORTED;
    if (rule->matchers & ~claim->profile->matchers) return SPKR_UNSUPPORTED;
    const uint32_t one_in = options->false_accept_one_in;
    return one_in > SPKR_DEFAULT_ONE_IN && one_in > rule->rarest_one_in ? SPKR_UNSUPPORTED_RATE : SPKR_OK;
}

static spkr_status check(const spkr_model *model, const spkr_attempt_options *options, const spkr_claim *claims,
                         size_t count) {
    if (!spkr_rate_supported(options->rate)) return SPKR_BAD_RATE;
    if (!claims || !count || count > MOST_CLAIMS || options->crowd > MOST_CLAIMS ||
        (options->false_accept_one_in && options->false_accept_one_in < 10))
        return SPKR_BAD_ARGUMENT;
    spkr_status status = SPKR_OK;
    spkr_rule rules[SPKR_MODES];
    find_rules(model, options->backend, rules);
    for (size_t i = 0; i < count && status == SPKR_OK; i++) status = check_claim(model, options, rules, &claims[i]);
    return status;
}

/* In a crowd, only an even sample of the phrases is, to tell how many are alike. */
static int is_searched_live(const spkr_profile *profile, size_t index, size_t count) {
    if (count <= MOST_SEARCHED_AT_ONCE) return 1;
    return spkr_profile_mode(profile) == SPKR_PHRASE && index * MOST_SEARCHED_AT_ONCE % count < MOST_SEARCHED_AT_ONCE;
}

static spkr_attempt *create(spkr_arena *arena, const spkr_model *model, const spkr_attempt_options *options,
                            const spkr_claim *claims, size_t count) {
    spkr_attempt *attempt = spkr_arena_take(arena, sizeof *attempt);
    spkr_attempt made = {.hearing = {.model = model, .count = count, .chances = 1}, .all_free = 1};
    spkr_hearing *hearing = &made.hearing;
    hearing->claims = spkr_arena_take(arena, count * sizeof(spkr_claim_state));
    find_rules(model, options->backend, made.rules);
    size_t check_size = 0;
    int slots = 0;
    for (size_t i = 0; i < count; i++) {
        const spkr_profile *profile = claims[i].profile;
        const spkr_rule *rule = &made.rules[spkr_profile_mode(profile)];
        spkr_claim_state claim = {.claimed = {profile, rule, rule->matchers ? rule->matchers : profile->matchers, ""}};
        spkr_arena counter = {NULL, 0};
        if (claims[i].prompt) memcpy(claim.claimed.prompt, claims[i].prompt, SPKR_PROMPT_DIGITS);
        spkr_word_check_create(&counter, &claim.claimed);
        if (is_searched_live(profile, i, count)) claim.words = spkr_word_check_create(arena, &claim.claimed);
        check_size = counter.used > check_size ? counter.used : check_size;
        slots = spkr_max(slots, spkr_word_check_slots(&claim.claimed));
        made.matchers |= claim.claimed.matchers;
        made.all_free &= spkr_profile_mode(profile) == SPKR_FREE;
        if (!attempt) continue;
        claim.claimed.rule = &attempt->rules[spkr_profile_mode(profile)];
        hearing->claims[i] = claim;
    }
    if (made.matchers & SPKR_BUILT(SPKR_USE_SVM)) {
        made.svm_sums = spkr_arena_take(arena, (size_t)model->svm_gmm.mixtures * sizeof(spkr_mixture_sums));
        hearing->supervector = spkr_arena_take(arena, sizeof(spkr_supervector));
    }
    /* The other matchers and an outside embedder can hear only the whole. */
    const int seeks_the_speaker = SPKR_WITH_STRETCHES && !(made.matchers & SPKR_USE_CLASSIC) && !model->outside_length;
    if (check_size && count > MOST_SEARCHED_AT_ONCE)
        hearing->replay = spkr_word_replay_create(arena, check_size, REPLAYED_FRAMES_IN_A_CROWD);
    else if (check_size && seeks_the_speaker)
        hearing->replay = spkr_word_replay_create(arena, check_size, REPLAYED_FRAMES);
    hearing->word_scratch = spkr_word_scratch_take(arena, slots);
    made.outside_q14 = spkr_arena_take(arena, (size_t)spkr_padded_length(model->outside_length) * sizeof(int16_t));
    made.one_in = options->false_accept_one_in ? options->false_accept_one_in : SPKR_DEFAULT_ONE_IN;
    made.crowd = options->crowd ? options->crowd : (uint32_t)count;
    hearing->one_in = (uint64_t)made.one_in * made.crowd;
    const spkr_listener_sinks sinks = {.receiver = attempt,
                                       .wants_cepstra = made.matchers & SPKR_USE_CLASSIC,
                                       .speech = score_speech,
                                       .forget = forget_speech,
                                       .words = made.all_free ? NULL : score_words,
                                       .wants_stretches = seeks_the_speaker};
    made.listener = spkr_listener_create(arena, model, options->rate, sinks);
    if (!attempt) return NULL;
    hearing->meter = &made.listener->meter;
    *attempt = made;
    return attempt;
}

size_t spkr_attempt_size(const spkr_model *model, const spkr_attempt_options *options, const spkr_claim *claims,
                         size_t count) {
    spkr_arena counter = {NULL, 0};
    if (check(model, options, claims, count) == SPKR_OK) create(&counter, model, options, claims, count);
    return counter.used;
}

spkr_status spkr_attempt_init(void *memory, size_t size, const spkr_model *model, const spkr_attempt_options *options,
                              const spkr_claim *claims, size_t count, spkr_attempt **attempt) {
    *attempt = NULL;
    spkr_status status = check(model, options, claims, count);
    if (status != SPKR_OK) return status;
    if (!spkr_memory_fits(memory, size, spkr_attempt_size(model, options, claims, count))) return SPKR_BAD_MEMORY;
    spkr_arena arena = {memory, 0};
    *attempt = create(&arena, model, options, claims, count);
    return SPKR_OK;
}

int spkr_attempt_push(spkr_attempt *attempt, const int32_t *samples, size_t count) {
    if (!attempt->finished) spkr_listener_push(attempt->listener, samples, count);
    return attempt->enough;
}

int32_t spkr_attempt_pause_ms(const spkr_attempt *attempt) {
    const spkr_endpointer *utterance = &attempt->listener->frontend->utterance;
    return utterance->started ? utterance->since_vowel_ms : -1;
}

static int32_t ending_pause_ms(const spkr_attempt *attempt) {
    if (attempt->all_free) return FINISHED_PAUSE_MS;
    if (!attempt->hearing.claims->claimed.prompt[0]) return PHRASE_PAUSE_MS;
    return attempt->has_all_words ? FINISHED_PAUSE_MS : BETWEEN_DIGITS_MS;
}

int spkr_attempt_is_over(const spkr_attempt *attempt) {
    return attempt->enough || attempt->finished || attempt->hearing.audio_lost ||
           spkr_listener_is_over(attempt->listener, ending_pause_ms(attempt), LONGEST_UTTERANCE_MS);
}

int spkr_attempt_gave_up(const spkr_attempt *attempt) { return attempt->gave_up; }

void spkr_attempt_audio_lost(spkr_attempt *attempt) { attempt->hearing.audio_lost = 1; }

void spkr_attempt_prompt_expired(spkr_attempt *attempt) { attempt->hearing.prompt_expired = 1; }

void spkr_attempt_network_outputs(spkr_attempt *attempt, const spkr_network_outputs *outputs) {
    if (attempt->listener->meter.frames) spkr_attempt_audio_lost(attempt);
    else attempt->listener->given = *outputs;
}

spkr_status spkr_attempt_outside_vector(spkr_attempt *attempt, const int32_t *vector, size_t length) {
    const spkr_status status = spkr_take_outside_vector(attempt->hearing.model, vector, length, attempt->outside_q14);
    attempt->hearing.outside_q14 = NULL;
    if (status == SPKR_OK) take_outside_vector(&attempt->hearing, attempt->outside_q14);
    return status;
}

spkr_status spkr_visit_add(spkr_visit *visit, spkr_attempt *attempt) {
    spkr_hearing *hearing = &attempt->hearing;
    if (hearing->visit || attempt->finished || attempt->listener->meter.frames) return SPKR_WRONG_STATE;
    uint32_t roll = 0;
    for (size_t i = 0; i < hearing->count; i++) roll = roll * 31 + hearing->claims[i].claimed.profile->file->checksum;
    const char *prompt = hearing->claims->claimed.prompt;
    const spkr_status status =
        spkr_visit_begin_try(visit, hearing->model, hearing->count, roll, prompt, &hearing->try_number);
    if (status != SPKR_OK) return status;
    hearing->visit = visit;
    hearing->prompt_expired |= spkr_visit_has_used(visit, hearing->try_number, prompt);
    return SPKR_OK;
}

size_t spkr_attempt_finish(spkr_attempt *attempt) {
    spkr_hearing *hearing = &attempt->hearing;
    if (attempt->finished) return attempt->best;
    attempt->finished = 1;
    spkr_listener_finish(attempt->listener);
    find_speaker(attempt);
    if (attempt->crowd > 1) hearing->one_in = (uint64_t)attempt->one_in * spkr_count_rivals(hearing, attempt->crowd);
    attempt->best = spkr_find_best(hearing);
    if (hearing->visit) {
        spkr_result result;
        const unsigned summed = spkr_judge_claim(hearing, &hearing->claims[attempt->best], &result);
        spkr_visit_end_try(hearing->visit, hearing->try_number, &result, summed);
    }
    return attempt->best;
}

spkr_status spkr_attempt_result(const spkr_attempt *attempt, size_t claim, spkr_result *result) {
    const spkr_hearing *hearing = &attempt->hearing;
    memset(result, 0, sizeof *result);
    if (!attempt->finished) return SPKR_WRONG_STATE;
    if (claim >= hearing->count) return SPKR_BAD_ARGUMENT;
    spkr_judge_claim(hearing, &hearing->claims[claim], result);
    /* Audio that is refused anyway need not go through the outside embedder. */
    const int needed_a_vector = result->objection == SPKR_MATCH && result->reason != SPKR_UNCALIBRATED;
    return needed_a_vector && hearing->model->outside_length && !hearing->outside_q14 ? SPKR_BAD_VECTOR : SPKR_OK;
}

static int32_t lead_q12(spkr_candidate candidate) { return candidate.score_q12 - candidate.threshold_q12; }

size_t spkr_attempt_ranking(const spkr_attempt *attempt, spkr_candidate *candidates, size_t room) {
    size_t count = 0;
    for (size_t i = 0; attempt->finished && i < attempt->hearing.count; i++) {
        const spkr_claim_state *claim = &attempt->hearing.claims[i];
        const spkr_candidate candidate = {i, claim->score_q12, claim->threshold_q12};
        if (claim->score_q12 == SPKR_LOWEST_SCORE_Q12) continue;
        size_t at = count;
        count += count < room;
        for (; at && lead_q12(candidate) > lead_q12(candidates[at - 1]); at--)
            if (at < room) candidates[at] = candidates[at - 1];
        if (at < room) candidates[at] = candidate;
    }
    return count;
}

const int16_t *spkr_attempt_embedding_q14(const spkr_attempt *attempt, size_t *length) {
    const spkr_hearing *hearing = &attempt->hearing;
    *length = (size_t)hearing->model->projection.length;
    return attempt->finished && hearing->heard.has_embedding ? hearing->heard.embedding_q14 : NULL;
}
