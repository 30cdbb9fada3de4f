/* matvec16 and matvec8 over the including file's dot_rows, which gives the four_sums of up to four rows. */

INLINE void matvec(const void *rows, int width, ptrdiff_t stride, int count, const int16_t *vector, int length,
                   int32_t *out) {
    int r = 0;
    for (; r + 4 <= count; r += 4) {
        four_sums sums = dot_rows(rows, width, r * stride, stride, 4, vector, length);
        __builtin_memcpy(out + r, &sums, 4 * sizeof(int32_t));
    }
    for (; r < count; r++) {
        four_sums sums = dot_rows(rows, width, r * stride, stride, 1, vector, length);
        __builtin_memcpy(out + r, &sums, sizeof(int32_t));
    }
}

KERNEL static void matvec16(const int16_t *rows, int stride, int count, const int16_t *vector, int length,
                            int32_t *out) {
    matvec(rows, 2, stride, count, vector, length, out);
}

KERNEL static void matvec8(const int8_t *rows, int count, const int16_t *vector, int length, int32_t *out) {
    matvec(rows, 1, length, count, vector, length, out);
}
