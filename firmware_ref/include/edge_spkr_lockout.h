#ifndef EDGE_SPKR_LOCKOUT_H
#define EDGE_SPKR_LOCKOUT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Lockout: growing delays after failures. Keep it where a power cut does not clear it. ---- */

#define SPKR_FREE_FAILURES 5
#define SPKR_FIRST_DELAY_MS 30000
#define SPKR_FADE_MS 4320000 /* 20 a day */

typedef struct {
    uint32_t free_failures;  /* this one brings the first delay, */
    uint32_t first_delay_ms; /* which doubles with each further one, up to fade_ms */
    uint32_t fade_ms; /* a failure is forgotten after this long, so a guesser gets no more than one visit in it */
} spkr_lockout_policy;

/* Zeroed after an accept. It holds lengths of time, and no date, so that setting a clock cannot shorten a delay. */
typedef struct {
    uint32_t failures, wait_ms;
    uint32_t faded_ms;   /* towards forgetting the next failure */
    uint32_t prompts_ms; /* owed for prompts that nobody answered */
} spkr_lockout;

/* Counts a failure before a visit is heard. Returns 0, and counts nothing, during a delay. A policy of NULL is the
 * usual one, of the three constants above. */
int spkr_lockout_count(spkr_lockout *lockout, const spkr_lockout_policy *policy);
void spkr_lockout_serve(spkr_lockout *lockout, const spkr_lockout_policy *policy, uint32_t elapsed_ms);

/* Takes back the last count, for a visit that proved to be no guess. Prompts that it drew are not quite free, or
 * someone could draw them until one matched a recording: after ten in a row, there is one a minute. */
void spkr_lockout_refund(spkr_lockout *lockout, uint32_t prompts);

#ifdef __cplusplus
}
#endif
#endif
