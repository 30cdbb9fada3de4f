/* Runs the int8 layers one input frame at a time. Each layer keeps only the rows that it will need again. */
#ifndef SPKR_NETWORK_H
#define SPKR_NETWORK_H

#include "arena.h"
#include "model.h"

typedef struct {
    int8_t *rows; /* [span][padded bins][channels] */
    int span, row_size, next, rows_wanted;
} spkr_layer_history;

/* What one input frame brought; NULL where a layer is not yet due. */
typedef struct {
    const int8_t *words, *frame, *attention;
} spkr_network_step;

typedef struct {
    const spkr_model *model;
    spkr_layer_history histories[SPKR_MOST_LAYERS];
    int8_t *patches, *frame, *attention, *words;
} spkr_network;

void spkr_network_init(spkr_network *network, spkr_arena *arena, const spkr_model *model);
spkr_network_step spkr_network_push(spkr_network *network, const int8_t input[SPKR_BANDS]);

/* The input frames that a layer takes in before its first output. */
int spkr_network_first_output(const spkr_model *model, int layer);

#endif
