#include "word_trace.h"

#define FRAMES_IN_MEAN 16

spkr_trace spkr_trace_outside(spkr_trace trace, int32_t excess) {
    trace.recent_excess_q4 =
        (int16_t)(trace.recent_excess_q4 + (excess * 16 - trace.recent_excess_q4) / FRAMES_IN_MEAN);
    trace.worst_excess_q4 = (int16_t)spkr_max(trace.worst_excess_q4, trace.recent_excess_q4);
    return trace;
}

spkr_trace spkr_trace_inside(spkr_trace trace, int32_t excess, int32_t base) {
    trace.recent_paid_q4 =
        (int16_t)(trace.recent_paid_q4 + ((excess + base) * 16 - trace.recent_paid_q4) / FRAMES_IN_MEAN);
    trace.worst_paid_q4 = (int16_t)spkr_max(trace.worst_paid_q4, trace.recent_paid_q4);
    return spkr_trace_outside(trace, excess);
}

static spkr_trace leave_state(spkr_trace trace, int32_t cost, int states_in_mean) {
    trace.state_sum = (uint16_t)spkr_min(trace.state_sum + (cost + 4) / 8, UINT16_MAX);
    trace.recent_state_q4 = (int16_t)(trace.recent_state_q4 + (cost * 16 - trace.recent_state_q4) / states_in_mean);
    trace.worst_state_q4 = (int16_t)spkr_max(trace.worst_state_q4, trace.recent_state_q4);
    return trace;
}

spkr_trace spkr_trace_chain(const spkr_traced_chain *chain, spkr_trace entering, spkr_trace *traces, int32_t *cost) {
    for (int to = chain->length - 1; to >= 0; to--) {
        int32_t least = chain->slots[to] + chain->stay[to], toll = chain->enter[to];
        int from = to;
        for (int back = to - 1; back >= spkr_max(to - SPKR_CHAIN_GUARD, -1); toll += chain->pass[back--]) {
            if (chain->slots[back] + toll >= least) continue;
            least = chain->slots[back] + toll;
            from = back;
        }
        if (to == chain->length - 1) *cost = least;
        if (least >= SPKR_UNREACHED) continue;
        spkr_trace trace = from < 0 ? entering : traces[from];
        if (from >= 0 && from < to) trace = leave_state(trace, trace.state_cost, chain->states_in_mean);
        for (int passed = from + 1; passed < to; passed++)
            trace = leave_state(trace, chain->costs[passed], chain->states_in_mean);
        trace.state_cost = from < to ? chain->costs[to] : (int16_t)spkr_min(trace.state_cost, chain->costs[to]);
        traces[to] = spkr_trace_inside(trace, from < to ? chain->enter[to] : chain->stay[to], chain->base);
    }
    const spkr_trace last = traces[chain->length - 1];
    return leave_state(last, last.state_cost, chain->states_in_mean);
}
