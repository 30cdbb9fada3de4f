/* Follows the best path through the words for its worst stretches. A phrase with one wrong word fits well on the whole,
 * and so does a right answer with a digit too many. */
#ifndef SPKR_WORD_TRACE_H
#define SPKR_WORD_TRACE_H

#include "../../kernels/kernels.h"

/* What a path has been through. Each running mean covers about a third of a second. */
typedef struct {
    int16_t state_cost;                        /* the best match so far of the state that the path is in */
    int16_t recent_state_q4, worst_state_q4;   /* over the states: high where some of the words were not said */
    int16_t recent_excess_q4, worst_excess_q4; /* over the frames: high where more was said than the words */
    int16_t recent_paid_q4, worst_paid_q4;     /* over the frames within the words: high where speech fits no state */
    uint16_t state_sum;                        /* of an eighth of each state's cost */
} spkr_trace;

/* One chain of states, as the search has it just before it advances. */
typedef struct {
    const int16_t *slots, *stay, *enter, *pass; /* from the first state; slots[-1] is the way in */
    const int16_t *costs;                       /* of this frame in each state */
    int length, states_in_mean;
    int32_t base; /* what the cheapest state or pause costs, above a quiet pause */
} spkr_traced_chain;

/* Moves each trace as the search is about to move its slot. Returns the trace of the path that leaves the chain, and
 * writes what that path costs. */
spkr_trace spkr_trace_chain(const spkr_traced_chain *chain, spkr_trace entering, spkr_trace *traces, int32_t *cost);

/* A frame before or after the words. */
spkr_trace spkr_trace_outside(spkr_trace trace, int32_t excess);

/* A frame within them, or between two. */
spkr_trace spkr_trace_inside(spkr_trace trace, int32_t excess, int32_t base);

#endif
