/* An enrolment's state. enrolment.c gathers the takes, and take_checks.c judges them, alone and against each other. */
#ifndef SPKR_ENROLMENT_H
#define SPKR_ENROLMENT_H

#include "addition.h"
#include "../voice/envelope.h"
#include "profile_writer.h"
#include "voice_pieces.h"

#define SPKR_LEAST_FREE_MS 6000

#define SPKR_SAME_WORDS_Q12 1640 /* two different sentences fit each other less well than this */

typedef struct {
    spkr_quality quality;
    int8_t digit;   /* if it says one alone, or -1 */
    int8_t dropped; /* its words no longer count. Its voice, which cannot be taken out of the sums, still does */
    int8_t had_other_talk;
} spkr_take;

struct spkr_enrolment {
    const spkr_model *model;
    spkr_gathered all; /* of the good takes */
    int take_count, finished, has_outside, audio_lost;
    spkr_take takes[SPKR_MOST_TAKES];
    int digit_takes[10], excused[10]; /* a digit may be a take short if one was too faint, or was dropped */
    char digits[SPKR_MOST_TAKE_DIGITS + 1];
    uint8_t *listener_memory;
    size_t listener_size;
    spkr_listener *listener; /* NULL between takes */
    spkr_band_prior prior;   /* for the next take */
    spkr_summary latest;
    int64_t live_bands_sum, steady_sum, talk_sum, signal_sum; /* by milliseconds of speech */
    int32_t speech_ms;
    int16_t *embeddings_q14; /* [take][length] */
    int16_t *outside_q14;
    spkr_pool pool;
    spkr_voice_pieces *pieces; /* only for free speech */
    spkr_sounds *take_sounds;  /* likewise */
    spkr_mixture_sums *take_ubm, *take_svm;
    spkr_envelope envelope;
    spkr_addition *addition; /* only when a profile is extended */
    int guided, bad_takes, takes_with_talk, talked_over, dropped_words, dropped_voices;
};

static inline int16_t *spkr_take_embedding(const spkr_enrolment *enrolment, int take) {
    return enrolment->embeddings_q14 + take * enrolment->model->projection.length;
}

/* Whether what a guided take has heard so far is more than was asked for, or is fainter talk than the speaker's. */
int spkr_hears_other_talk(const spkr_enrolment *enrolment, const spkr_listener *listener);

/* These return SPKR_MATCH if all is well. The second names the take at fault in the progress, if one is. It is stricter
 * if that take `may_be_dropped`, as saying it again costs little. */
spkr_reason spkr_check_take(const spkr_enrolment *enrolment, const spkr_listener *listener);
spkr_reason spkr_check_takes(spkr_enrolment *enrolment, spkr_progress *progress, int may_be_dropped);

#endif
