/* Every kernel set of this CPU against the scalar one, on random and extreme values; and the fixed-point helpers. */
#include <math.h>
#include <string.h>

#include "../kernels/kernels.h"
#include "support.h"

/* In turn: any bits, small values, and nothing but extremes. */
static int32_t random_value(int round, int bits) {
    int32_t any = (int32_t)random_bits() >> (32 - bits), highest = (int32_t)((1u << (bits - 1)) - 1);
    return round % 3 == 0 ? any : round % 3 == 1 ? any >> round % bits : any < 0 ? -highest - 1 : highest;
}

#define FILL(array, type, bits) \
    for (size_t i = 0; i < COUNT(array); i++) (array)[i] = (type)random_value(round, bits)
#define SAME(call, result)                                  \
    do {                                                    \
        static char expected[sizeof result];                \
        const spkr_kernels *kernels = &spkr_kernels_scalar; \
        call;                                               \
        memcpy(expected, result, sizeof result);            \
        memset(result, 0, sizeof result);                   \
        kernels = tested;                                   \
        call;                                               \
        CHECK(!memcmp(expected, result, sizeof result));    \
        memset(result, 0, sizeof result);                   \
    } while (0)

static void compare(const spkr_kernels *tested, int round) {
    static int32_t samples[SPKR_WINDOW + 1], tables[sizeof(spkr_spectrum_tables) / 4], sums[11], multiplier[112],
        offset[112], shift[112];
    static int16_t rows16[11 * 97], vector[97];
    static int8_t rows8[112 * 864] __attribute__((aligned(4))), in[19 * 200 + 1000] __attribute__((aligned(4))),
        out[19 * 112] __attribute__((aligned(4)));
    static uint64_t power[SPKR_BINS + 1];
    static int64_t total[1];
    FILL(samples, int32_t, 32);
    FILL(tables, int32_t, 32) & ~1;
    FILL(rows16, int16_t, 16);
    FILL(vector, int16_t, 16) | 1;
    FILL(rows8, int8_t, 8);
    FILL(in, int8_t, 8) & 127;
    FILL(multiplier, int32_t, round % 2 ? 7 : 32);
    FILL(offset, int32_t, round % 2 ? 20 : 32);
    for (size_t i = 0; i < COUNT(shift); i++) shift[i] = (int32_t)(random_bits() % 32);
    int count = 1 + round % 11, length = 16 * (1 + round % 6);
    const int run = SPKR_RUN * (round % 10 ? 1 + round % 13 : 18), runs = 1 + round / 3 % 3;
    const spkr_patches patches = {in + 4, 1 + round % 19, 40 * (1 + round % 5), run, run + 4 * (round % 4)};
    spkr_dense layer = {runs * run, 16 * (1 + round % 7), rows8, multiplier, offset, shift, 0};
    /* As heavy as a light group may be. */
    for (size_t i = 0; round % 2 && i < COUNT(rows8); i++)
        rows8[i] = (int8_t)(round % 3 ? rows8[i] / 4 : i % 2 + i / 64 % 4 ? 32 : 34);
    layer.has_light_groups = spkr_has_light_groups(&layer);

    SAME(power[SPKR_BINS] = (uint64_t)kernels->spectrum((const spkr_spectrum_tables *)tables, samples + 1, power),
         power);
    SAME(total[0] = kernels->dot32(samples + 1, tables, 8 * (1 + round % 49)), total);
    SAME(kernels->matvec16(rows16 + 1, round % 2 ? 1 : 96, count, vector + 1, length, sums), sums);
    SAME(kernels->matvec8(rows8 + round % 4, count, vector + 1, length, sums), sums);
    SAME(kernels->dense(&layer, &patches, out), out);

    static int32_t range[2], filtered[SPKR_RESAMPLE_BLOCK];
    static int16_t narrowed[SPKR_WINDOW], slots[100], spare[100];
    spkr_filter_start starts[SPKR_RESAMPLE_BLOCK];
    for (size_t i = 0; i < COUNT(starts); i++)
        starts[i] = (spkr_filter_start){(uint16_t)(i % 2), (uint16_t)(round % 2 ? 3 : random_bits() % 900)};
    SAME(kernels->extremes(samples + 1, 1 + round * 4, range), range);
    SAME(kernels->narrow(samples + 1, 1 + round * 4, round % 18, tables[0], narrowed), narrowed);
    SAME(kernels->filter(vector, rows16, starts, length, filtered), filtered);

    const spkr_moves moves = {rows16 + 200, rows16 + 400, rows16 + 600};
    SAME(kernels->advance(&moves, round % 7, 4 + round, memcpy(slots, rows16, sizeof slots), spare), slots);
}

static void check_fixed_point(void) {
    for (int i = 0; i < 5000; i++) {
        uint64_t x = ((uint64_t)random_bits() << 32 | random_bits()) >> i % 64 | 1, root = spkr_sqrt(x);
        CHECK(fabs(spkr_log2_q9(x) - 512 * log2((double)x)) < 2);
        CHECK(root * root <= x && x - root * root <= 2 * root);
        CHECK(fabs(spkr_exp2_q15(-i) - 32768 * exp2(-i / 512.0)) < 8);
    }
    int32_t zeros[2] = {0, 0}, tiny[2] = {3, -4}, huge[2] = {INT32_MIN, INT32_MIN};
    int16_t unit[2];
    CHECK(!spkr_scale_to_length(zeros, 2, 1000, unit) && !unit[0] && !unit[1]);
    CHECK(spkr_scale_to_length(tiny, 2, 1000, unit) && unit[0] == 600 && unit[1] == -800);
    CHECK(spkr_scale_to_length(huge, 2, 1000, unit) && unit[0] == -707);
}

int main(void) {
    check_fixed_point();
    for (int set = 0; spkr_kernels_at(set + 1); set++) {
        for (int round = 0; round < 90; round++) compare(spkr_kernels_at(set), round);
        printf("%s equals scalar\n", spkr_kernels_at(set)->name);
    }
    return 0;
}
