/* The dense kernel over the including file's tile, which makes 16 outputs of up to MOST_ROWS patches. */

/* Outputs change slowest, so that each weight comes from memory once. */
INLINE void tiles(const spkr_dense *layer, const spkr_patches *patches, int is_light, int8_t *out) {
    for (int o = 0; o < layer->outputs; o += 16) {
        int first = 0;
        for (; first + MOST_ROWS <= patches->count; first += MOST_ROWS)
            tile(layer, o, patches, first, MOST_ROWS, is_light, out);
#pragma GCC unroll 3
        for (int rows = MOST_ROWS / 2; rows; rows /= 2) {
            if (!(patches->count & rows)) continue;
            tile(layer, o, patches, first, rows, is_light, out);
            first += rows;
        }
    }
}

KERNEL static void dense(const spkr_dense *given, const spkr_patches *given_patches, int8_t *out) {
    const spkr_dense layer = *given; /* copies, which the outputs cannot overlap */
    const spkr_patches patches = *given_patches;
    if (layer.has_light_groups) tiles(&layer, &patches, 1, out);
    else tiles(&layer, &patches, 0, out);
}
