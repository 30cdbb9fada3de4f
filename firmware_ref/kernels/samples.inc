/* The loops over raw samples in plain C, which compilers vectorise for the including file's CPU. */

KERNEL static void extremes(const int32_t *samples, int count, int32_t range[2]) {
    int32_t lowest = range[0], highest = range[1];
    for (int i = 0; i < count; i++) lowest = spkr_min(lowest, samples[i]), highest = spkr_max(highest, samples[i]);
    range[0] = lowest, range[1] = highest;
}

KERNEL static void narrow(const int32_t *restrict samples, int count, int shift, int32_t centre,
                          int16_t *restrict out) {
    for (int i = 0; i < count; i++) out[i] = (int16_t)spkr_wrap_sub(samples[i] >> shift, centre);
}

#ifndef HAS_OWN_FILTER
KERNEL static void filter(const int16_t *samples, const int16_t *taps, const spkr_filter_start *starts, int length,
                          int32_t *out) {
    for (int n = 0; n < SPKR_RESAMPLE_BLOCK; n++)
        matvec16(taps + starts[n].tap, 0, 1, samples + starts[n].sample, length, out + n);
}
#endif
