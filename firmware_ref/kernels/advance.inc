/* The word search's step in plain C, which compilers vectorise for the including file's CPU. */

KERNEL static inline int16_t lesser(int16_t a, int16_t b) { return a < b ? a : b; }

KERNEL static void advance(const spkr_moves *moves, int first, int count, int16_t *restrict slots, int16_t *spare) {
    const int16_t *restrict stay = moves->stay + first, *restrict enter = moves->enter + first,
                            *restrict pass = moves->pass + first;
    __builtin_memcpy(spare, slots, (size_t)count * sizeof(int16_t));
    const int16_t *restrict before = spare;
    for (int i = SPKR_CHAIN_GUARD; i < count; i++) {
        int16_t two_back = lesser(before[i - 2], (int16_t)(before[i - 3] + pass[i - 2]));
        int16_t one_back = lesser(before[i - 1], (int16_t)(two_back + pass[i - 1]));
        slots[i] = lesser(lesser((int16_t)(before[i] + stay[i]), (int16_t)(one_back + enter[i])), SPKR_UNREACHED);
    }
}
