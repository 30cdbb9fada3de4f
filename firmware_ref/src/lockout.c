/* The arithmetic of delays after failures. The caller keeps the time and the storage. */
#include "edge_spkr.h"

#define MOST_DOUBLINGS 20

int spkr_lockout_count(spkr_lockout *lockout, uint32_t longest_delay_ms) {
    if (lockout->wait_ms) return 0;
    lockout->failures += lockout->failures < UINT32_MAX;
    if (lockout->failures < SPKR_FREE_FAILURES) return 1;
    const uint32_t doublings = lockout->failures - SPKR_FREE_FAILURES;
    const uint64_t delay_ms = (uint64_t)SPKR_FIRST_DELAY_MS
                              << (doublings < MOST_DOUBLINGS ? doublings : MOST_DOUBLINGS);
    lockout->wait_ms = delay_ms < longest_delay_ms ? (uint32_t)delay_ms : longest_delay_ms;
    return 1;
}

void spkr_lockout_serve(spkr_lockout *lockout, uint32_t elapsed_ms) {
    lockout->wait_ms -= elapsed_ms < lockout->wait_ms ? elapsed_ms : lockout->wait_ms;
}

void spkr_lockout_refund(spkr_lockout *lockout) {
    *lockout = (spkr_lockout){lockout->failures - (lockout->failures > 0), 0};
}
