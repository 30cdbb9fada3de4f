/* Where an utterance starts and ends. */
#include "foreground.h"

#define FRAME_MS 10

void spkr_endpointer_step(spkr_endpointer *endpointer, spkr_nearness nearness, int age) {
    endpointer->started |= nearness != SPKR_BEHIND;
    if (nearness == SPKR_NEARER) endpointer->heard_ms = 0;
    if (!endpointer->started || endpointer->heard_ms > INT32_MAX / 2) return;
    endpointer->heard_ms += FRAME_MS;
    endpointer->since_vowel_ms = nearness == SPKR_BEHIND ? endpointer->since_vowel_ms + FRAME_MS : age * FRAME_MS;
}

int spkr_endpointer_push(spkr_endpointer *endpointer, const spkr_model *model, const spkr_frame *frames, size_t count) {
    /* The front end's own idea of the nearest voice may be of someone who spoke before this utterance. */
    for (const spkr_frame *frame = frames; count--; frame++)
        spkr_endpointer_step(endpointer, spkr_foreground_follow(&endpointer->foreground, &model->settings, frame),
                             SPKR_LOOKAHEAD);
    return endpointer->started;
}

int spkr_endpointer_ended(const spkr_endpointer *endpointer, int32_t pause_ms, int32_t longest_ms) {
    return endpointer->started && (endpointer->since_vowel_ms >= pause_ms || endpointer->heard_ms >= longest_ms);
}
