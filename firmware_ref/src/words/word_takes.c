#include "word_takes.h"

#include "../signal/fixed.h"

#define WORD_RANGE SPKR_DB(28) /* below the take's peak */
#define ABOVE_QUIETEST SPKR_DB(6)
#define LEAST_RANGE SPKR_DB(10)
#define NEAR_VOICE_RANGE SPKR_DB(10)
#define FRAMES_AROUND_VOICE 10
#define FRAMES_BEFORE 4
#define FRAMES_AFTER 2
#define UNEVENNESS SPKR_DB(14) /* for a word of twice or half the mean length */

struct spkr_word_cuts {
    int32_t cost[2][SPKR_MOST_TAKE_FRAMES + 1];
    int16_t start[SPKR_MOST_TAKE_DIGITS][SPKR_MOST_TAKE_FRAMES + 1];
};

spkr_word_takes *spkr_word_takes_create(spkr_arena *arena, spkr_mode mode) {
    spkr_word_takes *takes = spkr_arena_take(arena, sizeof *takes);
    spkr_word_cuts *cuts = mode == SPKR_CHALLENGE ? spkr_arena_take(arena, sizeof *cuts) : NULL;
    if (takes) takes->cuts = cuts;
    return takes;
}

void spkr_word_takes_begin(spkr_word_takes *takes) {
    takes->count = takes->foreground_end = takes->kept;
    takes->overflowed = 0;
    takes->quietest_q9 = INT16_MAX;
}

void spkr_word_takes_collect(spkr_word_takes *takes, const spkr_word_frame *frame) {
    if (frame->takeover) spkr_word_takes_begin(takes);
    if (!frame->speech || (!frame->foreground && takes->count == takes->kept)) return;
    takes->quietest_q9 = spkr_min(takes->quietest_q9, frame->signal_q9);
    takes->overflowed |= takes->count == SPKR_MOST_WORD_FRAMES;
    if (takes->overflowed) return;
    for (int i = 0; i < SPKR_WORD_FEATURES; i++)
        takes->frames_q7[takes->count][i] = spkr_saturate8(spkr_round_shift(frame->features_q14[i], 7));
    takes->signal_q9[takes->count++] = frame->signal_q9;
    if (frame->foreground) takes->foreground_end = takes->count;
}

static int32_t take_peak_q9(const spkr_word_takes *takes) {
    int32_t peak_q9 = INT16_MIN;
    for (int t = takes->kept; t < takes->count; t++) peak_q9 = spkr_max(peak_q9, takes->signal_q9[t]);
    return peak_q9;
}

/* With talk in the background, some of it passes for the speaker until a louder word shows that it was not. */
static void drop_faint_ends(spkr_word_takes *takes) {
    const int32_t peak_q9 = take_peak_q9(takes);
    int first = takes->kept, last = takes->count - 1;
    while (first < last && takes->signal_q9[first] < peak_q9 - NEAR_VOICE_RANGE) first++;
    while (last > first && takes->signal_q9[last] < peak_q9 - NEAR_VOICE_RANGE) last--;
    first = spkr_max(first - FRAMES_AROUND_VOICE, takes->kept);
    const int length = spkr_min(last + 1 + FRAMES_AROUND_VOICE, takes->count) - first;
    memmove(takes->frames_q7 + takes->kept, takes->frames_q7 + first, (size_t)length * SPKR_WORD_FEATURES);
    memmove(takes->signal_q9 + takes->kept, takes->signal_q9 + first, (size_t)length * sizeof *takes->signal_q9);
    takes->count = takes->kept + length;
}

/* Drops the quiet frames, but for those beside a loud one: they hold the weak consonants. */
static void drop_pauses(spkr_word_takes *takes, int32_t least_signal_q9) {
    const int32_t peak_q9 = take_peak_q9(takes);
    int32_t bar_q9 = spkr_clamp(spkr_max(takes->quietest_q9 + ABOVE_QUIETEST, least_signal_q9), peak_q9 - WORD_RANGE,
                                peak_q9 - LEAST_RANGE);
    int end = takes->kept;
    for (int t = takes->kept, keep = 0; t < takes->count; t++) {
        for (int ahead = 0; ahead <= FRAMES_BEFORE && t + ahead < takes->count; ahead++)
            if (takes->signal_q9[t + ahead] >= bar_q9) keep = ahead + 1 + FRAMES_AFTER;
        if (!keep) continue;
        keep--;
        memmove(takes->frames_q7[end], takes->frames_q7[t], SPKR_WORD_FEATURES);
        takes->signal_q9[end++] = takes->signal_q9[t];
    }
    takes->count = end;
}

/* A first guess at where the words of a string begin: at quiet frames, and about evenly spaced. */
static void cut_into_words(spkr_word_takes *takes, int words, spkr_segment *segments) {
    const int length = takes->count - takes->kept;
    const int32_t mean_q9 = spkr_log2_q9((uint64_t)length) - spkr_log2_q9((uint64_t)words), impossible = INT32_MAX / 2;
    for (int end = 0; end <= length; end++) takes->cuts->cost[0][end] = end ? impossible : 0;
    for (int word = 0; word < words; word++) {
        const int32_t *before = takes->cuts->cost[word % 2];
        for (int end = 0; end <= length; end++) {
            int32_t least = impossible;
            for (int start = 0; start + SPKR_LEAST_WORD_FRAMES <= end; start++) {
                if (before[start] == impossible) continue;
                int32_t octaves_q9 = spkr_log2_q9((uint64_t)(end - start)) - mean_q9;
                int32_t cost = before[start] + takes->signal_q9[takes->kept + start] +
                               octaves_q9 * octaves_q9 / 512 * UNEVENNESS / 512;
                if (cost >= least) continue;
                least = cost;
                takes->cuts->start[word][end] = (int16_t)start;
            }
            takes->cuts->cost[(word + 1) % 2][end] = least;
        }
    }
    for (int word = words - 1, end = length; word >= 0; end = takes->cuts->start[word--][end]) {
        segments[word].start = (int16_t)(takes->kept + takes->cuts->start[word][end]);
        segments[word].length = (int16_t)(end - takes->cuts->start[word][end]);
    }
}

spkr_reason spkr_word_takes_end(spkr_word_takes *takes, int take, const char *digits, int32_t least_signal_q9) {
    const int words = spkr_max(spkr_count_digits(digits), 1);
    takes->count = takes->foreground_end;
    if (least_signal_q9 > SPKR_SILENCE_Q9 / 2) drop_faint_ends(takes);
    drop_pauses(takes, least_signal_q9);
    const int length = takes->count - takes->kept;
    if (takes->overflowed || length > SPKR_MOST_TAKE_FRAMES || takes->segment_count + words > SPKR_MOST_SEGMENTS)
        return SPKR_TOO_LONG;
    if (length < words * SPKR_LEAST_WORD_FRAMES) return SPKR_TOO_SHORT;
    spkr_segment *segments = takes->segments + takes->segment_count;
    segments[0] = (spkr_segment){.start = (int16_t)takes->kept, .length = (int16_t)length};
    if (words > 1) cut_into_words(takes, words, segments);
    for (int word = 0; word < words; word++) {
        segments[word].word = (uint8_t)(digits[0] ? digits[word] - '0' : 0);
        segments[word].take = (uint8_t)take;
    }
    takes->segment_count += words;
    takes->kept = takes->count;
    return SPKR_MATCH;
}

void spkr_word_takes_drop(spkr_word_takes *takes, int take) {
    int count = 0, frames = 0;
    for (int s = 0; s < takes->segment_count; s++) {
        spkr_segment segment = takes->segments[s];
        if (segment.take == take) continue;
        memmove(takes->frames_q7[frames], takes->frames_q7[segment.start], (size_t)segment.length * SPKR_WORD_FEATURES);
        segment.start = (int16_t)frames;
        frames += segment.length;
        takes->segments[count++] = segment;
    }
    takes->segment_count = count;
    takes->kept = frames;
}
