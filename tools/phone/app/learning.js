// A visit that unlocks improves the profile. The arithmetic is the core's, and no audio is kept.
import { amend, requireUnlocked, session } from "./session.js";

const areEqual = (bytes, others) => bytes.length === others.length && bytes.every((byte, at) => byte === others[at]);

// Unless another tab has changed the profile since it was read.
function replaceProfile(profile, hasLearned) {
  const before = session.owner.profile;
  return amend((now) => (areEqual(now.profile, before) ? { profile, hasLearned } : {}));
}

export async function learnFromVisit() {
  const profile = !session.owner.isNotLearning && session.core.taught();
  if (profile) await replaceProfile(profile, true);
}

async function setLearning(isOn) {
  requireUnlocked();
  await amend(() => ({ isNotLearning: !isOn }));
  return { text: isOn ? "The app will learn from each unlock." : "The app will learn no more." };
}

async function forget() {
  requireUnlocked();
  await replaceProfile(session.core.untaught(), false);
  return { text: "Your voice is back as you enrolled it." };
}

export function learningActions() {
  const { owner, mode } = session;
  const actions = {
    [owner.isNotLearning ? "Start learning" : "Stop learning"]: () => setLearning(owner.isNotLearning),
  };
  if (mode && owner.hasLearned) actions["Forget what was learned"] = forget;
  return actions;
}
