/* The arithmetic of delays after failures. The caller keeps the time and the storage. */
#include "edge_spkr.h"

#define MOST_DOUBLINGS 32
#define PROMPT_MS 60000u
#define FREE_PROMPTS 9u

static const spkr_lockout_policy usual = {SPKR_FREE_FAILURES, SPKR_FIRST_DELAY_MS, SPKR_FADE_MS};

static uint32_t less(uint32_t amount, uint64_t taken) { return taken < amount ? amount - (uint32_t)taken : 0; }

int spkr_lockout_count(spkr_lockout *lockout, const spkr_lockout_policy *policy) {
    policy = policy ? policy : &usual;
    if (lockout->wait_ms) return 0;
    const uint64_t most = (uint64_t)policy->free_failures + MOST_DOUBLINGS;
    lockout->failures = lockout->failures < most ? lockout->failures + 1 : (uint32_t)most;
    if (lockout->failures < policy->free_failures) return 1;
    const uint64_t delay_ms = (uint64_t)policy->first_delay_ms << (lockout->failures - policy->free_failures);
    lockout->wait_ms = delay_ms < policy->fade_ms ? (uint32_t)delay_ms : policy->fade_ms;
    return 1;
}

void spkr_lockout_serve(spkr_lockout *lockout, const spkr_lockout_policy *policy, uint32_t elapsed_ms) {
    const uint32_t fade_ms = (policy ? policy : &usual)->fade_ms;
    const uint64_t faded_ms = (uint64_t)lockout->faded_ms + elapsed_ms;
    lockout->wait_ms = less(lockout->wait_ms, elapsed_ms);
    lockout->prompts_ms = less(lockout->prompts_ms, elapsed_ms);
    if (!fade_ms) return;
    lockout->failures = less(lockout->failures, faded_ms / fade_ms);
    lockout->faded_ms = lockout->failures ? (uint32_t)(faded_ms % fade_ms) : 0;
}

void spkr_lockout_refund(spkr_lockout *lockout, uint32_t prompts) {
    lockout->failures = less(lockout->failures, 1);
    for (; prompts && lockout->prompts_ms < UINT32_MAX / 2; prompts--) lockout->prompts_ms += PROMPT_MS;
    lockout->wait_ms = less(lockout->prompts_ms, FREE_PROMPTS * PROMPT_MS);
}
