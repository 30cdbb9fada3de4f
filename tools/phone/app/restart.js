// Starting again, for an owner whose voice no longer passes and who has no recovery code, as after an update from 0.1.0.
//
// A stranger cannot do it in silence. The request shows on the locked screen for a day, in which any unlock calls it
// off. And as the clock can be set, the date of each restart stays on every screen for good.
import { amend, load, session } from "./session.js";
import { changeOwner, loadRestarts, noteRestart } from "./storage.js";
import { choose } from "./view.js";

const WAIT_MS = 24 * 60 * 60 * 1000;

const when = (at) => new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const isDue = (owner) => Boolean(owner.restartAskedAt) && Date.now() >= owner.restartAskedAt + WAIT_MS;

export function restartActions() {
  const { owner } = session;
  if (isDue(owner)) return { "Erase and start again": restart };
  return owner.hasKeptCode || owner.restartAskedAt ? {} : { "Start again": askForRestart };
}

export function restartWarning() {
  const at = session.owner.restartAskedAt;
  if (!at) return "";
  return `Someone asked to erase this voice. They can from ${when(at + WAIT_MS)}, unless it is unlocked first.`;
}

export async function restartHistory() {
  const dates = await loadRestarts();
  return dates.length ? `A voice was erased here without unlocking: ${dates.map(when).join("; ")}.` : "";
}

// Returns what to tell the owner.
export async function callOffRestart() {
  const at = session.owner.restartAskedAt;
  if (!at) return "";
  await amend(() => ({ restartAskedAt: null }));
  return `On ${when(at)} someone asked to erase your voice. That is now called off.`;
}

async function askForRestart() {
  const text =
    "In 24 hours you can erase this voice and set the app up anew. Until then the request is shown here, and unlocking calls it off. The app will always show when a voice was erased.";
  const actions = { Back: false, "Begin the 24 hours": true };
  if (await choose({ state: "retry", title: "Start again?", text, actions }))
    await amend(() => ({ restartAskedAt: Date.now() }));
}

async function restart() {
  await noteRestart(Date.now()); // first, so that no crash can leave it out
  await changeOwner((now) => (now && isDue(now) ? undefined : now));
  await load();
}
