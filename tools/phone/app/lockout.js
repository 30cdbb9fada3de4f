// Delays after failures. The arithmetic is the core's.
import { update } from "./storage.js";

const TICK_MS = 1000;
const DAY_MS = 24 * 60 * 60 * 1000;

export class Lockout {
  constructor(key, currentCore) {
    Object.assign(this, { key, currentCore });
  }

  // Returns it as it was.
  change(...how) {
    return update(this.key, (now) => this.currentCore().changedLockout(now, ...how));
  }

  async secondsLeft() {
    return Math.ceil((await update(this.key))?.secondsLeft ?? 0);
  }

  async isBesieged() {
    return this.currentCore().isBesieged(await update(this.key));
  }

  // Records a failure before anything is heard. False during a delay.
  async count() {
    return !(await this.change("count_failure"))?.secondsLeft;
  }

  refund(prompts) {
    return this.change("refund_failure", prompts);
  }

  // Any delay starts now, so the tick that is under way does not count towards it.
  refused(bestScore) {
    const core = this.currentCore();
    return update(this.key, (now) => ({ ...core.changedLockout(now, "note_refused", bestScore * 4096), isNew: true }));
  }

  // The clock is believed only now that the owner is here, and for a day at most. Without this an owner's own failures
  // would hardly fade, as the app is seldom open.
  opened() {
    const core = this.currentCore();
    return update(this.key, (now) => {
      const unservedMs = Math.min(Math.max(Date.now() - (now?.servedTo || Infinity), 0), DAY_MS);
      const served = core.changedLockout(core.changedLockout(now, "note_opened"), "serve_delay", unservedMs);
      return { ...served, servedTo: Date.now() };
    });
  }

  clear() {
    return update(this.key, () => undefined);
  }

  async tick() {
    const { failures, guesses, promptsMs } = (await update(this.key)) ?? {};
    if (!(failures || guesses || promptsMs)) return;
    await update(this.key, (now) => {
      if (!now || now.isNew) return now && { ...now, isNew: false };
      const served = this.currentCore().changedLockout(now, "serve_delay", TICK_MS);
      return { ...served, servedTo: now.servedTo && now.servedTo + TICK_MS };
    });
  }
}

// Time is served only while the app is open, and in one tab at a time, so neither the clock nor a reload shortens it.
export function serveTime(lockouts) {
  navigator.locks.request(`edge-spkr time ${location.pathname.replace(/[^/]*$/, "")}`, async () => {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, TICK_MS));
      for (const lockout of lockouts) await lockout.tick().catch(() => null);
    }
  });
}
