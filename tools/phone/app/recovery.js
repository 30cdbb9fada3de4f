// Letting the owner in, and the recovery code, which is the way round the voice.
//
// A code works from the moment that it is shown, as the app may be closed just after it is written down. The earlier
// ones stop working only when the owner says that they have the new one, or when the voice is replaced.
import { hashOf, newCode } from "./codes.js";
import { callOffRestart } from "./restart.js";
import { amend, choosePrivately, codeLockout, load, requireUnlocked } from "./session.js";
import { session, stillHere, voiceLockout } from "./session.js";
import { choose } from "./view.js";

const WRITE_IT_DOWN = "Write it down, away from this phone. It is shown only now, and lets you in without your voice.";
const WILL_END = "Your earlier code stops working once you tap “I have written it down”.";
const HAS_ENDED = "Your earlier code no longer works. Throw it away.";

async function giveCode(otherActions = {}) {
  const code = newCode();
  const hash = await hashOf(code);
  const earlier = session.owner.codes ?? [];
  requireUnlocked();
  await amend((now) => ({ codes: [...(now.codes ?? []), hash], hasKeptCode: false }));
  let warning = session.owner.hadCode ? HAS_ENDED : "";
  if (earlier.length) warning = WILL_END;
  const actions = { "I have written it down": [hash], ...otherActions };
  const screen = { state: "idle", title: "Your recovery code", code, text: WRITE_IT_DOWN, warning, actions };
  const codes = await choosePrivately(screen);
  await amend(() => ({ codes, hasKeptCode: true, hadCode: false }));
}

export const replaceCode = () => giveCode({ "Keep the earlier code": session.owner.codes });

// Unlocks, unless `check` throws. An owner who has yet to keep a recovery code gets one. Returns the news.
export async function admit(check, news) {
  await codeLockout.clear();
  const warning = await callOffRestart();
  check();
  session.unlocked = true;
  if (!session.owner.hasKeptCode) await giveCode();
  return { ...news, warning, isPrivate: true };
}

export async function recover() {
  const screen = { actions: { Back: false }, plain: true };
  for (let text = ""; ; text = "That code is wrong.") {
    if (await codeLockout.secondsLeft()) {
      const delay = { state: "reject", title: "Too many wrong codes", text: "Wait, with the app open." };
      if ((await choose({ ...screen, ...delay, wait: codeLockout })) === false) return {};
    }
    const state = text ? "reject" : "idle";
    const typed = await choose({ ...screen, state, title: "Enter the recovery code", text, asksForCode: true });
    if (!typed) return {};
    const check = stillHere();
    if (!(await codeLockout.count())) continue;
    await load();
    if (!session.owner?.codes?.includes(await hashOf(typed))) continue;
    await voiceLockout.clear();
    await amend(() => ({ hasKeptCode: false })); // it has been out of its drawer, so a new one replaces it
    return admit(check, { text: "Add takes or enrol again, so that your voice works next time." });
  }
}
