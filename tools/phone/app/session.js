// The owner as last read from storage, and whether the app is unlocked.
import { Core, downloadModel } from "./core.js";
import { Lockout } from "./lockout.js";
import { Microphone } from "./microphone.js";
import { changeOwner, loadOwner } from "./storage.js";
import { choose, show, showLevel } from "./view.js";

export const session = {
  owner: undefined,
  core: null,
  mode: null, // null if there is no voice, or it is damaged
  unlocked: false,
  absences: 0, // how often the app has gone to the background
  microphone: null,
};

export const voiceLockout = new Lockout("lockout", () => session.core);
export const codeLockout = new Lockout("code lockout", () => session.core);

const abandoned = () => new DOMException("Abandoned.", "AbortError");

let loading = Promise.resolve();

// One at a time, so that the last to finish has read the latest.
export const load = () => (loading = loading.then(readOwner, readOwner));

async function readOwner() {
  const owner = await loadOwner();
  try {
    const core = await Core.load(owner?.model ?? (await downloadModel()));
    Object.assign(session, { owner, core, mode: owner ? core.openProfile(owner.profile) : null });
  } catch (error) {
    if (!owner || error.name === "NetworkError") throw error;
    // The stored voice is damaged, and the recovery code still works.
    Object.assign(session, { owner, core: await Core.load(await downloadModel()), mode: null });
  }
}

export const canCheckVoice = () => Boolean(session.mode && session.core.wasm.profile_is_covered());

// Returns a check that throws if the app has gone to the background since: such work may not end unlocked.
export function stillHere() {
  const before = session.absences;
  return () => {
    if (session.absences !== before) throw abandoned();
  };
}

export function requireUnlocked() {
  if (!session.unlocked) throw abandoned();
}

// For the screens that only the owner may see.
export function choosePrivately(screen) {
  requireUnlocked();
  return choose(screen);
}

// `fields` is given the stored owner, and returns what is to change.
export async function amend(fields) {
  await changeOwner((now) => now && { ...now, ...fields(now) });
  await load();
}

export async function withMicrophone(work) {
  const check = stillHere();
  show({ state: "idle", title: "Starting the microphone" });
  const microphone = await Microphone.open(showLevel);
  session.microphone = microphone;
  try {
    check();
    return await work(microphone);
  } finally {
    microphone.close();
  }
}
