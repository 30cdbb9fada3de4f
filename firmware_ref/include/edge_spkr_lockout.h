#ifndef EDGE_SPKR_LOCKOUT_H
#define EDGE_SPKR_LOCKOUT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Lockout: growing delays after failures. Keep it where a power cut does not clear it. ----
 *
 * Count each visit before it is heard. Then end it in one of three ways: refund, refused or opened. */

#define SPKR_FREE_FAILURES 5
#define SPKR_FIRST_DELAY_MS 30000
#define SPKR_FADE_MS 4320000    /* 20 a day */
#define SPKR_GUESSES_A_MONTH 90 /* at 1 in 1,000 each, a chance of 8.6% */
#define SPKR_OWN_MS 300000      /* an accept forgives its owner's failures of this long ago */
#define SPKR_LIKELY_Q12 4096    /* a refused try that scores above this sounded like the owner */

/* NULL is the usual one, of the constants above. */
typedef struct {
    uint32_t free_failures;   /* this one brings the first delay, */
    uint32_t first_delay_ms;  /* which doubles with each further one, up to fade_ms */
    uint32_t fade_ms;         /* a failure stops adding to the delays after this long */
    uint32_t guesses_a_month; /* a third may come at once, and the rest evenly over 30 days; 0 is the usual number */
} spkr_lockout_policy;

/* Zeros at first. It holds lengths of time, and no date, so that setting a clock cannot shorten a delay. Fields are
 * only ever added at the end: fill those that a stored one lacks with zeros. */
typedef struct {
    uint32_t failures, wait_ms;
    uint32_t faded_ms;     /* towards forgetting the next failure */
    uint32_t prompts_ms;   /* owed for prompts that nobody answered */
    uint32_t guesses;      /* the same failures, but forgotten at the month's rate */
    uint32_t regained_ms;  /* towards forgetting the next of those */
    uint32_t own_voice;    /* whom the latest failures sounded like, */
    uint32_t own_failures; /* how many did, */
    uint32_t own_ms;       /* and for how much longer that person can have them forgiven */
} spkr_lockout;

/* Counts a failure before a visit is heard. Returns 0, and counts nothing, during a delay. */
int spkr_lockout_count(spkr_lockout *lockout, const spkr_lockout_policy *policy);
void spkr_lockout_serve(spkr_lockout *lockout, const spkr_lockout_policy *policy, uint32_t elapsed_ms);

/* Takes back the last count, for a visit that proved to be no guess. Prompts that it drew are not quite free, or
 * someone could draw them until one matched a recording: after ten in a row, there is one a minute. */
void spkr_lockout_refund(spkr_lockout *lockout, uint32_t prompts);

/* The visit was a guess, and any delay starts now. `voice` is any number but 0 that stands for the person whom a try
 * sounded like (SPKR_LIKELY_Q12), or 0 if none did. */
void spkr_lockout_refused(spkr_lockout *lockout, const spkr_lockout_policy *policy, uint32_t voice);

/* The visit opened for this person. Takes back its count, and forgives their own failures and nobody else's. */
void spkr_lockout_opened(spkr_lockout *lockout, const spkr_lockout_policy *policy, uint32_t voice);

/* Forgives the same for someone who got in another way, such as by a code. */
void spkr_lockout_forgive(spkr_lockout *lockout, const spkr_lockout_policy *policy, uint32_t voice);

/* Whether the wait is for the month's guesses. It is hours long, so offer the other way in. */
int spkr_lockout_is_besieged(const spkr_lockout *lockout, const spkr_lockout_policy *policy);

#ifdef __cplusplus
}
#endif
#endif
