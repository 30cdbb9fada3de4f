/* An enrolment's state. enrolment.c gathers the takes, take_checks.c judges each alone, and agreement.c judges them
 * against each other. Nothing of a take is summed for good until the end, so any may still be left out. */
#ifndef SPKR_ENROLMENT_H
#define SPKR_ENROLMENT_H

#include "addition.h"
#include "profile_writer.h"
#include "repeats.h"
#include "voice_split.h"

#define SPKR_LEAST_FREE_MS 6000
#define SPKR_LEAST_PHRASE_MS 800 /* more than one word */

typedef struct {
    spkr_quality quality;
    int32_t live_bands_q12, steady_db_q8, other_talk_q12;
    int32_t spoken_ms;   /* with the speech that only the network can tell from the noise */
    int16_t signal_q9;   /* of its vowels */
    uint8_t reason;      /* SPKR_MATCH, or why it was left out after all */
    uint8_t is_doubtful; /* its words count, but not its voice */
    char digits[SPKR_MOST_TAKE_DIGITS + 1];
} spkr_take;

struct spkr_enrolment {
    const spkr_model *model;
    spkr_gathered all;
    int guided, finished;

    /* The take being heard. */
    uint8_t *listener_memory;
    size_t listener_size;
    spkr_listener *listener; /* NULL between takes */
    spkr_band_prior prior;
    spkr_take current;
    spkr_sounds *take_sounds; /* only for free speech */
    spkr_summary latest;
    int has_outside, audio_lost;

    /* The takes that were good by themselves. */
    int take_count;
    spkr_take takes[SPKR_MOST_TAKES];
    int16_t *embeddings_q14, *outside_q14; /* [take][length] */
    spkr_pool pool;
    spkr_repeats repeats;
    spkr_voice_pieces *pieces; /* NULL for the digits of a new profile */
    spkr_addition *addition;   /* only when a profile is extended */
    spkr_agreement agreement;

    /* What went wrong. */
    int bad_in_a_row, talked_over;
    int disagreeing;          /* takes of another voice or other words */
    spkr_reason disagreement; /* of the latest of those */
    int spoiled[10];          /* takes of the phrase or of each digit that other sound cost */
    int repeats_a_sound;      /* two takes hold the same recording, so any may */
};

static inline int spkr_take_is_kept(const spkr_take *take) { return take->reason == SPKR_MATCH; }

/* A bit for each. */
static inline uint64_t spkr_kept_takes(const spkr_enrolment *enrolment) {
    uint64_t kept = 0;
    for (int take = 0; take < enrolment->take_count; take++)
        kept |= (uint64_t)spkr_take_is_kept(&enrolment->takes[take]) << take;
    return kept;
}

static inline int16_t *spkr_take_embedding(const spkr_enrolment *enrolment, int take) {
    return enrolment->embeddings_q14 + take * enrolment->model->projection.length;
}

/* Whether what a guided take has heard so far is more than was asked for, or is fainter talk than the speaker's. */
int spkr_hears_other_talk(const spkr_enrolment *enrolment, const spkr_listener *listener);

/* Judges the take that has just ended. SPKR_MATCH if all is well. */
spkr_reason spkr_check_take(const spkr_enrolment *enrolment, const spkr_listener *listener);

/* A bit for each take. */
typedef struct {
    spkr_reason reason;
    uint64_t takes;
} spkr_odd_takes;

/* The kept takes that disagree most with the rest, or none and SPKR_MATCH. Each word must have a kept take. This also
 * trains the word models, marks a doubtful take, and writes the agreement. */
spkr_odd_takes spkr_find_odd_takes(spkr_enrolment *enrolment);

#endif
