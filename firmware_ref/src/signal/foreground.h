/* Tells the voice at the microphone from talk behind it, by loudness. */
#ifndef SPKR_FOREGROUND_H
#define SPKR_FOREGROUND_H

#include "../model/model.h"

typedef enum { SPKR_BEHIND, SPKR_NEAREST, SPKR_NEARER } spkr_nearness;

/* SPKR_BEHIND for every frame that is not a vowel. A zeroed spkr_foreground is ready. */
spkr_nearness spkr_foreground_follow(spkr_foreground *foreground, const spkr_settings *settings,
                                     const spkr_frame *frame);

/* Moves an endpointer on by a frame, which was heard this many frames ago. */
void spkr_endpointer_step(spkr_endpointer *endpointer, spkr_nearness nearness, int age);

#endif
