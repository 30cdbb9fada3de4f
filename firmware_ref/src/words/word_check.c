#include "word_check.h"

#include "../verdict/evidence.h"

struct spkr_word_replay {
    spkr_word_frame *frames;
    int room, count, searched, has_speech;
    uint32_t from, until;
    const spkr_claimed *claimed; /* whose searches are in the memory, or NULL */
    spkr_word_check check;
    uint8_t *memory;
};

spkr_word_check spkr_word_check_create(spkr_arena *arena, const spkr_claimed *claimed) {
    const char *prompt = claimed->prompt[0] ? claimed->prompt : NULL;
    spkr_word_check check = {NULL, NULL};
    if (claimed->matchers & SPKR_BUILT(SPKR_USE_DTW))
        check.dtw =
            spkr_word_search_create(arena, &claimed->profile->templates, prompt, spkr_weighs_parts(claimed->rule, 0));
    if (claimed->matchers & SPKR_USE_HMM)
        check.hmm =
            spkr_word_search_create(arena, &claimed->profile->hmms, prompt, spkr_weighs_parts(claimed->rule, 1));
    return check;
}

int spkr_word_check_slots(const spkr_claimed *claimed) {
    return spkr_max(claimed->matchers & SPKR_USE_DTW ? spkr_slot_count(&claimed->profile->templates) : 0,
                    claimed->matchers & SPKR_USE_HMM ? spkr_slot_count(&claimed->profile->hmms) : 0);
}

void spkr_word_check_step(spkr_word_check check, const spkr_model *model, const spkr_word_frame *frame,
                          const spkr_word_scratch *scratch) {
    if (check.dtw) spkr_word_search_step(check.dtw, model, frame, scratch);
    if (check.hmm) spkr_word_search_step(check.hmm, model, frame, scratch);
}

void spkr_word_check_evidence(spkr_word_check check, const spkr_model *model, int32_t *evidence_q12) {
    if (check.dtw) spkr_word_search_evidence(check.dtw, model, evidence_q12);
    if (check.hmm) spkr_word_search_evidence(check.hmm, model, evidence_q12);
}

int spkr_word_check_complete(spkr_word_check check) {
    return (!check.dtw || spkr_word_search_complete(check.dtw)) && (!check.hmm || spkr_word_search_complete(check.hmm));
}

spkr_word_replay *spkr_word_replay_create(spkr_arena *arena, size_t check_size, int room) {
    spkr_word_replay *replay = spkr_arena_take(arena, sizeof *replay);
    uint8_t *memory = spkr_arena_take(arena, check_size);
    spkr_word_frame *frames = spkr_arena_take(arena, (size_t)room * sizeof *frames);
    if (replay) *replay = (spkr_word_replay){.frames = frames, .room = room, .until = UINT32_MAX, .memory = memory};
    return replay;
}

void spkr_word_replay_keep(spkr_word_replay *replay, const spkr_word_frame *frame) {
    if (frame->takeover || (!replay->has_speech && replay->count == replay->room / 2)) {
        replay->count = 0;
        replay->claimed = NULL;
    }
    replay->has_speech |= frame->speech;
    if (replay->count < replay->room) replay->frames[replay->count++] = *frame;
}

int spkr_word_replay_is_full(const spkr_word_replay *replay) { return replay->count == replay->room; }

void spkr_word_replay_narrow(spkr_word_replay *replay, uint32_t from, uint32_t until) {
    if (from != replay->from || until != replay->until) replay->claimed = NULL;
    replay->from = from;
    replay->until = until;
}

spkr_word_check spkr_word_replay_for(spkr_word_replay *replay, const spkr_claimed *claimed,
                                     const spkr_word_scratch *scratch) {
    if (replay->claimed != claimed) {
        spkr_arena arena = {replay->memory, 0};
        replay->check = spkr_word_check_create(&arena, claimed);
        replay->claimed = claimed;
        replay->searched = 0;
    }
    while (replay->searched < replay->count) {
        const spkr_word_frame *frame = &replay->frames[replay->searched++];
        if (frame->time >= replay->from && frame->time < replay->until)
            spkr_word_check_step(replay->check, claimed->profile->model, frame, scratch);
    }
    return replay->check;
}
