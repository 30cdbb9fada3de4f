/* Runs the int8 layers on a stream. Each layer keeps only the rows that it will need again. */
#ifndef SPKR_NETWORK_H
#define SPKR_NETWORK_H

#include "../model/arena.h"
#include "../model/model.h"

/* Input frames that may wait, so that they share each read of the weights. No result depends on it. */
#define SPKR_NETWORK_BATCH (SPKR_SMALL_DEVICE ? 8 : 16)

typedef struct {
    int8_t *rows; /* [count][padded bins][channels] */
    int count, row_size;
} spkr_layer_history;

typedef struct {
    const spkr_model *model;
    spkr_layer_history histories[SPKR_MOST_LAYERS + 1]; /* each layer's input, and then the last one's output */
    int8_t *gathered, *attention, *words;
    int reach[SPKR_MOST_LAYERS + 1]; /* in frames, of each layer together with those above it */

    /* To save work, the caller may say what it will not read. Those outputs still come, with any values. */
    int unpooled_frames; /* the last layer's, where centred on so many of the newest frames */
    int ignores_words;
} spkr_network;

void spkr_network_init(spkr_network *network, spkr_arena *arena, const spkr_model *model);

/* At most SPKR_NETWORK_BATCH of these between two steps. */
void spkr_network_put(spkr_network *network, const int8_t input[SPKR_BANDS]);

/* The outputs that have become due, which last until the next step. */
spkr_network_outputs spkr_network_step(spkr_network *network);

/* The input frames that a layer takes in before its first output. */
int spkr_network_first_output(const spkr_model *model, int layer);

#endif
