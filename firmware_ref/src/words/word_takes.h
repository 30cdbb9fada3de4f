/* The word frames of an enrolment: collected, trimmed of pauses, and cut into words. */
#ifndef SPKR_WORD_TAKES_H
#define SPKR_WORD_TAKES_H

#include "words.h"

#define SPKR_MOST_WORD_FRAMES (SPKR_ENROLLED_WORD_SECONDS * 50)
#define SPKR_MOST_TAKE_FRAMES 400 /* 8 s of sound, pauses aside */
#define SPKR_MOST_SEGMENTS 120
#define SPKR_LEAST_WORD_FRAMES 4

/* One saying of one word; a phrase is a single word. */
typedef struct {
    int16_t start, length;
    uint8_t word, take;
} spkr_segment;

typedef struct spkr_word_cuts spkr_word_cuts;

typedef struct {
    int8_t frames_q7[SPKR_MOST_WORD_FRAMES][SPKR_WORD_FEATURES];
    int16_t signal_q9[SPKR_MOST_WORD_FRAMES];
    spkr_segment segments[SPKR_MOST_SEGMENTS];
    int kept, count, segment_count; /* frames of good takes, and with the current take's */
    int foreground_end;             /* what follows the nearest voice is left out, as is what comes before it */
    int overflowed;
    int32_t quietest_q9;
    spkr_word_cuts *cuts; /* only for digits */
} spkr_word_takes;

spkr_word_takes *spkr_word_takes_create(spkr_arena *arena, spkr_mode mode);
void spkr_word_takes_begin(spkr_word_takes *takes);
void spkr_word_takes_collect(spkr_word_takes *takes, const spkr_word_frame *frame);

/* Keeps the take and returns SPKR_MATCH, or says why not. digits is empty for a phrase. Frames below
 * `least_signal_q9` are background. */
spkr_reason spkr_word_takes_end(spkr_word_takes *takes, int take, const char *digits, int32_t least_signal_q9);

void spkr_word_takes_drop(spkr_word_takes *takes, int take);

#endif
