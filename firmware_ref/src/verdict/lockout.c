/* The arithmetic of delays after failures. The caller keeps the time and the storage. */
#include "edge_spkr_tools.h"

#define MOST_DOUBLINGS 32
#define PROMPT_MS 60000u
#define FREE_PROMPTS 9u
#define MONTH_MS (30u * 24 * 3600 * 1000)

static const spkr_lockout_policy usual = {SPKR_FREE_FAILURES, SPKR_FIRST_DELAY_MS, SPKR_FADE_MS, SPKR_GUESSES_A_MONTH};

static const spkr_lockout_policy *or_usual(const spkr_lockout_policy *policy) { return policy ? policy : &usual; }

static uint32_t less(uint32_t amount, uint64_t taken) { return taken < amount ? amount - (uint32_t)taken : 0; }

static uint32_t guesses_a_month(const spkr_lockout_policy *policy) {
    return policy->guesses_a_month >= 3 ? policy->guesses_a_month : SPKR_GUESSES_A_MONTH;
}

static uint32_t guesses_at_once(const spkr_lockout_policy *policy) { return guesses_a_month(policy) / 3; }

static uint32_t regain_ms(const spkr_lockout_policy *policy) {
    return (MONTH_MS - 1) / (guesses_a_month(policy) - guesses_at_once(policy)) + 1;
}

int spkr_lockout_is_besieged(const spkr_lockout *lockout, const spkr_lockout_policy *policy) {
    return lockout->guesses >= guesses_at_once(or_usual(policy));
}

static uint32_t doubling_delay_ms(uint32_t failures, const spkr_lockout_policy *policy) {
    if (failures < policy->free_failures) return 0;
    if (failures - policy->free_failures > MOST_DOUBLINGS) return policy->fade_ms;
    const uint64_t delay_ms = (uint64_t)policy->first_delay_ms << (failures - policy->free_failures);
    return delay_ms < policy->fade_ms ? (uint32_t)delay_ms : policy->fade_ms;
}

static uint32_t delay_ms(const spkr_lockout *lockout, const spkr_lockout_policy *policy) {
    const uint32_t doubling_ms = doubling_delay_ms(lockout->failures, policy);
    if (!spkr_lockout_is_besieged(lockout, policy)) return doubling_ms;
    const uint32_t siege_ms = less(regain_ms(policy), lockout->regained_ms);
    return siege_ms > doubling_ms ? siege_ms : doubling_ms;
}

int spkr_lockout_count(spkr_lockout *lockout, const spkr_lockout_policy *policy) {
    policy = or_usual(policy);
    if (lockout->wait_ms) return 0;
    if (lockout->failures < (uint64_t)policy->free_failures + MOST_DOUBLINGS) lockout->failures++;
    if (lockout->guesses < UINT32_MAX) lockout->guesses++;
    lockout->wait_ms = delay_ms(lockout, policy);
    return 1;
}

/* One of `count` is forgotten in each period. */
static void fade(uint32_t *count, uint32_t *faded_ms, uint32_t period_ms, uint32_t elapsed_ms) {
    if (!period_ms) return;
    const uint64_t all_ms = (uint64_t)*faded_ms + elapsed_ms;
    *count = less(*count, all_ms / period_ms);
    *faded_ms = *count ? (uint32_t)(all_ms % period_ms) : 0;
}

void spkr_lockout_serve(spkr_lockout *lockout, const spkr_lockout_policy *policy, uint32_t elapsed_ms) {
    policy = or_usual(policy);
    lockout->wait_ms = less(lockout->wait_ms, elapsed_ms);
    lockout->prompts_ms = less(lockout->prompts_ms, elapsed_ms);
    lockout->own_ms = less(lockout->own_ms, elapsed_ms);
    if (!lockout->own_ms) lockout->own_failures = 0;
    fade(&lockout->failures, &lockout->faded_ms, policy->fade_ms, elapsed_ms);
    fade(&lockout->guesses, &lockout->regained_ms, regain_ms(policy), elapsed_ms);
}

static void take_back(spkr_lockout *lockout, uint32_t count) {
    lockout->failures = less(lockout->failures, count);
    lockout->guesses = less(lockout->guesses, count);
}

void spkr_lockout_refund(spkr_lockout *lockout, uint32_t prompts) {
    take_back(lockout, 1);
    for (; prompts && lockout->prompts_ms < UINT32_MAX / 2; prompts--) lockout->prompts_ms += PROMPT_MS;
    lockout->wait_ms = less(lockout->prompts_ms, FREE_PROMPTS * PROMPT_MS);
}

void spkr_lockout_refused(spkr_lockout *lockout, const spkr_lockout_policy *policy, uint32_t voice) {
    if (lockout->failures) lockout->wait_ms = delay_ms(lockout, or_usual(policy));
    if (!voice) return;
    if (voice != lockout->own_voice) lockout->own_failures = 0;
    lockout->own_voice = voice;
    lockout->own_failures++;
    lockout->own_ms = SPKR_OWN_MS;
}

void spkr_lockout_forgive(spkr_lockout *lockout, const spkr_lockout_policy *policy, uint32_t voice) {
    if (voice != lockout->own_voice || !lockout->own_failures) return;
    take_back(lockout, lockout->own_failures);
    lockout->own_failures = 0;
    const uint32_t owed_ms = delay_ms(lockout, or_usual(policy));
    if (owed_ms < lockout->wait_ms) lockout->wait_ms = owed_ms;
}

void spkr_lockout_opened(spkr_lockout *lockout, const spkr_lockout_policy *policy, uint32_t voice) {
    lockout->prompts_ms = 0;
    spkr_lockout_refund(lockout, 0);
    spkr_lockout_forgive(lockout, policy, voice);
}
