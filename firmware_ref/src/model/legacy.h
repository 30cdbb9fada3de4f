/* All that the core knows about the files of earlier releases (docs/formats.md). */
#ifndef SPKR_LEGACY_H
#define SPKR_LEGACY_H

#include "model.h"

/* The counts that a "calb" section of version 1 left unsaid. */
extern const int32_t spkr_first_counts[4];

/* What stands in for the settings that a model lacks. */
extern const spkr_settings spkr_first_settings;

/* Puts the weights of a version 1 or 2 rule in today's order. */
void spkr_reorder_weights(const int32_t *old_q12, int count, int32_t *weights_q12);

/* The thresholds of release 0.1.0 let strangers in wherever they shared the owner's place. */
int spkr_has_first_thresholds(const spkr_container *file);

#endif
