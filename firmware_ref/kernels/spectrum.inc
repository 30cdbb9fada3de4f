/* The spectrum kernel, written once over vectors of LANES 32-bit integers. The including file defines
 * KERNEL (function attributes), LANES (1, 4, 8 or 16), vec, and:
 *   v_load v_store v_set v_add v_sub v_min v_max v_left v_right    lane by lane; sums wrap
 *   v_mul_high(a, b)         the high 32 bits of the product; b is even
 *   v_evens(a, b) v_odds     alternate lanes of a followed by b
 *   v_reverse(a)
 *   v_transpose(from, to)    a LANES x LANES tile of 16-wide matrices
 *   v_store_power(to, re, im)   (re^2 + im^2) >> SPKR_POWER_SHIFT, as unsigned 64-bit values
 * The 512 real samples are packed as 256 complex ones in a 16 x 16 matrix. Both passes of 16-point
 * transforms run down its columns, so lanes never need each other. */

#define INLINE KERNEL static inline __attribute__((always_inline))

typedef struct {
    vec re, im;
} cvec;

/* x * (cosine - i sine) */
INLINE cvec rotate(cvec x, vec cos_q31, vec sin_q31) {
    vec re = v_add(v_mul_high(x.re, cos_q31), v_mul_high(x.im, sin_q31));
    vec im = v_sub(v_mul_high(x.im, cos_q31), v_mul_high(x.re, sin_q31));
    return (cvec){v_add(re, re), v_add(im, im)};
}

INLINE void fft4(cvec *a, cvec *b, cvec *c, cvec *d) {
    cvec sum_ac = {v_add(a->re, c->re), v_add(a->im, c->im)}, gap_ac = {v_sub(a->re, c->re), v_sub(a->im, c->im)};
    cvec sum_bd = {v_add(b->re, d->re), v_add(b->im, d->im)}, gap_bd = {v_sub(b->re, d->re), v_sub(b->im, d->im)};
    *a = (cvec){v_add(sum_ac.re, sum_bd.re), v_add(sum_ac.im, sum_bd.im)};
    *b = (cvec){v_add(gap_ac.re, gap_bd.im), v_sub(gap_ac.im, gap_bd.re)};
    *c = (cvec){v_sub(sum_ac.re, sum_bd.re), v_sub(sum_ac.im, sum_bd.im)};
    *d = (cvec){v_sub(gap_ac.re, gap_bd.im), v_add(gap_ac.im, gap_bd.re)};
}

/* x * (1 - i) / sqrt(2) */
INLINE cvec eighth_turn(cvec x) {
    vec root_half_q31 = v_set(1518500250);
    vec re = v_mul_high(v_add(x.re, x.im), root_half_q31), im = v_mul_high(v_sub(x.im, x.re), root_half_q31);
    return (cvec){v_add(re, re), v_add(im, im)};
}

INLINE cvec quarter_turn(cvec x) { return (cvec){x.im, v_sub(v_set(0), x.re)}; }

/* In place, down the LANES columns that start at re and im. */
KERNEL static void fft16(int32_t *re, int32_t *im) {
    const int32_t cos_q31 = 1984016188, sin_q31 = 821806414; /* of pi / 8 */
    cvec x[16];
#pragma GCC unroll 4
    for (int n = 0; n < 4; n++) {
#pragma GCC unroll 4
        for (int row = n; row < 16; row += 4) x[row] = (cvec){v_load(re + 16 * row), v_load(im + 16 * row)};
        fft4(&x[n], &x[n + 4], &x[n + 8], &x[n + 12]);
    }
    x[5] = rotate(x[5], v_set(cos_q31), v_set(sin_q31));
    x[6] = eighth_turn(x[6]);
    x[7] = rotate(x[7], v_set(sin_q31), v_set(cos_q31));
    x[9] = eighth_turn(x[9]);
    x[10] = quarter_turn(x[10]);
    x[11] = quarter_turn(eighth_turn(x[11]));
    x[13] = rotate(x[13], v_set(sin_q31), v_set(cos_q31));
    x[14] = quarter_turn(eighth_turn(x[14]));
    x[15] = rotate(x[15], v_set(-cos_q31), v_set(-sin_q31));
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++) {
        fft4(&x[4 * k], &x[4 * k + 1], &x[4 * k + 2], &x[4 * k + 3]);
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++) {
            v_store(re + 16 * (k + 4 * j), x[4 * k + j].re);
            v_store(im + 16 * (k + 4 * j), x[4 * k + j].im);
        }
    }
}

/* The frame's mean, in samples >> 2, and the shift that brings the largest distance from it to 30 bits. */
INLINE int measure(const int32_t *frame, int32_t *mean) {
    vec sums = v_set(0), lows = v_set(frame[-1]), highs = lows;
    for (int i = 0; i < SPKR_WINDOW; i += LANES) {
        vec x = v_load(frame + i);
        sums = v_add(sums, v_right(x, 9));
        lows = v_min(lows, x);
        highs = v_max(highs, x);
    }
    int32_t lanes[3][LANES], sum = 0, low = INT32_MAX, high = INT32_MIN;
    v_store(lanes[0], sums);
    v_store(lanes[1], lows);
    v_store(lanes[2], highs);
    for (int i = 0; i < LANES; i++) {
        sum += lanes[0][i];
        low = spkr_min(low, lanes[1][i]);
        high = spkr_max(high, lanes[2][i]);
    }
    *mean = spkr_clamp(sum / SPKR_WINDOW * 128 + sum % SPKR_WINDOW * 128 / SPKR_WINDOW, low >> 2, high >> 2);
    return 29 - spkr_top_bit((uint64_t)spkr_max((high >> 2) - *mean, *mean - (low >> 2)) | 1);
}

INLINE vec windowed(const spkr_spectrum_tables *tables, const int32_t *frame, int at, vec mean, int shift) {
    vec now = v_left(v_sub(v_right(v_load(frame + at), 2), mean), shift);
    vec before = v_left(v_sub(v_right(v_load(frame + at - 1), 2), mean), shift);
    vec emphasised = v_sub(v_right(now, 1), v_mul_high(before, v_set(tables->preemphasis_q31)));
    return v_mul_high(emphasised, v_load(tables->window_q23 + at));
}

KERNEL static int spectrum(const spkr_spectrum_tables *tables, const int32_t *frame, uint64_t power[SPKR_BINS]) {
    int32_t first[2][256] __attribute__((aligned(4 * LANES))), second[2][256] __attribute__((aligned(4 * LANES))), mean;
    int shift = measure(frame, &mean);

    for (int i = 0; i < SPKR_WINDOW / 2; i += LANES) {
        vec a = windowed(tables, frame, 2 * i, v_set(mean), shift);
        const int is_past_end = SPKR_WINDOW % (2 * LANES) && 2 * i + LANES == SPKR_WINDOW;
        vec b = is_past_end ? v_set(0) : windowed(tables, frame, 2 * i + LANES, v_set(mean), shift);
        v_store(first[0] + i, v_evens(a, b));
        v_store(first[1] + i, v_odds(a, b));
    }
    for (int i = (SPKR_WINDOW / 2 + LANES - 1) / LANES * LANES; i < 256; i += LANES) {
        v_store(first[0] + i, v_set(0));
        v_store(first[1] + i, v_set(0));
    }

    for (int column = 0; column < 16; column += LANES) fft16(first[0] + column, first[1] + column);
    for (int i = 16; i < 256; i += LANES) {
        cvec x = {v_load(first[0] + i), v_load(first[1] + i)};
        x = rotate(x, v_load(tables->twiddle_cos_q31 + i), v_load(tables->twiddle_sin_q31 + i));
        v_store(first[0] + i, x.re);
        v_store(first[1] + i, x.im);
    }
    for (int part = 0; part < 2; part++)
        for (int row = 0; row < 16; row += LANES)
            for (int column = 0; column < 16; column += LANES)
                v_transpose(first[part] + 16 * row + column, second[part] + 16 * column + row);
    for (int column = 0; column < 16; column += LANES) fft16(second[0] + column, second[1] + column);

    /* Bins k and 256 - k of the real transform, doubled, both come from the same two complex bins. */
    const int32_t *re = second[0], *im = second[1];
    power[0] = 0;
    for (int k = 1; k <= 128; k += LANES) {
        int mirror = 256 - k - (LANES - 1);
        cvec a = {v_load(re + k), v_load(im + k)};
        cvec b = {v_reverse(v_load(re + mirror)), v_reverse(v_load(im + mirror))};
        cvec even = {v_add(a.re, b.re), v_sub(a.im, b.im)}, odd = {v_add(a.im, b.im), v_sub(b.re, a.re)};
        odd = rotate(odd, v_load(tables->split_cos_q31 + k - 1), v_load(tables->split_sin_q31 + k - 1));
        v_store_power(power + k, v_add(even.re, odd.re), v_add(even.im, odd.im));
        v_store_power(power + mirror, v_reverse(v_sub(even.re, odd.re)), v_reverse(v_sub(even.im, odd.im)));
    }
    return shift;
}
